"""A run's task: starting it, stopping it, and telling its parent how it ended."""

from __future__ import annotations

import asyncio
import logging
import time
from collections.abc import Iterable
from typing import TYPE_CHECKING

from agentcli.errors import AgentError, StoreError
from agentcli.events import MessageQueued, NoticeKind, RunKind, Status, StreamDropped
from agentcli.messages import Message, Role
from agentcli.runtime import hooks
from agentcli.runtime.inbox import Letter
from agentcli.runtime.record import Ending
from agentcli.runtime.reporting import receipts, reports
from agentcli.text import duration, one_line

if TYPE_CHECKING:
    from agentcli.runtime.run import Run

log = logging.getLogger(__name__)


def start(run: Run) -> None:
    """Make sure that the run has a task. A finished one carries on from its history."""
    if not run.tree.open:
        return
    if run.task:
        run.start_again |= run.ending is not None
        return
    run.ending, run.start_again, run.record.ended_at = None, False, None
    if parent := run.parent:
        if run.status is Status.INTERRUPTED:
            parent.inbox.withdraw(run.id)
        parent.live_children.add(run)
        run.tree.budget.parents.add(parent)
    run.inbox.at_start = set(run.inbox.letters)
    run.task = asyncio.create_task(_supervise(run), name=f"run {run.id}")
    if not run.status.live:
        run.record.status, run.record.activity = Status.QUEUED, ""
    run.save()
    run.publish()
    if parent and parent.plan.kind is RunKind.TEAM and not parent.task:
        start(parent)


def send(run: Run, letter: Letter) -> None:
    """Steer a live run, or continue a finished one. A team hands the words to its members."""
    if run.plan.kind is RunKind.TEAM:
        unfinished = [member for member in run.children if member.status is not Status.COMPLETED]
        live = [member for member in unfinished if member.task]
        for member in live or unfinished or run.children[-1 if run.plan.sequential else 0 :]:
            send(member, letter)
    else:
        if run.task and not run.record.resting and letter.role is Role.USER:
            run.emit(MessageQueued(run.id, letter.text))
        run.inbox.post(letter)
    start(run)


def top_up(run: Run, dollars: float) -> None:
    """Raise a subagent's cap, and with it those that would otherwise stop it again at once."""
    if not dollars:
        return
    capped = [below for below in run.descendants() if below.status is Status.BUDGET_EXCEEDED]
    for other in (*run.lineage[:-1], *(capped if run.plan.members else ())):
        share = dollars / other.plan.max_cost
        other.amend(
            max_cost=other.plan.max_cost + dollars,
            max_tokens=int(other.plan.max_tokens * (1 + share)),
        )


def deliver(run: Run, letter: Letter) -> None:
    """Post a child's words, and wake the run if it is idle."""
    run.inbox.post(letter)
    if letter.quiet:
        return
    idle = (run.ending.status if run.ending else run.status) is Status.COMPLETED
    # A stop starts no work.
    stopped = letter.final and run.tree.runs[letter.sender].status is Status.CANCELLED
    if idle and not stopped if run.parent else not run.tree.muted:
        start(run)


def stop(run: Run, ending: Ending) -> None:
    """Stop this run alone. When a subagent ends it stops its descendants itself."""
    run.start_again = False
    if run.task and run.ending is None:
        run.ending = ending
        if run.cancellable:
            run.task.cancel()


def stop_branch(run: Run, why: str) -> None:
    """All at once, so that no descendant makes another call or wakes a parent meanwhile."""
    stop(run, Ending(Status.CANCELLED, why))
    for below in run.descendants():
        stop(below, Ending(Status.CANCELLED, f"{run.id} was stopped." if run.parent else why))


async def ended(runs: Iterable[Run]) -> None:
    if tasks := [run.task for run in runs if run.task]:
        await asyncio.wait(tasks)


