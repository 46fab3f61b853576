import msgspec
import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from agentcli.config.schema import Config
from agentcli.errors import UsageError
from agentcli.models import discover, embedded
from agentcli.models.keys import find_key, save_key
from agentcli.models.providers import provider_of_key
from agentcli.models.resolve import resolve


@pytest.fixture(autouse=True)
async def pages(monkeypatch):
    """What a server of our own answers. Both Ollama and LM Studio are looked for there."""
    served = {}

    async def answer(request):
        return web.json_response(served.get(request.path, {"error": "no such page"}))

    async with RawTestServer(answer) as server:
        monkeypatch.delenv("OLLAMA_API_BASE", raising=False)
        monkeypatch.setenv("OLLAMA_HOST", f"127.0.0.1:{server.port}")
        monkeypatch.setenv("LM_STUDIO_API_BASE", str(server.make_url("/v1")))
        yield served


def model_of(settings):
    config = msgspec.convert(settings, Config)
    return resolve(config.model, config)


@pytest.mark.parametrize("page", [None, [], {"models": None}, {"models": [1]}, {"models": []}])
async def test_another_program_on_the_port_is_not_a_model(pages, page):
    pages["/api/tags"] = page
    assert await discover.find_model() is None


async def test_a_key_comes_before_a_server(pages, monkeypatch):
    pages["/api/tags"] = {"models": [{"name": "llama3"}]}
    monkeypatch.setenv("ANTHROPIC_API_KEY", " ")
    monkeypatch.setenv("GEMINI_API_KEY", "AIza-something")
    assert model_of(await discover.find_model()).provider == "gemini"


async def test_ollama_offers_chat_models_of_this_machine(pages):
    names = ["nomic-embed-text", "llama3:8b", "qwen3-coder:30b", "gemma3"]
    cloud = {"name": "big:cloud", "remote_host": "elsewhere"}
    pages["/api/tags"] = {"models": [cloud, *({"name": name} for name in names)]}
    pages["/api/ps"] = {"models": [{"name": "gemma3", "context_length": 32768}]}
    (server,) = await discover.local_servers()
    assert server.models == ["gemma3", "qwen3-coder:30b", "llama3:8b"]
    loaded = model_of(await discover.find_model())
    assert (loaded.served_name, loaded.route, loaded.base_url) == (
        "gemma3",
        "direct",
        server.base_url,
    )
    assert loaded.asked_window is None  # a remembered window would outlive the server's own


async def test_lm_studio(pages):
    pages["/v1/models"] = {"data": [{"id": "e5"}, {"id": "qwen/qwen3-8b"}]}
    loaded = {"id": "qwen/qwen3-8b", "state": "loaded", "loaded_context_length": 8192}
    pages["/api/v0/models"] = {"data": [{"id": "e5", "type": "embeddings"}, loaded]}
    model = model_of(await discover.find_model())
    assert (model.served_name, model.asked_window) == ("qwen/qwen3-8b", None)


async def test_a_saved_key_is_private_and_yields_to_the_variable(home, monkeypatch):
    save_key("XAI_API_KEY", " xai-pasted\n")
    assert [path.stat().st_mode & 0o777 for path in (home / "keys").iterdir()] == [0o600]
    assert find_key("XAI_API_KEY") == "xai-pasted"
    assert model_of(await discover.find_model()).provider == "xai"
    monkeypatch.setenv("XAI_API_KEY", "xai-exported")
    assert find_key("XAI_API_KEY") == "xai-exported"


@pytest.mark.parametrize(("variable", "key"), [("../x", "key"), ("X", "two words"), ("X", "")])
def test_what_is_not_a_key_is_not_saved(home, variable, key):
    with pytest.raises(UsageError):
        save_key(variable, key)
    assert not list(home.iterdir())


@pytest.mark.parametrize(
    ("key", "name"),
    [("sk-ant-1", "anthropic"), ("sk-or-1", "openrouter"), ("sk-proj-1", "openai"), ("sk-1", None)],
)
def test_a_key_is_given_to_a_provider_only_when_its_form_is_certain(key, name):
    assert getattr(provider_of_key(key), "name", None) == name


@pytest.mark.skipif(not embedded.available(), reason="mistralrs has no wheel here")
def test_the_offer_gives_the_size_and_says_that_the_model_is_small():
    assert "SmolLM2-1.7B-Instruct (3.4 GB)" in embedded.embedded_offer()
    assert "small model" in embedded.embedded_offer()
