import base64
import io
import json

import PIL.Image
import pytest

from agentcli.errors import ToolError
from agentcli.tools.images import image_of
from tests.endpoint import call


def picture(kind, size=(2, 2), mode="RGB"):
    PIL.Image.new(mode, size).save(data := io.BytesIO(), kind)
    return data.getvalue()


@pytest.mark.parametrize("sees", [True, False])
async def test_only_a_model_that_sees_is_sent_it(open_session, configure, endpoint, project, sees):
    configure(models={"big": {"sees_images": sees}})
    (project / "misnamed.png").write_bytes(picture("JPEG"))
    endpoint.script("look", call("read_file", path="misnamed.png"), "Seen.")
    await (await open_session()).ask("look")
    url = f"data:image/jpeg;base64,{base64.b64encode(picture('JPEG')).decode()}"
    assert (url in json.dumps(endpoint.requests[-1].messages)) == sees


@pytest.mark.parametrize(
    ("kind", "size", "sent"),
    [("PNG", (90, 9000), (20, 2000)), ("GIF", (2, 2), (2, 2)), ("WEBP", (2, 2), (2, 2))],
)
def test_one_that_some_provider_would_refuse_is_converted(kind, size, sent):
    image = image_of("It", picture(kind, size))
    opened = PIL.Image.open(io.BytesIO(base64.b64decode(image.base64)))
    assert (image.media_type, opened.format, opened.size) == ("image/png", "PNG", sent)


async def test_a_damaged_or_vast_one_never_enters_the_history(agent, project):
    (project / "half.png").write_bytes(picture("PNG", (500, 500))[:200])
    with pytest.raises(ToolError, match="damaged"):
        await agent("read_file", path="half.png")
    with pytest.raises(ToolError, match="Scale it down"):
        image_of("It", picture("PNG", (9000, 9000), "1"))


async def test_a_bad_checksum_outside_the_pixels_is_mended(agent, project):
    PIL.Image.new("RGB", (8, 8)).save(project / "a.png", dpi=(72, 72))
    (project / "a.png").write_bytes((project / "a.png").read_bytes().replace(b"pHYs\0", b"pHYs\1"))
    [image] = (await agent("read_file", path="a.png")).images
    assert PIL.Image.open(io.BytesIO(base64.b64decode(image.base64))).size == (8, 8)
