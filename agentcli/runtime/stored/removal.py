"""Deleting sessions, with all that they keep outside the database."""

import shutil
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

from agentcli.config.command import own_command
from agentcli.errors import StoreError, UsageError
from agentcli.events import WorkState
from agentcli.runtime.changes.recorder import Recorder
from agentcli.runtime.record import Record
from agentcli.store import erasure, typed
from agentcli.store.database import Store
from agentcli.store.journal import Journal
from agentcli.store.rows import Rows
from agentcli.workspace import worktree
from agentcli.workspace.git import GitError
from agentcli.workspace.snapshots import Snapshots


async def delete(store: Store, prefixes: Sequence[str], *, discard_work: bool) -> list[str]:
    """All of them or, if one is refused, none. Returns their ids."""
    ids = list(dict.fromkeys([(await Rows.find(store, prefix)).id for prefix in prefixes]))
    with ExitStack() as held:
        doomed = []
        for session in ids:
            journal = await Journal.find(store, session)
            held.callback(journal.release)
            doomed.append((journal, await _worktrees(journal, discard_work=discard_work)))
        for journal, copies in doomed:
            for copy in copies:  # first, since only the rows lead to them
                worktree.remove(copy)
            said = await store.read("SELECT text FROM said WHERE session = ?", journal.id)
            typed.forget(journal.id, {text for (text,) in said})
            await erasure.erase(store, journal.id)
            journal.title = ""  # it is no longer stored, so its lock goes too
    await _drop_unused_snapshots(store, {journal.folder for journal, _ in doomed})
    with suppress(StoreError):
        if await erasure.scrub(store):
            return ids
    raise StoreError(
        f"Deleted {', '.join(ids)}, but traces of the text may be left in {store.path}, which "
        "is busy or has no room to be rewritten. The next delete clears them."
    )


async def _worktrees(rows: Rows, *, discard_work: bool) -> list[Snapshots]:
    project, copies = Recorder.of_project(rows.folder), []
    for record in await rows.runs(Record):
        if record.plan.isolated:
            copies.append(project.of_worktree(f"{rows.id}-{record.id}").snapshots)
            if not discard_work and _holds_work(record, copies[-1]):
                raise UsageError(
                    f"Nothing was deleted: {record.id} of session {rows.id} has unapplied work. "
                    f"`{own_command()} sessions diff {rows.id} {record.id}` shows it. "
                    "Apply it, discard it, or pass --discard-work."
                )
    return copies


def _holds_work(record: Record, copy: Snapshots) -> bool:
    """The record is behind after a crash, or when the person has edited the copy."""
    if not record.worktree or record.worktree.state is not WorkState.OPEN:
        return False
    if record.worktree.files or record.trail.changed:
        return True
    try:
        return Path(record.worktree.path).exists() and copy.take(large_files=True) != record.base
    except (GitError, OSError):
        return True


async def _drop_unused_snapshots(store: Store, folders: set[Path]) -> None:
    """A project's sessions share one store of file versions, which goes with the last of them."""

    def home(folder: Path) -> Path:
        return Recorder.of_project(folder).objects.folder.parent

    others = await store.read("SELECT DISTINCT folder FROM sessions")
    for unused in set(map(home, folders)) - {home(Path(folder)) for (folder,) in others}:
        shutil.rmtree(unused, ignore_errors=True)
