"""Rebuilding a session's tree from its rows. No tool call is run again."""

import itertools
from contextlib import suppress

from agentcli.errors import UsageError
from agentcli.events import Status
from agentcli.runtime import lifecycle, reports, worktree_state
from agentcli.runtime.changes import ChangeSet
from agentcli.runtime.inbox import Letter
from agentcli.runtime.record import CUT_SHORT, Ending, Record
from agentcli.runtime.run import Run
from agentcli.runtime.tree import Tree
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
    for run in reversed(tree.runs.values()):
        if run.status.live and not _only_slept(run):
            await run.history.load()  # closes the calls that never returned
            said = reports.said_lately(run) if run.parent else ""
            run.record.result = said or run.record.result
            with suppress(GitError, OSError):
                await worktree_state.measure(run)
            reports.refresh(run)
            idle = not run.parent and run.record.resting
            ending = Ending(Status.INTERRUPTED, CUT_SHORT)
            lifecycle.conclude(
                run,
                Ending(Status.COMPLETED) if idle else ending,
                None if run.plan.members else said,
            )


def _only_slept(run: Run) -> bool:
    record = run.record
    if not record.resting:
        return False
    if record.wake or record.conversing:
        return True
    # A letter would set it to work, and after a crash that waits for the user's word.
    unread = run.inbox and not run.plan.members
    cut_short = any(child.status is Status.INTERRUPTED for child in run.children)
    waits = any(child.status.live for child in run.children)
    return waits and not unread and not (run.plan.members and cut_short)
