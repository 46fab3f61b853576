"""A run's worktree: making it, and applying or discarding its work."""

from __future__ import annotations

import asyncio
import os
from typing import TYPE_CHECKING

from agentcli.errors import ToolError
from agentcli.events import WorkState, Worktree
from agentcli.runtime.call import Call
from agentcli.runtime.changes.undo import conflicts
from agentcli.runtime.changes.worktree_state import close, measure
from agentcli.runtime.commands import OwnCommand
from agentcli.runtime.permission import pass_edits
from agentcli.text import count, listing
from agentcli.workspace import merging, worktree
from agentcli.workspace.git import GitError, off_loop
from agentcli.workspace.objects import FileChange

if TYPE_CHECKING:
    from agentcli.runtime.run import Run


async def enter(run: Run) -> None:
    """Make the worktree that the run works in, if it has one that is not there yet."""
    if not (home := run.home) or _is_there(home):
        return
    async with run.pace.waiting("waiting for its worktree"), home.recorder.merging:
        if not _is_there(home):
            await _make(home, run)


def _is_there(home: Run) -> bool:
    kept = home.record.worktree
    if not kept or kept.state is not WorkState.OPEN:
        return False
    if kept.files and not home.recorder.top.exists():
        raise ToolError(f"The worktree of {home.id} is gone. Apply or discard its changes first.")
    return home.recorder.top.exists()


async def _make(home: Run, worker: Run) -> None:
    """From its parent's folder as it is now."""
    assert home.parent
    record, settings = home.record, home.tree.config.worktree
    source, copy = home.parent.recorder.snapshots, home.recorder.snapshots

    start = home.parent.folder

    def create() -> str:
        source.require_watched(start)
        worktree.create(source, copy, tree := source.take(large_files=True), settings.include)
        home.folder.mkdir(parents=True, exist_ok=True)
        return tree

    try:
        base = await off_loop(create)
    except (GitError, OSError) as error:
        raise ToolError(f"Could not make a worktree: {error}") from None
    if settings.setup and (result := await OwnCommand(worker).execute(settings.setup)).failed:
        raise ToolError(f"worktree.setup failed in the worktree.\n{result.text[-1500:]}")
    ignored: list[str] = []
    if settings.setup or settings.include:  # what they added is no part of the run's work
        base, ignored = await off_loop(lambda: (copy.take(large_files=True), copy.ignored()))
    record.base = record.work = base
    record.given = (*await off_loop(lambda: worktree.side_work(copy)), *ignored)
    record.originals = {}
    record.worktree = Worktree(str(copy.top))
    for member in home.sharing_folder():
        member.record.trail.changed.clear()
    home.save()
    await home.tree.journal.commit()


async def apply(run: Run, call: Call | None = None) -> tuple[str, str]:
    """Three-way and all or nothing. Without the parent's `call`, it is the person who asks."""
    target = receiver(run).recorder
    async with _taking_turns(run):
        changes, patch = await measure(run)
        if not changes:
            raise ToolError(f"{run.id} changed no file, so there is nothing to apply.")
        if call:
            await pass_edits(call, [target.top / change.name for change in changes], patch)
        await target.settled()
        async with target.merging:
            merge = await off_loop(lambda: merging.merge(target.top, target.objects, changes))
            if merge.conflicts:
                for path in merge.conflicts:  # their text quotes the file
                    if call and not call.may_read(target.top / os.fsdecode(path)):
                        merge.conflicts[path] = "It has been changed since."
                raise ToolError(f"Nothing was applied, and its work is kept. {conflicts(merge)}")
            done: list[FileChange] = []
            try:
                await off_loop(
                    lambda: merging.write(target.top, target.objects, merge.writes, done)
                )
            finally:
                target.applied(run, done, by=call.run if call else None)
        await close(run, WorkState.APPLIED)
    if not merge.writes:
        return f"The changes of {run.id} are there already.", ""
    said = f"Applied the changes of {run.id}: {listing([change.name for change in changes])}."
    if (left := run.record.worktree) and left.refs:
        said += f" Its worktree stays in {left.path}, for {listing(left.refs)}."
    return said, patch


def receiver(run: Run) -> Run:
    """The nearest run above it whose folder is still there."""
    for above in run.lineage[1:]:
        kept = above.home and above.home.record.worktree
        if not kept or kept.state is WorkState.OPEN:
            return above
    return run


async def discard(run: Run) -> str:
    """Its diff stays in the snapshots, so it can still be shown or applied."""
    async with _taking_turns(run):
        changes, _ = await measure(run)
        if run.record.worktree and run.record.worktree.state is WorkState.APPLIED:
            raise ToolError(f"The changes of {run.id} have been applied. Undo them instead.")
        await close(run, WorkState.DISCARDED)
    return f"Discarded the changes of {run.id} to {count(len(changes), 'file')}."


def _taking_turns(run: Run) -> asyncio.Lock:
    if not run.plan.isolated:
        raise ToolError(f"{run.id} has no worktree of its own: it worked in a shared folder.")
    if any(member.task for member in run.sharing_folder()):
        raise ToolError(f"{run.id} is still at work. Wait for its result, or stop it.")
    return run.recorder.merging
