"""What a run's worktree holds, and closing it."""

from __future__ import annotations

import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from agentcli.events import Diff, WorkState
from agentcli.workspace import worktree
from agentcli.workspace.git import GitError, off_loop
from agentcli.workspace.objects import ABSENT, FileChange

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

    beside: dict[str, tuple[str, ...]] = {}

    def look() -> tuple[str, list[FileChange], str]:
        work = record.work
        if is_open and copy.top.exists():  # a file that it wrote counts, even an ignored one
            ours = [file for file in written if file.is_relative_to(copy.top) and file.is_file()]
            work = copy.take(large_files=True, also=ours)
            refs = [ref for ref in worktree.side_work(copy) if ref not in record.given]
            beside["refs"] = tuple(ref.split()[1].removeprefix("refs/") for ref in refs)
            beside["ignored"] = tuple(name for name in copy.ignored() if name not in record.given)
        # An ignored file that was brought along is in no snapshot until a tool edits it.
        changes = [
            replace(change, before=change.before or record.originals.get(change.name, ABSENT))
            for change in copy.changes(record.base, work)
        ]
        return work, changes, copy.objects.diff(changes) if changes else ""

    record.work, changes, patch = await off_loop(look)
    hunks = [part.partition("\n@@")[2] for part in patch.split("\ndiff --git ")]
    added, removed = (sum(hunk.count(f"\n{sign}") for hunk in hunks) for sign in "+-")
    names = tuple(change.name for change in changes)
    record.worktree = replace(record.worktree, files=names, added=added, removed=removed, **beside)
    return changes, patch


@asynccontextmanager
async def leaving_nothing(run: Run) -> AsyncIterator[None]:
    """In a worktree, remove the files that a check builds, which would pass for the run's work."""
    home, earlier = run.home, None
    if home and not run.jobs.running:  # what a job writes meanwhile could not be told apart
        with suppress(GitError, OSError):
            earlier = {change.path for change in (await measure(home))[0]}
    yield
    if home and earlier is not None:
        await run.recorder.settled()
        own = run.record.trail.changed
        with suppress(GitError, OSError):
            for change in (await measure(home))[0]:
                file = run.recorder.top / os.fsdecode(change.path)
                if change.before == ABSENT and change.path not in earlier and str(file) in own:
                    file.unlink()
                    own.remove(str(file))
                    run.recorder.account_for([replace(change, after=ABSENT)])


async def leave(run: Run) -> None:
    """A worktree that holds no work is removed."""
    if run.record.worktree and run.record.worktree.state is WorkState.OPEN:
        changes, _ = await measure(run)
        kept = run.record.worktree
        if not (changes or kept.refs or kept.ignored or unapplied_below(run)):
            await close(run, WorkState.EMPTY)


async def diff(run: Run) -> Diff:
    changes, patch = await measure(run)
    return Diff(patch, tuple(change.name for change in changes))


def unapplied_below(run: Run) -> list[str]:
    inner = ((below.id, below.record.worktree) for below in run.descendants())
    return [name for name, tree in inner if tree and tree.unapplied]


async def close(run: Run, state: WorkState) -> None:
    if run.record.worktree:
        run.record.worktree = replace(run.record.worktree, state=state)
        run.save()
        run.publish()
        await run.tree.journal.commit()
        if not (state is WorkState.APPLIED and run.record.worktree.refs):
            await off_loop(lambda: worktree.retire(run.recorder.snapshots))
