"""What a server says of a model, where it is the server that decides.

Left to guess, we would overfill a small window, which Ollama and LM Studio cut short in silence.
"""

import asyncio
from contextlib import suppress
from typing import Any
from urllib.parse import quote, urlencode

from agentcli.models import openrouter
from agentcli.models.direct import Direct
from agentcli.models.model import Model, Served
from agentcli.models.ollama import Ollama
from agentcli.models.route import Json, RouteError

LIST_SECONDS = 5
LOAD_SECONDS = 300  # Ollama's own limit


async def ask(route: Direct, model: Model, key: str | None) -> Served:
    """Never fails: what is amiss with the server is left for the call to report."""
    with suppress(RouteError, TimeoutError, LookupError, TypeError, ValueError, AttributeError):
        async with asyncio.timeout(LOAD_SECONDS):
            if isinstance(route, Ollama):
                return Served(_size(await route.window(model, key)), ollama=True)
            return await _compatible(route, model, key)
    return Served()


async def _compatible(route: Direct, model: Model, key: str | None) -> Served:
    async def page(path: str) -> Json:
        async with asyncio.timeout(LIST_SECONDS):
            return await route.fetch(model, key, model.url(path))

    def entry(listed: list[Json]) -> Any:
        named = (about for about in listed if about["id"] == model.served_name)
        return next(named, listed[0] if len(listed) == 1 else {})  # one alone takes any name

    if model.provider == "openrouter":
        try:
            about = (await page(f"models/{quote(model.served_name, '/:')}/endpoints"))["data"]
        except (RouteError, TimeoutError) as error:  # without its rates, no cap in dollars holds
            return Served(ask_again=getattr(error, "status", None) != 404)
        return Served(entry=openrouter.as_entry(about))
    listed = (await page("models"))["data"]
    if "max_model_len" in listed[0]:  # vLLM and SGLang
        return Served(_size(entry(listed).get("max_model_len")))
    if (owner := listed[0].get("owned_by")) == "llamacpp":
        url = model.url(f"../props?{urlencode({'model': model.served_name})}")
        about = await route.fetch(model, key, url)  # a router loads the model first
        takes_tools = about.get("chat_template_caps", {}).get("supports_tools", True)
        window = _size(about["default_generation_settings"]["n_ctx"])
        return Served(window, drops_tools=not takes_tools, shared=True)
    if owner == "organization_owner":  # LM Studio, which loads a model at its first call
        window = _size(entry((await page("../api/v0/models"))["data"]).get("loaded_context_length"))
        return Served(window, shared=True, ask_again=not window)
    # Some other servers answer at Ollama's paths too, but only it gives every name a tag.
    tagged = all(":" in about["id"] for about in listed)
    ollama = tagged and "version" in await page("../api/version")
    return Served(ollama=ollama, ask_again=ollama)


def about_window(model: Model) -> str:
    """What a person should know of the window that a server gave, if anything."""
    server = "Ollama" if model.on_ollama else model.endpoint
    gives = f"{server} gives {model.served_name} a window of {model.context_tokens:,} tokens"
    if model.asked_window:
        short = model.context_tokens < model.asked_window
        return f"{gives}, not the {model.asked_window:,} of context_tokens." if short else ""
    if not model.small_window:
        return ""
    how = "load the model with a window of 32,768"
    if model.on_ollama:
        how = "start Ollama with OLLAMA_CONTEXT_LENGTH=32768, or set the model's context_tokens"
    lacks = "so it has a short prompt, few tools and no way to delegate"
    return f"{gives}, {lacks}. For all of them, {how}."


def _size(tokens: object) -> int | None:
    return tokens if isinstance(tokens, int) and tokens > 0 else None
