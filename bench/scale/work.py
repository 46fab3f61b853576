"""Jobs of one prompt, timed from the first request to the last."""

import asyncio

from bench.scale.fronts import Front
from bench.scale.job import Figures, Job
from bench.scale.model import Choose, Step, require, script
from tests.endpoint import call


async def _play(front: Front, choose: Choose, expected: str) -> Figures:
    model = front.model
    model.choose = choose
    await front.start()
    await model.done.wait()
    require(expected.encode() in model.request, f"The last request lacks {expected!r}.")
    return {"s": model.last_at - model.first_at}


async def turns(front: Front, size: int) -> Figures:
    (front.on.project / "a.txt").write_text("a line of text\n" * 5000)
    reads = (call("read_file", path="a.txt", offset=n + 1, limit=10) for n in range(size))
    return await _play(front, script(reads), f"Lines {size}-")


async def subagents(front: Front, size: int) -> Figures:
    (front.on.project / "a.txt").write_text("text\n")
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

    return await _play(front, choose, f"subagent a{size} ")


async def wakes(front: Front, size: int) -> Figures:
    parent = script([call("spawn_agent", goal="Watch.", agent="explore", wait=True)])

    async def choose(body: bytes) -> Step:
        if b'"spawn_agent"' in body:
            return await parent(body)
        last = f"[Wake {size},".encode() in body
        return "The last wake." if last else call("schedule_next_turn", wake_in_sec=0)

    return await _play(front, choose, "The last wake.")


async def large_file(front: Front, size: int) -> Figures:
    (front.on.project / "large.txt").write_text(
        ("x" * 99 + "\n") * 10_000 * size + "the last line\n"
    )
    steps = [
        call("read_file", path="large.txt", offset=-5),
        call("grep", pattern="last line"),
        call("edit_file", path="large.txt", old="the last line", new="edited"),
    ]
    return await _play(front, script(steps), "Edited large.txt")


async def output(front: Front, size: int) -> Figures:
    return await _play(
        front,
        script([call("bash", command=f"yes | head -c {size}000000")]),
        f"{size},000,000 bytes",
    )


JOBS = (
    Job(turns, "{} turns", 100),
    Job(subagents, "{} subagents at once", 100),
    Job(wakes, "{} wakes of a monitor", 100),
    Job(large_file, "Read, grep and edit a file of {} MB", 10),
    Job(output, "{} MB of command output", 20),
)
