"""What a run's worktree holds, and closing it."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from agentcli.events import Diff, WorkState
from agentcli.workspace import worktree
from agentcli.workspace.git import off_loop
from agentcli.workspace.objects import FileChange

if TYPE_CHECKING:
    from agentcli.runtime.run import Run


async def measure(run: Run) -> tuple[list[FileChange], str]:
    """Its changes and their diff. This brings its record up to date too."""
    record, copy = run.record, run.recorder.snapshots
    if not record.worktree:
        return [], ""
    trails = [member.record.trail for member in run.sharing_folder()]
    written = [Path(path) for trail in trails for path in trail.changed]
    is_open = record.worktree.state is WorkState.OPEN

    def look() -> tuple[str, list[FileChange], str]:
        work = record.work
        if is_open and copy.top.exists():  # a file that it wrote counts, even an ignored one
            ours = [file for file in written if file.is_relative_to(copy.top) and file.is_file()]
            work = copy.take(large_files=True, also=ours)
        changes = copy.changes(record.base, work)
        return work, changes, copy.objects.diff(changes) if changes else ""

    record.work, changes, patch = await off_loop(look)
    hunks = [part.partition("\n@@")[2] for part in patch.split("\ndiff --git ")]
    added, removed = (sum(hunk.count(f"\n{sign}") for hunk in hunks) for sign in "+-")
    names = tuple(change.name for change in changes)
    record.worktree = replace(record.worktree, files=names, added=added, removed=removed)
    return changes, patch


async def leave(run: Run) -> None:
    """A worktree that holds no work is removed."""
    if run.record.worktree and run.record.worktree.state is WorkState.OPEN:
        changes, _ = await measure(run)
        if not changes and not _holds_others_work(run):
            await close(run, WorkState.EMPTY)


async def diff(run: Run) -> Diff:
    changes, patch = await measure(run)
    return Diff(patch, tuple(change.name for change in changes))


def _holds_others_work(run: Run) -> bool:
    """A worktree inside this one's can only be applied to it."""
    inner = (below.record.worktree for below in run.descendants())
    return any(tree and tree.files and tree.state is WorkState.OPEN for tree in inner)


async def close(run: Run, state: WorkState) -> None:
    if run.record.worktree:
        run.record.worktree = replace(run.record.worktree, state=state)
        run.save()
        run.publish()
        await run.tree.journal.commit()
        await off_loop(lambda: worktree.remove(run.recorder.snapshots))
