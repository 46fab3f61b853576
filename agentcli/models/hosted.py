"""The litellm engine. Only the worker process imports this, once it has set the environment."""

from typing import Any

import aiohttp
import httpx
import litellm
import msgspec
import openai

from agentcli.models import sips, sse
from agentcli.models.direct import CONNECT_SECONDS
from agentcli.models.failures import retry_after
from agentcli.models.model import Model
from agentcli.models.providers import BY_NAME
from agentcli.models.route import BROKEN, UNREACHABLE, UNUSABLE, Json, Receive, RouteError
from agentcli.models.spared import spare

litellm.suppress_debug_info = True
litellm.disable_hf_tokenizer_download = True
litellm.disable_token_counter = True  # or its guess would pass for the provider's count
# It takes a long run of zeros, say, for a model in a loop. The output limit bounds a real one.
vars(litellm)["REPEATED_STREAMING_CHUNK_LIMIT"] = 10**9
litellm.modify_params = True  # lets it bend a history to each provider's rules
spare()
httpx.Response.aiter_bytes = sips.aiter_bytes  # type: ignore[method-assign,assignment]

_PLAIN_CHUNKS = ("gemini", "openai", "deepseek")  # whose chunks the wrapper has nothing to add to


async def stream(model: Model, key: str | None, body: Json, receive: Receive) -> None:
    options = {k: msgspec.json.decode(v) if type(v) is msgspec.Raw else v for k, v in body.items()}
    if not key and model.base_url and model.provider in BY_NAME:
        key = "none"  # or litellm would look for the provider's key and send that
    if model.provider == "openai" and (not model.base_url or "/responses/" in model.id):
        options["store"] = False  # or the Responses API would keep every conversation
    wrapper: Any = None
    closed = False
    try:
        wrapper = await litellm.acompletion(
            model=model.id,
            api_key=key,
            api_base=model.base_url,
            extra_headers=dict(model.headers) or None,
            max_retries=0,
            timeout=httpx.Timeout(3600, connect=CONNECT_SECONDS),
            drop_params="tool_choice" in options,  # some providers have no way to forbid calls
            **options,
        )
        closed = await _relay(model, wrapper, receive)
    except RouteError:
        raise
    except Exception as error:
        raise _translated(model, error, streaming=wrapper is not None) from None
    finally:
        if wrapper is not None and not closed:
            await wrapper.aclose()


async def _relay(model: Model, wrapper: Any, receive: Receive) -> bool:
    """litellm's stream wrapper costs half a millisecond a chunk, so go beneath it where we can.

    True if we read the response to its end ourselves, which closes it.
    """
    source = await wrapper.fetch_stream()
    receive([])

    def translate(events: list[Json]) -> None:
        receive([])  # while Claude's thinking is hidden, pings are all that it sends
        for event in events:  # one by one: an error event raises
            if event.get("type") != "ping":
                receive([_as_json(source.chunk_parser(event))])

    if model.provider == "openai" and isinstance(source, openai.AsyncStream):
        await sse.read_events(source.response.aiter_bytes(), receive, sips=False)
        return True
    if model.provider == "anthropic" and (response := getattr(source, "_response", None)):
        await sse.read_events(response.aiter_bytes(), translate, sips=False)
        return True
    async for chunk in source if model.provider in _PLAIN_CHUNKS else wrapper:
        if isinstance(chunk, litellm.ModelResponseStream):
            receive([_as_json(chunk)])
    return False


def _as_json(chunk: Any) -> Json:
    sent: Json = chunk.model_dump(exclude_none=True, include={"choices", "usage"}, warnings=False)
    for choice in sent.get("choices", ()):
        delta = choice.get("delta", {})
        delta.get("provider_specific_fields", {}).pop("thinking_blocks", None)  # a second copy
        for call in delta.get("tool_calls", ()):
            # Gemini's signature also rides in the id, where it would reach other providers.
            if "id" in call and "provider_specific_fields" in call:
                call["id"] = call["id"].partition("__thought__")[0]
    return sent


def _translated(model: Model, error: Exception, *, streaming: bool) -> RouteError:
    """litellm reports much as a server's error that is not, so look at what lies beneath."""
    causes: list[BaseException] = [error]
    while (cause := causes[-1].__cause__ or causes[-1].__context__) and cause not in causes:
        causes.append(cause)
    for cause in reversed(causes):
        if isinstance(cause, aiohttp.ClientConnectorError | aiohttp.ConnectionTimeoutError):
            refused = isinstance(causes[-1], ConnectionRefusedError)
            return RouteError(UNREACHABLE, "connection refused" if refused else str(cause))
        if isinstance(cause, httpx.HTTPStatusError):
            response = cause.response
            text = response.text if response.is_closed else str(error)
            return RouteError(response.status_code, text, retry_after(response.headers, text))
    if any(isinstance(c, httpx.TransportError | aiohttp.ClientError) for c in causes):
        return RouteError(BROKEN, "the connection was lost")
    status = getattr(error, "status_code", 500)
    said = str(error).partition("\n")[0].split("Exception - ", 1)[-1]
    if streaming or status not in (400, 500):
        return RouteError(status, said)
    if "LLM Provider NOT provided" in said:
        advice = "check the part of the model's id before the slash"
        return RouteError(UNUSABLE, f"There is no provider {model.provider!r}: {advice}.")
    advice = "check the model's settings and the provider's credentials"
    return RouteError(UNUSABLE, f"litellm cannot call {model.name} ({said}): {advice}.")
