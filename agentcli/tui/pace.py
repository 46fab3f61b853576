"""When to repaint: at once after a lull, at a bounded rate in a flood, and never while idle."""

import asyncio
import time
from collections.abc import Callable

from textual import screen

INTERVAL = 1 / 10
SHARE = 0.2  # of the processor's time, at most, when one repaint is slow

# After any repaint Textual holds the next one back for up to two of its frames, a typed key's
# included. Pace already bounds the rate, so its frames can be short.
screen.UPDATE_PERIOD = 1 / 500  # type: ignore[misc]


class Pace:
    def __init__(self, paint: Callable[[bool], None]) -> None:
        """`paint` is told whether the clocks have moved on by a second."""
        self._paint = paint
        self._not_before = 0.0
        self._next: asyncio.TimerHandle | None = None
        self._clock: asyncio.TimerHandle | None = None

    @property
    def idle(self) -> bool:
        return self._next is None and self._clock is None

    @property
    def painted(self) -> bool:
        return self._next is None

    def soon(self) -> None:
        if self._next is None:
            wait = max(0, self._not_before - time.monotonic())
            self._next = asyncio.get_running_loop().call_later(wait, self._flush)

    def keep_time(self, needed: bool) -> None:
        if needed and self._clock is None:
            self._clock = asyncio.get_running_loop().call_later(1, self._tick)
        elif not needed and self._clock:
            self._clock.cancel()
            self._clock = None

    def _flush(self) -> None:
        self._next, started = None, time.thread_time()
        self._paint(False)
        self._not_before = time.monotonic() + max(INTERVAL, (time.thread_time() - started) / SHARE)

    def _tick(self) -> None:
        self._clock = None
        self._paint(True)
