"""Large jobs through each front end, at a size and at ten times that. It prints its own table."""

import asyncio
import itertools
import json
import sys
import time
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import psutil
from aiohttp import web

from bench.interfaces import INTERFACES, prompted
from bench.stage import Stage, stage
from tests.endpoint import Call, call

DONE = "Done."
Step = Call | list[Call] | str
Choose = Callable[[bytes], Awaitable[Step]]


@dataclass
class Model:
    """Answers by counting. The tests' endpoint reads each whole history, and would be timed too."""

    choose: Choose
    arrivals: list[float] = field(default_factory=list)
    last_request: bytes = b""
    done: asyncio.Event = field(default_factory=asyncio.Event)
    ids: Iterable[int] = field(default_factory=itertools.count)

    async def complete(self, http: web.Request) -> web.Response:
        self.last_request = body = await http.read()
        self.arrivals.append(time.perf_counter())
        if (step := await self.choose(body)) == DONE:
            self.done.set()
        delta = {"content": step} if isinstance(step, str) else {"tool_calls": self._calls(step)}
        usage = {"prompt_tokens": len(body) // 4, "completion_tokens": 10}
        chunk = {"choices": [{"delta": delta, "finish_reason": "stop"}], "usage": usage}
        text = f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n"
        return web.Response(text=text, content_type="text/event-stream")

    def _calls(self, step: Call | list[Call]) -> list[dict]:
        return [
            {"index": index, "id": f"c{next(self.ids)}", "function": vars(each)}
            for index, each in enumerate([step] if isinstance(step, Call) else step)
        ]


def script(steps: Iterable[Step]) -> Choose:
    remaining = iter(steps)
    return lambda _: asyncio.sleep(0, next(remaining, DONE))


# Each job prepares the project, and gives its model and what the last request must hold.


def turns(project: Path, size: int) -> tuple[Choose, str]:
    (project / "a.txt").write_text("a line of text\n" * 5000)
    reads = (call("read_file", path="a.txt", offset=n + 1, limit=10) for n in range(size))
    return script(reads), f"Lines {size}-"


def subagents(project: Path, size: int) -> tuple[Choose, str]:
    (project / "a.txt").write_text("text\n")
    spawns = [call("spawn_agent", goal=f"{n}.", agent="explore", wait=True) for n in range(size)]
    everyone, parent = asyncio.Barrier(size), script([spawns])

    async def choose(body: bytes) -> Step:
        if b'"spawn_agent"' in body:
            if b'"tool_call_id"' in body and body.count(b"status: completed") != size:
                return call("list_agents")  # never done, so the job fails
            return await parent(body)
        if b'"tool_call_id"' in body:
            return "Found it in a.txt:1."
        await everyone.wait()  # so that they really are all at work at once
        return call("read_file", path="a.txt")

    return choose, f"subagent a{size} "


def wakes(project: Path, size: int) -> tuple[Choose, str]:
    parent = script([call("spawn_agent", goal="Watch.", agent="explore", wait=True)])

    async def choose(body: bytes) -> Step:
        if b'"spawn_agent"' in body:
            return await parent(body)
        last = f"[Wake {size},".encode() in body
        return "The last wake." if last else call("schedule_next_turn", wake_in_sec=0)

    return choose, "The last wake."


def large_file(project: Path, size: int) -> tuple[Choose, str]:
    (project / "large.txt").write_text(("x" * 99 + "\n") * 10_000 * size + "the last line\n")
    steps = [
        call("read_file", path="large.txt", offset=-5),
        call("grep", pattern="last line"),
        call("edit_file", path="large.txt", old="the last line", new="edited"),
    ]
    return script(steps), "Edited large.txt"


def output(project: Path, size: int) -> tuple[Choose, str]:
    return script([call("bash", command=f"yes | head -c {size}000000")]), f"{size},000,000 bytes"


JOBS = (
    (turns, "{:,} turns", 100),
    (subagents, "{:,} subagents at once", 100),
    (wakes, "{:,} wakes of a monitor", 100),
    (large_file, "Read, grep and edit a {} MB file", 10),
    (output, "{} MB of command output", 20),
)


async def play(on: Stage, interface: str, choose: Choose, expected: str) -> str:
    """The time from the first request to the last, and the peak memory."""
    model, peak = Model(choose), 0
    app = web.Application(client_max_size=2**28)
    app.router.add_post("/v1/chat/completions", model.complete)
    runner = web.AppRunner(app, shutdown_timeout=0.01)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0, backlog=4096).start()
    where = {"base_url": f"http://127.0.0.1:{runner.addresses[0][1]}/v1", "context_tokens": 10**7}
    limits = dict.fromkeys(("max_running", "max_agents", "chat_turns", "session_cost"), 100_000)
    on.configure(where, limits=limits | {"max_cost": 100_000})
    async with asyncio.timeout(120), prompted(on, interface) as process:
        watched = psutil.Process(process.pid)
        while not model.done.is_set() and process.returncode is None:
            with suppress(psutil.Error):
                peak = max(peak, watched.memory_info().rss)
            await asyncio.sleep(0.01)
    await runner.cleanup()
    if not model.done.is_set() or expected.encode() not in model.last_request:
        raise SystemExit(f"The job failed through {interface}: {model.last_request[-600:]!r}")
    return f"{model.arrivals[-1] - model.arrivals[0]:.2f} s, {peak / 1e6:.0f} MB"


async def main(names: list[str]) -> None:
    print(f"| Job | {' | '.join(INTERFACES)} |\n|{'---|' * (len(INTERFACES) + 1)}")
    for job, name, usual in JOBS:
        for size in (usual, 10 * usual) if job.__name__ in names or not names else ():
            cells = []
            for interface in INTERFACES:
                async with stage("direct") as on:
                    cells.append(await play(on, interface, *job(on.project, size)))
            print(f"| {name.format(size)} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1:]))
