"""Images for a message, from the clipboard or from a file dropped on the terminal."""

import os
import shlex
from pathlib import Path
from urllib.parse import unquote

from agentcli.errors import UsageError
from agentcli.messages import Image
from agentcli.tools.images import fitted

SUFFIXES = (".png", ".jpg", ".jpeg", ".gif", ".webp", ".bmp")


def dropped(text: str) -> Path | None:
    """The image that a paste names, in any of the ways that terminals quote a dropped file."""
    text = text.strip()
    if len(text) > 4_096 or not text.rstrip("'\"").lower().endswith(SUFFIXES):
        return None
    try:
        names = [text, unquote(text.removeprefix("file://")), " ".join(shlex.split(text))]
    except ValueError:
        names = [text]
    # Unlike Path's, these answer False for a name that cannot be one.
    found = (name for name in names if os.path.isabs(name) and os.path.isfile(name))  # noqa: PTH113, PTH117
    return next(map(Path, found), None)


def read(file: Path | None) -> Image:
    """From the clipboard when there is no file. This blocks."""
    import PIL.Image
    from PIL import ImageGrab

    try:
        found = PIL.Image.open(file) if file else ImageGrab.grabclipboard()
        if not isinstance(found, PIL.Image.Image):
            raise UsageError("The clipboard holds no image. Paste text with your terminal's key.")
        with found:
            return fitted(found)
    except NotImplementedError:
        raise UsageError("Install wl-clipboard or xclip to paste images, or use @PATH.") from None
    except (OSError, ValueError, PIL.Image.DecompressionBombError) as error:
        raise UsageError(f"{file or 'The clipboard'} cannot be read as an image: {error}") from None
