"""A command's output, kept within bounds."""

import asyncio
import codecs
import re
from collections.abc import Callable

from agentcli.text import plain

LIVE_SECONDS = 0.05
LIVE_BYTES = 4096  # of each update to the screen; a flood shows only its newest part


class Output:
    """Keeps the head and the tail for the model, and feeds the screen at a bounded rate."""

    def __init__(self, room: int, progress: Callable[[str], None]) -> None:
        self._room = room
        self._head = b""
        self._tail = b""
        self._size = 0
        self._progress = progress
        self._unshown = b""
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._timer: asyncio.TimerHandle | None = None

    def add(self, chunk: bytes) -> None:
        self._size += len(chunk)
        self._head += chunk[: self._room - len(self._head)]
        self._tail = (self._tail + chunk)[-self._room :]
        self._unshown = (self._unshown + chunk)[-LIVE_BYTES:]
        if not self._timer:
            self._timer = asyncio.get_running_loop().call_later(LIVE_SECONDS, self.show)

    def show(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer = None
            self._progress(self._decoder.decode(self._unshown))
            self._unshown = b""

    def take(self) -> str:
        """What has come since the last time."""
        text = self._text()
        self._head, self._tail, self._size = b"", b"", 0
        return text

    def _text(self) -> str:
        head = _readable(self._head)
        if self._size <= self._room and len(head) <= self._room:
            return head.decode()
        head = head[: self._room // 3]
        tail = _readable(self._tail)[len(head) - self._room :]
        return (
            f"{head.decode(errors='ignore')}\n[The middle of {self._size:,} bytes is left out. "
            "To see it, send the output to a file and use grep or read_file.]\n"
            f"{tail.decode(errors='ignore')}"
        )


def clipped(text: str, room: int) -> str:
    """The head and the tail of text that came whole, without terminal codes."""
    whole = _readable(text.encode(errors="replace"))
    if len(whole) <= room:
        return whole.decode()
    head, tail = (
        part.decode(errors="ignore") for part in (whole[: room // 2], whole[-room // 2 :])
    )
    return f"{head}\n[The middle of {len(whole):,} bytes is left out.]\n{tail}"


def _readable(output: bytes) -> bytes:
    """Without terminal codes, and with a line for each state of a progress bar."""
    return plain(re.sub(r"\r+\n?", "\n", output.decode(errors="replace"))).rstrip().encode()
