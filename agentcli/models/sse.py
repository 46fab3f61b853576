"""Server-sent events whose data is JSON, passed on in the batches in which they arrive."""

import json
from collections.abc import AsyncIterable

import msgspec

from agentcli.models.route import BROKEN, DONE, UNUSABLE, Json, Receive, RouteError

MAX_EVENT_BYTES = 32 * 2**20
_decode = msgspec.json.Decoder(Json).decode


async def read_events(stream: AsyncIterable[bytes], receive: Receive) -> None:
    """Comments are not passed on, so a server that only keeps the line alive counts as silent."""
    pending = bytearray()
    async for data in stream:
        pending += data
        if b"\n" in data:
            *lines, pending = pending.split(b"\n")
            if found := events(lines):
                receive(found)
        elif len(pending) > MAX_EVENT_BYTES:
            raise RouteError(UNUSABLE, "The server sent an event over 32 MB: check base_url.")
    if pending.endswith((b"}", b"]")):
        receive(events([pending]))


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
