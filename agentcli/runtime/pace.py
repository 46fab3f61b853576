"""A run's slot and clock. It holds the one and runs the other only while it works."""

from __future__ import annotations

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING

from agentcli.events import RunKind, Status

if TYPE_CHECKING:
    from agentcli.runtime.run import Run


class Pace:
    def __init__(self, run: Run) -> None:
        self.since: float | None = None  # Unix time at which the clock last started
        self.turns = 0  # model calls since its last prompt or wake
        self.on_timeout: Callable[[], None] = lambda: None
        self._run = run
        self._started = 0.0
        self._limit_from = 0.0
        self._alarm: asyncio.TimerHandle | None = None
        self._waits: list[tuple[Status, str]] = []  # calls of one reply may wait side by side
        self._takes_slot = run.plan.kind in (RunKind.SUBAGENT, RunKind.SUBTASK)
        self._has_slot = False
        self._entering = asyncio.Lock()

    @property
    def seconds(self) -> float:
        running = time.monotonic() - self._started if self.since else 0.0
        return self._run.record.seconds + running

    def renew(self) -> None:
        """Give the run its whole time and turn limits again."""
        self.turns = 0
        self._limit_from = self.seconds
        if self.since:
            self._set_alarm()

    async def go(self) -> None:
        run = self._run
        async with self._entering:
            if self._takes_slot and not self._has_slot and not self._waits:
                if run.tree.slots.locked():
                    run.show(Status.QUEUED)
                await run.tree.slots.acquire()
                self._has_slot = True
            if self._waits:
                self.halt()
                run.show(*self._waits[-1])
            elif not self.since:
                self.since, self._started = time.time(), time.monotonic()
                self._set_alarm()
                run.show(Status.RUNNING)

    def halt(self) -> None:
        self._run.record.seconds = self.seconds
        self.since = None
        if self._alarm:
            self._alarm.cancel()
        if self._has_slot:
            self._has_slot = False
            self._run.tree.slots.release()

    @asynccontextmanager
    async def waiting(self, reason: str, status: Status = Status.WAITING) -> AsyncIterator[None]:
        self._waits.append((status, reason))
        self.halt()
        self._run.show(status, reason)
        try:
            yield
        finally:
            self._waits.remove((status, reason))
            task = asyncio.current_task()
            if task and not task.cancelling():
                await self.go()

    def _set_alarm(self) -> None:
        if self._alarm:
            self._alarm.cancel()
        if (limit := self._run.plan.max_seconds) is not None:
            left = limit - (self.seconds - self._limit_from)
            self._alarm = asyncio.get_running_loop().call_later(left, self.on_timeout)
