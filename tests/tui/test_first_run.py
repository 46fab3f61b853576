import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from agentcli.config.load import load_config
from agentcli.config.options import Options
from agentcli.models.keys import find_key


@pytest.fixture(autouse=True)
async def served(monkeypatch):
    """The models of a stand-in for LM Studio. No real local server is looked for."""
    names = []

    async def models(_):
        return web.json_response({"data": [{"id": name} for name in names]})

    app = web.Application()
    app.router.add_get("/v1/models", models)
    async with TestServer(app) as server:
        for variable in ("OLLAMA_API_BASE", "LM_STUDIO_API_BASE", "OPENROUTER_API_BASE"):
            monkeypatch.setenv(variable, str(server.make_url("/v1")))
        yield names


async def test_a_pasted_key_is_hidden_saved_and_remembered(launch, project):
    async with launch(size=(80, 24)) as person:
        person.press(*"draft")
        await person.sees("Paste an API key", "embedded model", "None is running")
        person.paste(" sk-or-secret\n")
        assert "secret" not in await person.sees("•••  OpenRouter")
        person.press("enter")
        await person.sees("agent · openrouter/", "› draft")
    assert find_key("OPENROUTER_API_KEY") == "sk-or-secret"
    assert load_config(Options(folder=project)).model.startswith("openrouter/")


async def test_a_key_of_unknown_shape_asks_whose_it_is(launch):
    async with launch() as person:
        await person.sees("Paste an API key")
        person.press(*"abc123", "enter")
        await person.sees("Whose key is this?")
        person.press("down", "down", "down", "enter")
        await person.sees("agent · openrouter/")
    assert find_key("OPENROUTER_API_KEY") == "abc123"


async def test_a_server_started_meanwhile_can_be_picked(launch, served, project):
    async with launch() as person:
        await person.sees("None is running")
        served += ["first", "second"]
        person.press("up", "enter")
        await person.sees("LM Studio: second")
        person.press("down", "enter")
        await person.sees("agent · lm_studio/second")
    assert load_config(Options(folder=project)).model == "lm_studio/second"


async def test_the_embedded_model_is_remembered(launch, project, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("HF_HOME", str(tmp_path / "hub"))
    async with launch() as person:
        await person.sees("embedded model", "small model", "GB")
        person.press("down", "enter")
        await person.sees("agent · local")
    assert load_config(Options(folder=project)).model == "local"


async def test_leaving_remembers_nothing(launch, project):
    async with launch() as person:
        await person.sees("Paste an API key")
        person.press("escape")
        await person.until(lambda: person.app.return_code == 0)
    assert load_config(Options(folder=project)).model is None
