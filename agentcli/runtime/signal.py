"""Waiting for a condition without polling."""

import asyncio
from collections.abc import Callable
from contextlib import suppress


class Signal:
    def __init__(self) -> None:
        self._waiters: dict[asyncio.Future[None], Callable[[], object]] = {}

    def fire(self) -> None:
        """Something that a waiter may depend on has changed."""
        for future, condition in self._waiters.items():
            if not future.done() and condition():
                future.set_result(None)

    async def until(self, condition: Callable[[], object], seconds: float | None = None) -> None:
        """Return once the condition holds, or `seconds` have passed."""
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while not condition():
                    future = asyncio.get_running_loop().create_future()
                    self._waiters[future] = condition
                    try:
                        await future
                    finally:
                        del self._waiters[future]
