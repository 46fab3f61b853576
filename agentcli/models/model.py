"""What the runtime and the model layer say to each other."""

import re
from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager
from typing import Any, Literal, Protocol
from urllib.parse import urlsplit

from msgspec import Raw, Struct

from agentcli.messages import Image, Message, Usage

SMALL_WINDOW = 16_000  # tokens; a model with fewer gets a shorter prompt and fewer tools


class Price(Struct, frozen=True):
    """Dollars a million tokens."""

    input: float
    output: float
    cached_input: float
    cache_write: float
    tiers: "tuple[tuple[int, Price], ...]" = ()  # past so many input tokens, in rising order
    reasoning: float | None = None  # where it differs from other output
    at_most: bool = False  # the rates only bound a call, and its reply says what was charged

    def cost(self, usage: Usage) -> float:
        if self.at_most and usage.charged_usd is not None and not usage.estimated:
            return usage.charged_usd
        rates = self._at(usage.input_tokens)
        plain = usage.input_tokens - usage.cached_tokens - usage.cache_write_tokens
        thought = min(usage.reasoning_tokens, usage.output_tokens) if rates.reasoning else 0
        return (
            max(plain, 0) * rates.input
            + usage.cached_tokens * rates.cached_input
            + usage.cache_write_tokens * rates.cache_write
            + (usage.output_tokens - thought) * rates.output
            + thought * (rates.reasoning or 0)
        ) / 1e6

    def worst(self, input_tokens: int, output_tokens: int) -> float:
        """The most that a call of this size can cost. Linear in `output_tokens`."""
        rates = self._at(input_tokens)
        dearest = max(rates.input, rates.cached_input, rates.cache_write)
        outward = max(rates.output, rates.reasoning or 0)
        return (input_tokens * dearest + output_tokens * outward) / 1e6

    def _at(self, input_tokens: int) -> "Price":
        return next((tier for past, tier in reversed(self.tiers) if input_tokens > past), self)


class Served(Struct, frozen=True):
    """What a model's server has said of it."""

    window: int | None = None
    drops_tools: bool = False  # its chat template has no place for them
    shared: bool = False  # calls at the same time may have to fit the window together
    ollama: bool = False  # whatever the model's id calls it
    entry: dict[str, Any] = {}  # in place of the one in litellm's table
    ask_again: bool = False


class Model(Struct, frozen=True, kw_only=True):
    name: str  # as the user wrote it; the ledger and the screen use this
    id: str
    route: Literal["direct", "litellm", "local"]
    context_tokens: int
    max_output_tokens: int  # what a call asks for
    output_ceiling: int  # what it may ask for after a reply was cut off
    min_output_tokens: int  # below this a call is not worth making, thinking included
    price: Price | None  # None when unknown; a model on this machine costs zero
    sees_images: bool = False

    # How to reach it. Only the model layer reads these.
    provider: str = ""
    base_url: str | None = None
    key_variable: str | None = None
    key_required: bool = False
    headers: tuple[tuple[str, str], ...] = ()
    asked_window: int | None = None  # for a server that sets its window as it is told
    text_calls: bool = False
    max_concurrent: int | None = None
    reasoning_effort: str | None = None

    @property
    def small_window(self) -> bool:
        return self.context_tokens < SMALL_WINDOW

    @property
    def on_ollama(self) -> bool:
        return self.route == "direct" and self.provider.startswith("ollama")

    @property
    def served_name(self) -> str:
        """What the provider itself calls it."""
        return self.id.partition("/")[2]

    @property
    def endpoint(self) -> str:
        """Where calls go, without any credentials that the URL holds."""
        return urlsplit(self.base_url).netloc.rpartition("@")[2] if self.base_url else self.provider

    def url(self, path: str) -> str:
        """`path` under the base URL, whose query stays. `../` leaves a closing `/v1`."""
        base, _, query = str(self.base_url).partition("?")
        base = base.rstrip("/").removesuffix("/v1" if path.startswith("../") else "")
        url = f"{base}/{path.removeprefix('../')}"
        return f"{url}{'&' if '?' in path else '?'}{query}" if query else url

    @property
    def issuer(self) -> str:
        """Who can read this model's signatures: its family, such as `claude`, at its endpoint."""
        vendor, _, name = self.id.rpartition("/")
        return f"{vendor}/{re.split(r'[-_:0-9]', name)[0]}@{self.endpoint}"


class ToolSpec(Struct, frozen=True):
    name: str
    description: str
    parameters: dict[str, Any]  # JSON Schema


class Encoded(Struct):
    """The start of one history as it was last sent. It holds for as long as that only grows."""

    manner: object = None  # all else that the bytes depend on
    length: int = 0  # in messages
    batches: list[Raw] = []
    images: tuple[Image, ...] = ()


class Request(Struct, frozen=True):
    models: Sequence[Model]  # the primary, then its fallbacks
    system: str
    messages: Sequence[Message]
    tools: Sequence[ToolSpec] = ()
    must_answer: bool = False  # the tools stay in the prefix, but none may be called
    encoded: Encoded | None = None  # of `messages`, kept by the caller so that it is made once


class Reply(Struct, frozen=True):
    message: Message
    model: Model  # the one that really answered
    cut_off: bool  # by the output limit


class Caller(Protocol):
    """The run on whose behalf a call is made. Each attempt is reserved, then settled once."""

    async def reserve(self, model: Model, request_bytes: int) -> int:
        """Return the attempt's output limit. Whatever this raises passes through untouched."""

    def settle(self, model: Model, usage: Usage | None) -> None:
        """End the attempt, however it went. None means that nothing was billed."""

    def stream(self, text: str, *, reasoning: bool) -> None: ...

    def drop_stream(self) -> None:
        """What has streamed is void, because the call will be tried again."""

    def waiting(self, reason: str) -> AbstractAsyncContextManager[None]:
        """Wrap a wait that is not the run's own time: a cooldown, a backoff, a model loading."""
