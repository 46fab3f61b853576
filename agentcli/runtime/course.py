"""A run from its start to its end: turns and rests, then `verify` and the hooks."""

import re

from agentcli.events import RunKind, Status
from agentcli.messages import Role
from agentcli.runtime import hooks, loop
from agentcli.runtime.changes import isolation
from agentcli.runtime.delegation.team import run_team
from agentcli.runtime.inbox import Letter
from agentcli.runtime.record import Ending
from agentcli.runtime.reporting import receipts
from agentcli.runtime.reporting.verify import verified
from agentcli.runtime.rest import gather, rest
from agentcli.runtime.run import Run

_GAVE_UP = re.compile(r"^[ \t*#>]*TASK_FAILED\b|\bTASK_FAILED[\s*.]*\Z", re.MULTILINE)


async def work(run: Run) -> None:
    """Returns when the run has completed. Any other end is an exception."""
    if not run.record.resting:
        run.record.verified = None
    await isolation.enter(run)
    body = run_team if run.plan.kind is RunKind.TEAM else _converse
    sent_back = 0
    while True:
        answered = await body(run)
        if not await verified(run):
            continue
        if answered and (objection := await hooks.run_end(run, Status.COMPLETED, sent_back)):
            sent_back += 1
            run.inbox.post(Letter(role=Role.NOTE, text=objection))
        elif not run.inbox.has_message:  # one may have come while it was checked
            return


async def _converse(run: Run) -> bool:
    """False if it had no turn to take, as when the chat is only compacted."""
    await run.history.load()
    unfinished = await loop.make_held_calls(run)
    if run.inbox and not run.record.resting:
        if not run.parent:
            run.record.result = ""
        await gather(run)
    answered = run.record.answered and run.focus is None  # before it was cut short
    while unfinished or await rest(run):
        with run.recorder.turn_of(run):
            await loop.turn(run)
        unfinished, answered = False, True
    run.record.report = ""
    if run.parent and _GAVE_UP.search(receipts.CODE_BLOCK.sub("", run.record.result)):
        raise Ending(Status.FAILED, "It reported that it could not do the task.", answered=True)
    return answered
