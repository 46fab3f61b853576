import base64
import json

import pytest

from agentcli.errors import ToolError
from agentcli.tools.read import MAX_IMAGE_BYTES
from tests.endpoint import call

GIF = b"GIF89a\1\0\1\0\0\0\0,\0\0\0\0\1\0\1\0\0\2\2D\1\0;"


@pytest.mark.parametrize("sees", [True, False])
async def test_only_a_model_that_sees_is_sent_it(open_session, configure, endpoint, project, sees):
    configure(models={"big": {"sees_images": sees}})
    (project / "misnamed.png").write_bytes(GIF)
    endpoint.script("look", call("read_file", path="misnamed.png"), "Seen.")
    await (await open_session()).ask("look")
    url = f"data:image/gif;base64,{base64.b64encode(GIF).decode()}"
    assert (url in json.dumps(endpoint.requests[-1].messages)) == sees


async def test_one_that_no_provider_would_take_is_refused(agent, project):
    (project / "huge.gif").write_bytes(GIF + bytes(MAX_IMAGE_BYTES))
    with pytest.raises(ToolError, match="Scale it down"):
        await agent("read_file", path="huge.gif")
