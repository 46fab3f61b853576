"""A model that answers by counting. The tests' endpoint reads each history, and would be timed."""

import asyncio
import itertools
import json
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import asynccontextmanager

from aiohttp import web

from tests.endpoint import Call

DONE = "Done."
Step = Call | list[Call] | str
Choose = Callable[[bytes], Awaitable[Step]]


def script(steps: Iterable[Step]) -> Choose:
    remaining = iter(steps)
    return lambda _: asyncio.sleep(0, next(remaining, DONE))


class Model:
    """It answers with `choose`. Without one, a job plays it by hand, with `asked` and `reply`."""

    def __init__(self) -> None:
        self.choose: Choose | None = None
        self.request = b""  # the latest
        self.first_at = self.last_at = 0.0
        self.done = asyncio.Event()
        self._ids = itertools.count()
        self._waiting: asyncio.Queue[asyncio.Future[Step]] = asyncio.Queue()

    @asynccontextmanager
    async def serving(self) -> AsyncIterator[str]:
        app = web.Application(client_max_size=2**28)
        app.router.add_post("/v1/chat/completions", self._complete)
        runner = web.AppRunner(app, handler_cancellation=True, shutdown_timeout=0.01)
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", 0, backlog=4096).start()
        try:
            yield f"http://127.0.0.1:{runner.addresses[0][1]}/v1"
        finally:
            await runner.cleanup()

    async def asked(self) -> float:
        """Wait for the next request, and return the moment at which it came."""
        self._answer = await self._waiting.get()
        return self.last_at

    def reply(self, step: Step) -> None:
        self._answer.set_result(step)

    async def step(self, step: Step, *expected: str, thinking: float = 0.3) -> float:
        """The seconds from a reply to the next request, whose last message holds `expected`."""
        await asyncio.sleep(thinking)
        started = time.perf_counter()
        self.reply(step)
        seconds = await self.asked() - started
        for text in expected:
            require(text in self.last_message, f"{text!r} is not in {self.last_message[-600:]!r}")
        return seconds

    @property
    def last_message(self) -> str:
        return str(json.loads(self.request)["messages"][-1]["content"])

    async def _complete(self, http: web.Request) -> web.Response:
        self.request = body = await http.read()
        self.last_at = time.perf_counter()
        self.first_at = self.first_at or self.last_at
        if self.choose:
            step = await self.choose(body)
        else:
            self._waiting.put_nowait(answer := asyncio.Future())
            step = await answer
        if step == DONE:
            self.done.set()
        delta = {"content": step} if isinstance(step, str) else {"tool_calls": self._calls(step)}
        usage = {"prompt_tokens": len(body) // 4, "completion_tokens": 10}
        chunk = {"choices": [{"delta": delta, "finish_reason": "stop"}], "usage": usage}
        text = f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n"
        return web.Response(text=text, content_type="text/event-stream")

    def _calls(self, step: Call | list[Call]) -> list[dict]:
        return [
            {"index": index, "id": f"c{next(self._ids)}", "function": vars(each)}
            for index, each in enumerate([step] if isinstance(step, Call) else step)
        ]


class NotDoneError(Exception):
    """The work was not done, so its time means nothing."""


def require(holds: object, otherwise: str) -> None:
    if not holds:
        raise NotDoneError(otherwise)
