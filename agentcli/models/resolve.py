"""From a name that a person wrote to everything that is known about the model."""

import os
import re
from typing import Literal
from urllib.parse import urlsplit

from msgspec.structs import replace

from agentcli.config.schema import Config, ModelConfig, PriceConfig
from agentcli.errors import UsageError
from agentcli.models import embedded, table
from agentcli.models.model import Model, Price, Served
from agentcli.models.providers import BY_NAME, compatible_url

USUAL_OUTPUT = 16_000
_CLAUDE_CACHE_WRITE = 1.25  # times the input price; our own cache marks bring it on
_OLLAMA_PORT = 11434
# What litellm lets a model think at these efforts, where the provider wants a number.
_THINKING = {"xhigh": 8192, "max": 16_384}
_FREE = Price(0, 0, 0, 0)
_OWN_MACHINE = {"local", "ollama", "ollama_chat", "lm_studio", "llamafile", "hosted_vllm"}


def resolve(name: str, config: Config, served: Served | None = None) -> Model:
    served = served or Served()
    given = config.models.get(name) or ModelConfig(name)
    model_id = _full_id(given, config)
    provider = model_id.partition("/")[0]
    route, base_url = _route(name, provider, given)
    # The key goes by what the person wrote, and never by what a server says that it is.
    key_variable = given.api_key_env or _usual_key(provider, given)
    as_openai = provider == "openai" and route == "direct"
    if served.ollama or (as_openai and urlsplit(base_url).port == _OLLAMA_PORT):
        provider, model_id = "ollama", f"ollama/{model_id.partition('/')[2]}"
    own = provider in _OWN_MACHINE and not model_id.endswith((":cloud", "-cloud"))
    described = route == "direct" and given.price and given.context_tokens
    entry = served.entry or ({} if own or described else table.look_up(model_id))

    window = given.context_tokens or entry.get("max_input_tokens") or _assumed_window(provider)
    if served.window:
        window = min(served.window, given.context_tokens or served.window)
    ceiling = min(entry.get("max_output_tokens") or USUAL_OUTPUT, window // 2)
    usual = USUAL_OUTPUT + _THINKING.get(given.reasoning_effort or "", 0)
    output = given.max_output_tokens or max(min(usual, ceiling, window // 4), 1)
    vision = entry.get("supports_vision") if given.sees_images is None else given.sees_images
    # Ollama queues the rest in silence, where they would use up their time.
    at_once = 1 if served.shared or (own and provider.startswith("ollama")) else None
    return Model(
        name=name,
        id=model_id,
        route=route,
        context_tokens=window,
        max_output_tokens=output,
        output_ceiling=given.max_output_tokens or max(ceiling, output),
        min_output_tokens=min(output, _least_output(given, entry)),
        price=_price(given.price, model_id)
        or (_FREE if own else _listed_price(provider, entry, served)),
        sees_images=bool(vision),
        provider=provider,
        base_url=base_url,
        key_variable=key_variable,
        key_required=bool(given.api_key_env) or _needs_key(provider, given),
        headers=tuple(given.headers.items()),
        asked_window=given.context_tokens,
        text_calls=given.tool_calls == "text" or route == "local" or served.drops_tools,
        max_concurrent=1 if route == "local" else given.max_concurrent or at_once,
        reasoning_effort=given.reasoning_effort,
    )


def _full_id(given: ModelConfig, config: Config) -> str:
    """Always `provider/name`."""
    written = given.id.strip()
    if written == "local":
        return "local/"
    if given.route == "local":
        return "local/" + written.removeprefix("local/")
    if given.base_url and given.route != "litellm" and not _names_a_provider(written):
        return f"openai/{written}"  # a server's own name for it, such as Qwen/Qwen3-8B
    written = re.sub(r"^(\w+):", r"\1/", written)
    if re.fullmatch(r"[\w-]+/.+", written):
        return written
    if provider := table.look_up(written).get("litellm_provider"):
        return f"{provider.partition('-')[0].removesuffix('_converse')}/{written}"
    raise UsageError(_unknown(written, config))


def _names_a_provider(written: str) -> bool:
    prefix, *rest = re.split("[/:]", written)
    if not rest:
        return False
    if prefix in BY_NAME or prefix in _OWN_MACHINE or prefix == "litellm_proxy":
        return True
    return any(listed.startswith(f"{prefix}/") for listed in table.ids())


def _unknown(name: str, config: Config) -> str:
    from difflib import get_close_matches

    near = get_close_matches(name, config.models, 1) or get_close_matches(name, table.ids(), 1, 0.8)
    guess = f" (did you mean {near[0]!r}?)" if near else ""
    configured = f"one of {', '.join(config.models)}, or " if config.models else ""
    return (
        f"Unknown model {name!r}{guess}: use {configured}`local`, or an id with its provider, "
        f"such as {BY_NAME['anthropic'].model}."
    )


def _route(
    name: str, provider: str, given: ModelConfig
) -> tuple[Literal["direct", "litellm", "local"], str | None]:
    if provider == "local":
        if not embedded.available():
            raise UsageError(embedded.UNAVAILABLE)
        return "local", None
    compatible = None if given.route == "litellm" else compatible_url(provider, given.base_url)
    url = compatible or given.base_url
    if (url or given.route == "direct") and not _is_web_address(url or ""):
        raise UsageError(f"Model {name!r} needs a base_url such as http://127.0.0.1:1234/v1.")
    return given.route or ("direct" if compatible else "litellm"), url


def _is_web_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False


def _usual_key(provider: str, given: ModelConfig) -> str | None:
    # With a base URL, `openai/` names a format and not a company: OpenAI's key must not go there.
    if provider == "local" or (provider == "openai" and given.base_url):
        return None
    if provider == "gemini" and os.environ.get("GOOGLE_API_KEY"):
        return "GEMINI_API_KEY" if os.environ.get("GEMINI_API_KEY") else "GOOGLE_API_KEY"
    return f"{provider.removesuffix('_chat').upper()}_API_KEY"


def _needs_key(provider: str, given: ModelConfig) -> bool:
    if provider == "openai" and compatible_url(provider):
        return False
    if provider == "anthropic" and os.environ.get("ANTHROPIC_AUTH_TOKEN"):
        return False
    return provider in BY_NAME and not given.base_url


def _assumed_window(provider: str) -> int:
    if provider == "local":
        return embedded.CONTEXT_TOKENS
    if provider.startswith("ollama"):
        return 4096  # its smallest default, until it has been asked
    return 32_768 if provider in _OWN_MACHINE else 128_000


def _least_output(given: ModelConfig, entry: table.Entry) -> int:
    if given.reasoning_effort not in (None, "none"):
        # Anthropic refuses a limit below the thinking budget, which is 4,096 for `high`.
        return _THINKING.get(given.reasoning_effort or "", 4096) + 1024
    return 2048 if entry.get("supports_reasoning") else 256


def _listed_price(provider: str, entry: table.Entry, served: Served) -> Price | None:
    price = table.price_of(entry, zero_is_free=bool(served.entry))
    return replace(price, at_most=True) if price and provider == "openrouter" else price


def _price(given: PriceConfig | None, model_id: str) -> Price | None:
    if given is None:
        return None
    cached = given.input if given.cached_input is None else given.cached_input
    usual = given.input * (_CLAUDE_CACHE_WRITE if "claude" in model_id else 1)
    written = usual if given.cache_write is None else given.cache_write
    return Price(given.input, given.output, cached, written)
