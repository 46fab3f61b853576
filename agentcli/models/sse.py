"""Server-sent events whose data is JSON, passed on in the batches in which they arrive."""

import asyncio
import json
import time
from collections.abc import AsyncIterable, Callable

import msgspec

from agentcli.models.route import BROKEN, DONE, UNUSABLE, Json, Receive, RouteError

MAX_EVENT_BYTES = 32 * 2**20
LONG_SECONDS = 1  # into a reply, from when it is read in sips
SIP_SECONDS = 0.06  # the screen is painted every 0.1
_decode = msgspec.json.Decoder(Json).decode


async def read_events(
    stream: AsyncIterable[bytes],
    receive: Receive,
    transport: Callable[[], asyncio.ReadTransport | None] = lambda: None,
    chunks: Callable[[list[bytearray]], list[Json]] | None = None,
    *,
    sips: bool = True,
) -> None:
    """Comments are not passed on, so a server that only keeps the line alive counts as silent."""
    pending, long_from = bytearray(), time.monotonic() + LONG_SECONDS
    chunks = chunks or events
    async for data in stream:
        pending += data
        if b"\n" in data:
            *lines, pending = pending.split(b"\n")
            if found := chunks(lines):
                receive(found)
                if sips and time.monotonic() > long_from and found[-1] != DONE:
                    await let_pile_up(transport(), SIP_SECONDS)
        elif len(pending) > MAX_EVENT_BYTES:
            raise RouteError(UNUSABLE, "The server sent an event over 32 MB: check base_url.")
    if pending.endswith((b"}", b"]")):
        receive(chunks([pending]))


async def let_pile_up(transport: asyncio.ReadTransport | None, seconds: float) -> None:
    """Waking for each chunk is most of what a long reply costs, and the screen cannot show each."""
    paused = transport if transport and transport.is_reading() else None
    if paused:
        paused.pause_reading()
    try:
        await asyncio.sleep(seconds)
    finally:
        if paused and not paused.is_closing():
            paused.resume_reading()


def events(lines: list[bytes] | list[bytearray]) -> list[Json]:
    return [
        DONE if data == b"[DONE]" else parse(data)
        for line in lines
        if line.startswith(b"data:") and (data := line[5:].strip())
    ]


def parse(data: bytes | bytearray) -> Json:
    try:
        return _decode(data)
    except (ValueError, RecursionError):
        pass
    try:  # msgspec refuses half a character, which servers that cut text by token do send
        return dict(json.loads(data.decode(errors="replace")))
    except (ValueError, TypeError, RecursionError):
        raise RouteError(BROKEN, "it sent something that is not JSON") from None
