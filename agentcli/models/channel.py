"""What agentcli and a worker process say to each other. Both ends are ours, so it is pickled."""

import asyncio
import pickle

from msgspec import Struct

from agentcli.models.model import Model
from agentcli.models.route import Json


class Call(Struct):
    id: int
    model: Model
    key: str | None
    body: Json


class Cancel(Struct):
    id: int


class Ready(Struct):
    pass


class Progress(Struct):
    text: str


class Unusable(Struct):
    """The worker cannot start, and would not on a second try."""

    reason: str


class Chunks(Struct):
    id: int
    chunks: list[Json]


class Ended(Struct):
    id: int
    error: tuple[int, str, float | None] | None = None  # the arguments of a RouteError


Frame = Call | Cancel | Ready | Progress | Unusable | Chunks | Ended


def pack(frame: Frame) -> bytes:
    data = pickle.dumps(frame, pickle.HIGHEST_PROTOCOL)
    return len(data).to_bytes(8) + data


async def read(reader: asyncio.StreamReader) -> Frame | None:
    """None once the other end is gone."""
    try:
        size = int.from_bytes(await reader.readexactly(8))
        frame: Frame = pickle.loads(await reader.readexactly(size))
    except (asyncio.IncompleteReadError, OSError):
        return None
    return frame
