"""Images in a form that every provider takes. One that it refused would fail every later call."""

from __future__ import annotations

import base64
import io
import re
from typing import TYPE_CHECKING

from agentcli.errors import ToolError
from agentcli.messages import Image

if TYPE_CHECKING:
    import PIL.Image

LONGEST_SIDE = 2_000  # pixels; Anthropic refuses more once a request has over twenty images
MAX_BYTES = 3_000_000  # under 5 MB in base64, the least that a provider takes
MAX_PIXELS = 80_000_000  # of what is opened
_SIGNS = re.compile(rb"\x89PNG\r\n\x1a\n|\xff\xd8\xff|GIF8[79]a|RIFF....WEBP", re.DOTALL)


def is_image(data: bytes) -> bool:
    return bool(_SIGNS.match(data))


def image_of(name: str, data: bytes) -> Image | None:
    """None if the bytes are not an image's."""
    if not is_image(data):
        return None
    import PIL.Image

    try:
        picture, sound = _opened(data)
        with picture:
            if picture.width * picture.height > MAX_PIXELS:
                raise PIL.Image.DecompressionBombError
            picture.load()
            small = max(picture.size) <= LONGEST_SIDE and len(data) <= MAX_BYTES
            # Gemini takes no GIF, and xAI no WebP.
            if sound and small and picture.format in ("PNG", "JPEG"):
                return Image(f"image/{picture.format.lower()}", base64.b64encode(data).decode())
            return fitted(picture)
    except PIL.Image.DecompressionBombError:
        raise ToolError(f"{name} has over {MAX_PIXELS:,} pixels. Scale it down.") from None
    except (OSError, ValueError, SyntaxError):
        raise ToolError(f"{name} is a damaged image, and cannot be shown.") from None


def _opened(data: bytes) -> tuple[PIL.Image.Image, bool]:
    """And whether it is sound. Viewers pass over a bad checksum in, say, a colour profile."""
    import PIL.Image
    from PIL import ImageFile

    try:
        return PIL.Image.open(io.BytesIO(data)), True
    except PIL.UnidentifiedImageError:
        ImageFile.LOAD_TRUNCATED_IMAGES = True
        try:
            return PIL.Image.open(io.BytesIO(data)), False
        finally:
            ImageFile.LOAD_TRUNCATED_IMAGES = False


def fitted(picture: PIL.Image.Image) -> Image:
    from PIL import ImageOps

    picture = ImageOps.exif_transpose(picture).convert("RGBA")
    picture.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
    picture.save(data := io.BytesIO(), kind := "png")
    if data.tell() > MAX_BYTES:
        picture.convert("RGB").save(data := io.BytesIO(), kind := "jpeg", quality=85)
    return Image(f"image/{kind}", base64.b64encode(data.getvalue()).decode())
