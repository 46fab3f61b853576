"""Large jobs at a size and at ten times that, to show that cost grows only as the job does."""

import asyncio
import itertools
import json
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from statistics import median

import psutil
from aiohttp import web

from bench.stage import Stage, stage
from tests.endpoint import Call, call


class Counter:
    """Answers by counting. The tests' endpoint reads each whole history, and would be timed too."""

    def __init__(self, on: Stage) -> None:
        self.on = on
        self.gaps: list[float] = []
        self.sizes: list[int] = []

    @asynccontextmanager
    async def serving(self, choose) -> AsyncIterator[None]:
        answered = time.perf_counter()
        ids = itertools.count()

        async def complete(http: web.Request) -> web.Response:
            nonlocal answered
            body = await http.read()
            self.gaps.append(time.perf_counter() - answered)
            self.sizes.append(len(body))
            step = await choose(body)
            steps = [step] if isinstance(step, Call) else step
            delta = {"content": step} if isinstance(step, str) else _calls(steps, ids)
            usage = {"prompt_tokens": len(body) // 4, "completion_tokens": 10}
            chunk = {"choices": [{"delta": delta, "finish_reason": "stop"}], "usage": usage}
            answered = time.perf_counter()
            text = f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n"
            return web.Response(text=text, content_type="text/event-stream")

        app = web.Application(client_max_size=2**28)
        app.router.add_post("/v1/chat/completions", complete)
        runner = web.AppRunner(app)
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", 0, backlog=4096).start()
        model = {"base_url": f"http://127.0.0.1:{runner.addresses[0][1]}/v1"}
        limits = dict.fromkeys(("max_running", "max_agents", "chat_turns", "session_cost"), 100_000)
        self.on.configure(model | {"context_tokens": 10_000_000}, limits=limits | {"max_cost": 1e5})
        try:
            yield
        finally:
            await runner.cleanup()

    async def run(self, *options: str) -> tuple[float, float]:
        """Seconds from launch to exit, and peak memory in MB."""
        self.gaps.clear(), self.sizes.clear()
        started, peak = time.perf_counter(), 0
        process = await self.on.launch("run", "--yes", *options, "Go.")
        watched, ended = psutil.Process(process.pid), asyncio.ensure_future(process.communicate())
        while not ended.done():
            try:
                peak = max(peak, watched.memory_info().rss)
            except psutil.Error:
                break
            await asyncio.wait([ended], timeout=0.02)
        _, errors = await ended
        if process.returncode:
            raise SystemExit(f"agentcli failed:\n{errors.decode()[-2000:]}")
        return time.perf_counter() - started, peak / 1e6


def _calls(steps: list[Call], ids) -> dict:
    functions = ({"name": step.name, "arguments": step.arguments} for step in steps)
    listed = [{"index": n, "id": f"c{next(ids)}", "function": f} for n, f in enumerate(functions)]
    return {"tool_calls": listed}


def _script(steps):
    remaining = iter(steps)

    async def choose(_: bytes):
        return next(remaining, "Done.")

    return choose


async def turns(on: Stage, size: int) -> dict[str, float]:
    (on.project / "a.txt").write_text("a line of text\n" * 5000)
    counter = Counter(on)
    reads = (call("read_file", path="a.txt", offset=n + 1, limit=10) for n in range(size))
    async with counter.serving(_script(reads)):
        seconds, peak = await counter.run()
        last = 1000 * median(counter.gaps[-20:])
        resumed, _ = await counter.run("--continue")
    return {"s": seconds, "MB": peak, "last step, ms": last, "resumed and answered, s": resumed}


async def subagents(on: Stage, size: int) -> dict[str, float]:
    (on.project / "a.txt").write_text("text\n")
    everyone, first = asyncio.Barrier(size), _script([[_spawn(n) for n in range(size)]])

    async def choose(body: bytes):
        if b'"spawn_agent"' in body:
            return await first(body)
        if b'"tool_call_id"' in body:
            return "Found it in a.txt:1."
        await everyone.wait()  # so that they really are all at work at once
        return call("read_file", path="a.txt")

    counter = Counter(on)
    async with counter.serving(choose):
        seconds, peak = await counter.run()
    if len(counter.sizes) != 2 * size + 2:
        raise SystemExit("Not every subagent finished.")
    return {"s": seconds, "MB": peak}


def _spawn(number: int) -> Call:
    return call("spawn_agent", goal=f"Look {number}.", agent="explore", wait=True)


async def wakes(on: Stage, size: int) -> dict[str, float]:
    counter = Counter(on)
    async with counter.serving(_script([call("schedule_next_turn", wake_in_sec=0)] * size)):
        _, peak = await counter.run("--scheduler", "sleep")
    last = 1000 * median(counter.gaps[-20:])
    return {"MB": peak, "last wake, ms": last, "last request, KB": counter.sizes[-1] / 1000}


async def large_file(on: Stage, size: int) -> dict[str, float]:
    with (on.project / "large.txt").open("w") as file:
        file.writelines(["x" * 99 + "\n"] * 10_000 * size)
        file.write("the last line\n")
    steps = {
        "read its end": call("read_file", path="large.txt", offset=-5),
        "grep": call("grep", pattern="last line"),
        "edit": call("edit_file", path="large.txt", old="the last line", new="edited"),
    }
    counter = Counter(on)
    async with counter.serving(_script(steps.values())):
        _, peak = await counter.run()
    if not (on.project / "large.txt").read_bytes().endswith(b"edited\n"):
        raise SystemExit("The edit was not made.")
    return {f"{name}, s": gap for name, gap in zip(steps, counter.gaps[1:], strict=True)} | {
        "MB": peak
    }


async def output(on: Stage, size: int) -> dict[str, float]:
    counter = Counter(on)
    async with counter.serving(_script([call("bash", command=f"yes | head -c {size}000000")])):
        _, peak = await counter.run()
    return {"s": counter.gaps[1], "MB": peak}


JOBS = (
    (turns, "{:,} turns", 100),
    (subagents, "{:,} subagents at once", 100),
    (wakes, "{:,} wakes", 100),
    (large_file, "a {} MB file", 10),
    (output, "{} MB of output", 20),
)


async def measure() -> dict[str, float]:
    figures = {}
    for job, name, usual in JOBS:
        for size in (usual, 10 * usual):
            async with stage("direct") as on:
                found = await job(on, size)
            figures |= {f"{name.format(size)}: {what}": value for what, value in found.items()}
    return figures
