"""Getting the embedded model, from a hub of our own. Its weights are not real, so none loads."""

import hashlib
import json

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from agentcli.errors import ModelError
from agentcli.models import embedded

pytestmark = pytest.mark.skipif(not embedded.available(), reason="mistralrs has no wheel here")

FILES = {"config.json": b"{}", "tokenizer.json": b"[]", "model.safetensors": bytes(1000)}
SERVED = embedded.FALLBACK.hub_id


@pytest.fixture
async def hub(tmp_path, monkeypatch):
    asked = []

    async def answer(request):
        asked.append(request.path)
        if SERVED not in request.path:
            return web.Response(status=403)
        if request.path.startswith("/api/models/"):
            files = [{"rfilename": name} for name in [*FILES, "onnx/model.safetensors"]]
            return web.json_response({"id": SERVED, "siblings": files})
        data = FILES[request.path.rpartition("/")[2]]
        headers = {"ETag": hashlib.sha256(data).hexdigest(), "X-Repo-Commit": "a" * 40}
        return web.Response(body=data, headers=headers)

    async with RawTestServer(answer) as server:
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.port}")
        monkeypatch.setenv("HF_HOME", str(tmp_path / "hub"))
        monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "hub" / "cache"))
        monkeypatch.delenv("HF_HUB_OFFLINE", raising=False)
        yield asked


async def test_the_fallback_is_downloaded_once_with_progress(bench_for, hub):
    bench = bench_for(model="local")
    with pytest.raises(ModelError, match=f"^Cannot load {SERVED}"):
        await bench.ask("hi")
    told = [event.text for event in bench.announced]
    assert told[-2:] == [f"Downloading {SERVED} (0.0 GB, once): 100%", f"Loading {SERVED}…"]
    assert told[0].startswith("Could not get") == (len(embedded.choices()) > 1)
    hub.clear()
    with pytest.raises(ModelError, match=f"^Cannot load {SERVED}"):
        await bench.ask("hi")
    assert not hub and not bench.caller.reserved


async def test_a_model_that_cannot_be_had_is_named(bench_for, hub, project):
    with pytest.raises(ModelError, match=r"^Cannot download nobody/nothing \(HTTP 403\): check"):
        await bench_for(model="local/nobody/nothing").ask("hi")
    (project / "config.json").write_text(json.dumps({}))
    with pytest.raises(ModelError, match="is not a whole model"):
        await bench_for(model=f"local/{project}").ask("hi")
