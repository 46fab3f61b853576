"""What litellm reads of a stream: in sips, and with each run of text deltas as one event.

litellm takes up to half a millisecond to translate an event, however little text is in it.
"""

import asyncio
import re
import time
from collections.abc import AsyncIterator
from contextlib import aclosing
from itertools import groupby
from typing import Any

import httpx
import msgspec

from agentcli.models import sse
from agentcli.models.route import Json

_SHARE = 0.04  # of a reply's time so far, so that a short one does not end late
_SHORTEST = 0.002  # seconds
_FULL_READ = 2**14  # litellm reads no more at once, so after this much there is more waiting
_EVENT = re.compile(rb"((?:event:.*\n)?data:)(.*)")
_NOISE = dict.fromkeys(("sequence_number", "obfuscation"))  # OpenAI's counter and padding
_TEXT = {
    "text",
    "thinking",
    "partial_json",
    "content",
    "reasoning_content",
    "reasoning",
    "arguments",
}
_RESPONSES_TEXT = ("_text.delta", "_arguments.delta")
_decode = msgspec.json.Decoder(Json).decode
_plain_bytes: Any = httpx.Response.aiter_bytes


async def aiter_bytes(response: Any, chunk_size: int | None = None) -> AsyncIterator[bytes]:
    """Takes the place of httpx's own, which is the one thing that all providers' readers share."""
    events = response.headers.get("content-type", "").startswith("text/event-stream")
    began = time.monotonic()
    async with aclosing(_plain_bytes(response, chunk_size)) as stream:
        async for data in stream:
            yield joined(data) if events else data
            sip = min((time.monotonic() - began) * _SHARE, sse.SIP_SECONDS)
            idle = events and len(data) < _FULL_READ and sip > _SHORTEST
            if idle and (transport := _transport(response)):
                await sse.let_pile_up(transport, sip)


def _transport(response: Any) -> asyncio.ReadTransport | None:
    """None once the reply has all arrived."""
    try:
        transport: asyncio.ReadTransport = (
            response.stream._stream._aiohttp_response.connection.transport
        )
    except AttributeError:
        return None
    return transport


def joined(data: bytes) -> bytes:
    """Join neighbours that differ only in their text. Every other byte stays as it came."""
    *blocks, rest = data.split(b"\n\n")
    if len(blocks) < 2:
        return data
    written = []
    for _, run in groupby(map(_Delta, blocks), lambda delta: delta.shape):
        first, *others = run
        written.append(first.with_text_of(others) if others else first.block)
    return b"\n\n".join([*written, rest])


class _Delta:
    """One event. Its shape is all of it but the text, and equals no other if it has no text."""

    def __init__(self, block: bytes) -> None:
        self.block = block
        self.shape = object()
        if not (found := _EVENT.fullmatch(block)):
            return
        try:
            self._head, self._event = found[1], _decode(found[2])
        except (ValueError, RecursionError):
            return
        if place := _place_of_text(self._event):
            self._holder, self._field = place
            self.text, self._holder[self._field] = self._holder[self._field], None
            self.shape = self._event | _NOISE, self._field

    def with_text_of(self, others: list["_Delta"]) -> bytes:
        self._holder[self._field] = "".join(delta.text for delta in (self, *others))
        return self._head + msgspec.json.encode(self._event)


def _place_of_text(event: Json) -> tuple[Json, str] | None:
    match event:
        case {"type": "content_block_delta", "delta": dict(delta)}:  # Anthropic
            return _only_text(delta, "type")
        case {"type": str(kind), "delta": str()} if kind.endswith(_RESPONSES_TEXT):
            return event, "delta"
        case {"choices": [{"delta": {"tool_calls": [{"function": dict(function)}]} as delta}]}:
            return _only_text(function) if _said(delta, "role") == ["tool_calls"] else None
        case {"choices": [{"delta": dict(delta)}]}:
            return _only_text(delta, "role")
    return None


def _only_text(holder: Json, *labels: str) -> tuple[Json, str] | None:
    match _said(holder, *labels):
        case [field] if field in _TEXT and isinstance(holder[field], str):
            return holder, field
    return None


def _said(holder: Json, *labels: str) -> list[str]:
    return [name for name, value in holder.items() if value and name not in labels]
