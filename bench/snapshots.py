"""What snapshots, a worktree and an undo cost in a repository of 50,000 files."""

import os
import subprocess
import time
from unittest.mock import patch

from agentcli.config.options import Options
from agentcli.runtime.changes.recorder import Recorder
from agentcli.runtime.session import Session
from bench.search import tree
from bench.stage import stage
from tests.endpoint import Call, call

THINKING = 0.3  # seconds for each reply, far less than a real model takes


async def measure() -> dict[str, float]:
    root = tree()
    subprocess.run(["git", "init", "--quiet"], cwd=root, check=True)
    async with stage("direct") as on:
        with patch.dict(os.environ, on.env):
            session = await Session.open(Options(folder=root, yes=True), interactive=False)

            async def turn(step: Call) -> float:
                started = time.perf_counter()
                on.endpoint.script("Go.", step, on.slowly("Done.", THINKING))
                session.send("Go.")
                await session.settled()
                return time.perf_counter() - started - THINKING

            def touch() -> Call:
                return call("bash", command=f"echo {time.time()} > made.txt")

            figures = {"the first snapshot of a project, s": await turn(touch())}
            await turn(touch())
            with_snapshots = await turn(touch())
            figures["undo of that turn, ms"] = 1000 * await _timed(session.work.undo())
            with patch.object(Recorder, "_look", _nothing):
                without = await turn(touch())
            figures["added to a turn with a command, ms"] = 1000 * (with_snapshots - without)
            writing = call("write_file", path=f"new_{time.time()}.txt", content="new")
            figures["a whole turn with an edit, ms"] = 1000 * await turn(writing)

            started = time.perf_counter()
            on.endpoint.script("Work.", call("bash", command="echo x >> made.txt"), "Done.")
            on.endpoint.script("Go.", "Seen.")
            run = session.spawn("Work.", worktree=True)
            await on.endpoint.until("Work.")
            figures["making a worktree, s"] = time.perf_counter() - started
            await session.settled()
            figures["applying and removing it, s"] = await _timed(session.work.apply(run))
            await session.close()
    return figures


async def _timed(work) -> float:
    started = time.perf_counter()
    await work
    return time.perf_counter() - started


async def _nothing(*_: object) -> None:
    pass
