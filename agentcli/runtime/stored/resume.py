"""Rebuilding a session's tree from its rows, and going on from there. No tool call is run again."""

import itertools
from contextlib import suppress

from agentcli.errors import AgentError, UsageError
from agentcli.events import RunKind, Status
from agentcli.messages import Role
from agentcli.runtime import lifecycle, prompt, roster
from agentcli.runtime.changes import worktree_state
from agentcli.runtime.changes.change_log import ChangeSet
from agentcli.runtime.inbox import Letter
from agentcli.runtime.record import CUT_SHORT, Ending, Record
from agentcli.runtime.reporting import receipts, reports
from agentcli.runtime.run import Run
from agentcli.runtime.tree import Tree
from agentcli.tools.shell import bash
from agentcli.workspace.git import GitError


async def restore(tree: Tree) -> None:
    journal = tree.journal
    lengths = await journal.history_lengths()
    for record in await journal.runs(Record):
        run = Run(tree, record)
        run.history.length = lengths.get(run.id, 0)
        if anchor := record.anchor:
            with suppress(UsageError):  # its model may have left the config since
                run.context_used = anchor.input_tokens / run.models[0].context_tokens
    for entry in await journal.entries():
        tree.ledger.count(tree.runs[entry.run], entry)
    for letter in await journal.undelivered(Letter):
        tree.runs[letter.to].inbox.letters[letter.id] = letter
    tree.letter_ids = itertools.count(await journal.last_letter() + 1)
    tree.changes.sets = await journal.changes(ChangeSet)
    for notice in await journal.notices():
        tree.desk.keep(notice)


async def settle_leftovers(tree: Tree) -> None:
    """Runs that were at work become interrupted. Sleepers stay as they are, for `start`."""
    await tree.recorder.recover(tree.root)
    for run in reversed(tree.runs.values()):
        if run.status.live and not _only_slept(run):
            record, stored = run.record, run.history.length
            await run.history.load()  # closes the calls that never returned
            _mend_trail(run, stored)
            said = reports.said_lately(run) if run.parent else ""
            if not record.answered:
                record.result = said or record.result
            with suppress(GitError, OSError):
                await worktree_state.measure(run)
            receipts.refresh(run)
            idle = not run.parent and record.resting and not run.inbox
            lifecycle.conclude(
                run,
                Ending(Status.COMPLETED) if idle else Ending(Status.INTERRUPTED, CUT_SHORT),
                None if run.plan.members or record.answered else said,
            )


def go_on(top: Run) -> list[Run]:
    """Continue the interrupted runs of a branch, each from the point that it had reached."""
    runs = [run for run in (top, *top.descendants()) if _can_go_on(run)]
    for run in runs:
        # Only one that was in the middle of a turn needs telling; a finished one never is told.
        if not (run.plan.members or run.record.answered or run.record.held or run.inbox):
            run.inbox.post(Letter(role=Role.NOTE, text=prompt.text("continue")))
        lifecycle.start(run)
    desk, ids = top.tree.desk, {run.id for run in runs}
    for notice in list(desk.notices.values()):
        if notice.run in ids and notice.text == CUT_SHORT:
            desk.mark_read(notice.id)
    return runs


def _can_go_on(run: Run) -> bool:
    return run.status is Status.INTERRUPTED and run.plan.kind is not RunKind.WRAPPER


def _mend_trail(run: Run, stored: int) -> None:
    """Its trail was last saved before the crash, and its receipt must not deny what came after."""
    trail, history = run.record.trail, run.history
    calls = {call.id: call for message in history.context for call in message.calls}
    made = [calls[m.call_id].name for m in history.context if m.call_id in calls]
    counted = sum(name not in roster.BOOKKEEPING for name in made)
    trail.tool_calls = max(trail.tool_calls, counted)
    for result in history.since(stored):
        if calls[result.call_id].name == "bash":
            with suppress(AgentError):
                trail.ran(bash.parse(calls[result.call_id].arguments)["command"], None)


def _only_slept(run: Run) -> bool:
    record = run.record
    if not record.between_turns:
        return False
    if record.wake or record.conversing:
        return True
    # A letter would set it to work, and after a crash that waits for the user's word.
    unread = run.inbox and not run.plan.members
    waits = any(child.status.live for child in run.children)
    return waits and not unread and not any(map(_can_go_on, run.children))
