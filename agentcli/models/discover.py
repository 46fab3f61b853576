"""Find a model when none is configured."""

import asyncio
from contextlib import suppress
from typing import Any

from msgspec import Struct

from agentcli.models.keys import find_key
from agentcli.models.providers import PROVIDERS, compatible_url
from agentcli.models.route import Json

_PROBE_SECONDS = 2


class LocalServer(Struct, frozen=True):
    name: str
    base_url: str
    models: list[str]  # those that can chat, the likeliest choice first
    provider: str = "lm_studio"

    def settings(self, model: str) -> Json:
        entry: Json = {"id": f"{self.provider}/{model}", "base_url": self.base_url}
        return {"model": entry["id"], "models": {entry["id"]: entry}}


async def find_model() -> Json | None:
    """Settings for the first provider with a key, else for a server on this machine."""
    for provider in PROVIDERS:
        if find_key(provider.key_variable):
            return {"model": provider.model}
    servers = await local_servers()
    return servers[0].settings(servers[0].models[0]) if servers else None


async def local_servers() -> list[LocalServer]:
    """Ollama and LM Studio, if they are running and have a model to chat with."""
    found = await asyncio.gather(_ollama(), _lm_studio())
    return [server for server in found if server.models]


async def _ollama() -> LocalServer:
    url = str(compatible_url("ollama"))
    pulled, loaded = await asyncio.gather(
        _listed(url, "/api/tags", "models", "name"), _listed(url, "/api/ps", "models", "name")
    )
    # Cloud models are listed beside the others, but would send the project off this machine.
    names = [name for name, about in pulled.items() if not about.get("remote_host")]
    return LocalServer("Ollama", url, _for_chat(names, loaded), "ollama")


async def _lm_studio() -> LocalServer:
    url = str(compatible_url("lm_studio"))
    served, described = await asyncio.gather(
        _listed(url, "/v1/models", "data", "id"), _listed(url, "/api/v0/models", "data", "id")
    )
    names = [name for name in served if described.get(name, {}).get("type") != "embeddings"]
    loaded = {name: about for name, about in described.items() if about.get("state") == "loaded"}
    return LocalServer("LM Studio", url, _for_chat(names, loaded), "lm_studio")


def _for_chat(names: list[str], loaded: dict[str, Json]) -> list[str]:
    chat = [n for n in names if not any(w in n.lower() for w in ("embed", "bge-", "minilm"))]
    return sorted(chat, key=lambda name: (name not in loaded, "code" not in name.lower()))


async def _listed(base_url: str, path: str, field: str, key: str) -> dict[str, Json]:
    """A server's list by name. Empty if nothing is there, or some other program is."""
    import aiohttp

    url = base_url.removesuffix("/v1") + path
    with suppress(aiohttp.ClientError, OSError, ValueError, LookupError, TypeError):
        async with (
            asyncio.timeout(_PROBE_SECONDS),
            aiohttp.request("GET", url, allow_redirects=False) as response,
        ):
            body: Any = await response.json()
            return {str(item[key]): item for item in body[field]}
    return {}
