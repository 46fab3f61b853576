"""What a recorder keeps on disk while commands run, so that a kill does not hide their changes."""

import asyncio
import os
from contextlib import suppress
from pathlib import Path

import msgspec

BEAT_SECONDS = 1.0
DYING_SECONDS = BEAT_SECONDS + 2  # commands are ended by then, with force if need be


class Unsettled(msgspec.Struct, frozen=True):
    tree: str  # the last snapshot
    taken_at: float
    suspects: list[str]
    edited: dict[bytes, str]


class Note:
    """The time of its file says how long agentcli lived, and so which changes came after it."""

    def __init__(self, file: Path) -> None:
        self._file = file
        self._next_beat: asyncio.TimerHandle | None = None

    def write(self, state: Unsettled) -> None:
        with suppress(OSError):
            self._file.write_bytes(msgspec.msgpack.encode(state))
        if not self._next_beat:
            self._beat()

    def remove(self) -> None:
        if self._next_beat:
            self._next_beat.cancel()
            self._next_beat = None
        with suppress(OSError):
            self._file.unlink()

    def left_behind(self) -> tuple[Unsettled, float] | None:
        """What a killed process wrote, and the last moment at which its commands could act."""
        with suppress(OSError, ValueError):
            state = msgspec.msgpack.decode(self._file.read_bytes(), type=Unsettled)
            return state, self._file.stat().st_mtime + DYING_SECONDS
        return None

    def _beat(self) -> None:
        with suppress(OSError):
            os.utime(self._file)
        self._next_beat = asyncio.get_running_loop().call_later(BEAT_SECONDS, self._beat)
