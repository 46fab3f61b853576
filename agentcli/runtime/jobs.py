"""How background jobs bear on their run: when they wake it, and when it waits for them."""

from __future__ import annotations

import time
from typing import TYPE_CHECKING

from agentcli.messages import Role
from agentcli.runtime import lifecycle
from agentcli.runtime.inbox import Letter

if TYPE_CHECKING:
    from agentcli.runtime.run import Run
    from agentcli.tools.jobs import Job
    from agentcli.tools.tool import Result

GRACE_SECONDS = 5  # a server never ends, so a run that has answered waits only for young jobs


def announce(run: Run, job: Job, result: Result) -> None:
    """A job that was stopped is no reason to take a step, but its output is kept all the same."""
    text = f"[agentcli] {job.name} has ended.\n<output>\n{result.text}\n</output>"
    letter = Letter(
        role=Role.NOTE,
        text=run.tree.clean(text),
        summary=run.tree.clean(f"{job.name}: {result.summary}"),
        quiet=bool(job.stopped),
    )
    if run.lasting and not letter.quiet:
        lifecycle.deliver(run, letter)
    else:
        run.inbox.post(letter)


async def linger(run: Run) -> None:
    """Before a run ends, give what it has only just started the chance to wake it."""
    if run.inbox or run.lasting or not run.jobs.running:
        return
    left = max(job.started for job in run.jobs.running) + GRACE_SECONDS - time.monotonic()
    if left > 0:
        async with run.pace.waiting("waiting for a job"):
            await run.changed.until(lambda: run.inbox, left)
