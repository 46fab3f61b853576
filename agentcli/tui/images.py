"""Images for a message, from the clipboard or from a file dropped on the terminal."""

import base64
import io
import os
import shlex
from pathlib import Path
from urllib.parse import unquote

from agentcli.errors import UsageError
from agentcli.messages import Image

SUFFIXES = (".png", ".jpg", ".jpeg", ".gif", ".webp", ".bmp")
LONGEST_SIDE = 2_000  # pixels; providers scale anything larger down, or refuse it
MAX_PNG = 3_000_000  # bytes; a larger one is sent as JPEG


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
    from PIL import ImageGrab, ImageOps

    try:
        found = PIL.Image.open(file) if file else ImageGrab.grabclipboard()
        if not isinstance(found, PIL.Image.Image):
            raise UsageError("The clipboard holds no image. Paste text with your terminal's key.")
        with found:
            picture = ImageOps.exif_transpose(found).convert("RGBA")
    except NotImplementedError:
        raise UsageError("Install wl-clipboard or xclip to paste images, or use @PATH.") from None
    except (OSError, ValueError, PIL.Image.DecompressionBombError) as error:
        raise UsageError(f"{file or 'The clipboard'} cannot be read as an image: {error}") from None
    picture.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
    picture.save(data := io.BytesIO(), kind := "png")
    if data.tell() > MAX_PNG:
        picture.convert("RGB").save(data := io.BytesIO(), kind := "jpeg", quality=85)
    return Image(f"image/{kind}", base64.b64encode(data.getvalue()).decode())
