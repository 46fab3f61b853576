"""The calls that an open question holds up. They have not begun, so they outlast the process.

When their run goes on they are made from the stored reply, and the question comes back without a
model call. A call leaves the stored list, and that is committed, before it may have any effect.
"""

from __future__ import annotations

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING

from agentcli.events import Status

if TYPE_CHECKING:
    from agentcli.runtime.run import Run


class Held:
    def __init__(self, run: Run) -> None:
        self.later: set[str] = set()  # calls of the current reply whose turn has not come
        self._asking: list[str] = []
        self._run = run

    @asynccontextmanager
    async def asking(self, call_id: str = "") -> AsyncIterator[None]:
        """`call_id` is the call that asks, if it has done nothing yet."""
        run = self._run
        self._asking.append(call_id)
        self._save()
        try:
            await run.tree.journal.commit()
            yield
        finally:
            self._asking.remove(call_id)
            if not (run.ending and run.ending.status is Status.INTERRUPTED):
                self._save()
        await run.tree.journal.commit()

    def drop(self) -> None:
        self._run.record.held = ()
        self._run.save()

    def _save(self) -> None:
        ids = {*self._asking, *self.later} - {""} if self._asking else set()
        self._run.record.held = tuple(sorted(ids))
        self._run.save()