def conclude(run: Run, ending: Ending, shown: str | None = None) -> None:
    """Store the final status and post the result, in one transaction."""
    record = run.record
    record.status, record.activity, record.ended_at = ending.status, ending.why, time.time()
    record.limit = ending.limit
    record.wake, record.resting, record.reported_at = None, False, run.history.length
    run.tree.budget.parents.discard(run)
    run.save()
    run.publish()
    if parent := run.parent:
        parent.live_children.discard(run)
        run.history.unload()
        if run.plan.kind is RunKind.WRAPPER:  # the call that waits for it reads its record
            return
        deliver(parent, reports.result_letter(run, record.result if shown is None else shown))
        capped = ending.status is Status.BUDGET_EXCEEDED
        if capped or not parent.plan.members:
            text = one_line(ending.why or record.result, 300)
            severity = "info" if ending.status is Status.COMPLETED else "warning"
            run.tree.desk.post(NoticeKind.CAP if capped else NoticeKind.RESULT, run, text, severity)


async def _supervise(run: Run) -> None:
    run.ending = ending = await _work(run)
    run.pace.halt()
    run.publish()
    tree, shown = run.tree, None
    if not run.parent and ending.status is not Status.COMPLETED and not run.start_again:
        tree.muted = True
    # A sleeper, and a parent that only waits for one, are taken up again on resume.
    kept = not tree.open and ending.status is Status.INTERRUPTED and run.record.between_turns
    try:
        _keep_partial(run)
        if run.parent or not (tree.interactive or ending.status is Status.COMPLETED):
            # An interruption has stopped all that were at work. Sleepers sleep on.
            interrupted = ending.status is Status.INTERRUPTED
            below = [other for other in run.descendants() if other.ending or not interrupted]
            for other in below:
                stop(other, Ending(Status.CANCELLED, f"{run.id} ended first."))
            await ended(below)
        if ending.status not in (Status.COMPLETED, Status.CANCELLED, Status.INTERRUPTED):
            await hooks.run_end(run, ending.status)
        if not run.lasting:
            await run.jobs.close("It was still running when its run ended, and was stopped")
            await run.workspace.close()
        news = ending.answered or run.plan.members or reports.said_lately(run)
        shown = await receipts.make_receipt(run)
        shown = shown if news else ""  # its last result is kept, and has been delivered
    except Exception:
        log.exception("Could not wind up %s", run.id)
    run.task = None
    if kept:
        run.save()
    else:
        conclude(run, ending, shown)
    if run.start_again:
        start(run)
    run.signal_rest()


async def _work(run: Run) -> Ending:
    if run.ending:  # stopped before its task began
        return run.ending
    limit = duration(run.plan.max_seconds or 0)
    timeout = Ending(Status.TIMEOUT, f"It reached its time limit of {limit}.")
    run.pace.on_timeout = lambda: stop(run, timeout)
    run.cancellable = True
    try:
        run.pace.renew()
        await run.tree.work(run)
        return run.ending or Ending(Status.COMPLETED)
    except asyncio.CancelledError:
        if task := asyncio.current_task():
            task.uncancel()
        return run.ending or Ending(Status.INTERRUPTED, "agentcli was shut down.")
    except Ending as ending:
        return ending.with_traceback(None)
    except StoreError as error:  # no run can go on, and all can once there is room
        unsaved = Ending(Status.INTERRUPTED, str(error))
        for other in run.tree.runs.values():
            if other is not run and not other.dormant:
                stop(other, unsaved)
        return unsaved
    except AgentError as error:
        return Ending(Status.FAILED, run.tree.clean(str(error)))
    except Exception as error:
        log.exception("Run %s failed", run.id)
        name = type(error).__name__
        return Ending(Status.FAILED, f"agentcli hit a fault of its own ({name}); see its log.")
    finally:
        run.cancellable = False


def _keep_partial(run: Run) -> None:
    """Text that had streamed was paid for. Calls that had not returned get their result."""
    run.held.later.clear()
    if run.ending and run.ending.status is not Status.INTERRUPTED:
        run.record.held, run.record.report = (), ""
    run.history.close_calls()
    text = "".join(run.streamed)
    run.streamed.clear()
    if text.strip():
        run.record.result = text
        run.history.add(Message(Role.ASSISTANT, text))
    elif run.ending and run.ending.status is not Status.COMPLETED:
        run.emit(StreamDropped(run.id))
    whole = run.record.answered or run.record.resting
    if run.parent and run.ending and not run.ending.answered and not whole:
        run.record.result = reports.said_lately(run) or run.record.result
