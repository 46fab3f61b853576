"""Who changed which file, in the project or in one worktree.

An edit by a tool is known exactly. What a command changed is the difference between the snapshots
round it, and is pinned on a run only if no other run had a command going meanwhile.

A background job counts as a command while its run takes a turn. Between turns the person is more
likely to be the one who changes files, so that time counts only if the job soon ends in it.
"""

from __future__ import annotations

import asyncio
import math
import os
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from agentcli.config.home import data_dir, label, project_root
from agentcli.events import Announced
from agentcli.runtime.changes.unsettled import Note, Unsettled
from agentcli.workspace.git import GitError, is_repository, off_loop
from agentcli.workspace.objects import ABSENT, FileChange, Objects, mode_of
from agentcli.workspace.snapshots import Snapshots

if TYPE_CHECKING:
    from agentcli.runtime.run import Run
    from agentcli.tools.jobs import Job

CLOCK_TICK = 0.01  # seconds by which a file's times may lag behind the clock
SOON_SECONDS = 600


class Recorder:
    def __init__(self, snapshots: Snapshots, note: Note | None = None) -> None:
        """A worktree needs no `note`: its changes are measured against its start."""
        self.snapshots = snapshots
        self.objects = snapshots.objects
        self.top = snapshots.top
        self.blind = ""  # why the changes of commands are not recorded, if they are not
        self.merging = asyncio.Lock()  # held while an undo, or a worktree, is written here
        self._note = note
        self._tree = ""
        self._active: list[Run] = []  # one entry for each command under way
        self._jobs: list[Run] = []  # and one for each job that may change files
        self._in_turn: set[Run] = set()
        self._suspects: set[Run] = set()  # runs that had one since the last snapshot began
        self._edited: dict[bytes, str] = {}  # what tools have made of files since then
        self._begun = 0
        self._looked_at = 0.0
        self._looking = asyncio.Lock()
        self._pending: set[asyncio.Task[None]] = set()

    @classmethod
    def of_project(cls, folder: Path, session: str = "") -> Recorder:
        top = root if is_repository(root := project_root(folder)) else folder
        home = data_dir() / "snapshots" / label(top)
        snapshots = Snapshots(top, home / "project", Objects(home / "objects"))
        return cls(snapshots, Note(snapshots.state / f"unsettled-{session}"))

    def of_worktree(self, name: str) -> Recorder:
        top = data_dir().resolve() / "worktrees" / name / self.top.name
        return Recorder(Snapshots(top, self.objects.folder.parent / name, self.objects))

    def prepare(self, run: Run) -> None:
        """A project's first snapshot copies all of it, so take that while the model thinks."""
        if not self.snapshots.exists and not self._begun and is_repository(self.top):
            self._look_later(run)

    async def before_command(self, run: Run) -> None:
        # A snapshot that is under way, as after this reply's last command, is recent enough.
        await (self.settled() if self._pending else self._look(run, self._begun))
        self._active.append(run)
        self._suspects |= {run, *self._jobs}
        self._keep_note()

    def after_command(self, run: Run, job: Job | None = None) -> None:
        """The next model call need not wait for this snapshot. `job` is what it left running."""
        self._active.remove(run)
        if job:
            self._jobs.append(run)
            job.task.add_done_callback(lambda _: self._job_ended(run, job))
        self._look_later(run)

    @contextmanager
    def turn_of(self, run: Run) -> Iterator[None]:
        self._in_turn.add(run)
        if run in self._jobs:
            self._look_later(run)
        try:
            yield
        finally:
            self._in_turn.discard(run)
            if run in self._jobs:
                self._look_later(run)

    async def recover(self, root: Run) -> None:
        """Record what commands had changed when the session's last process was killed."""
        if self._note and (found := self._note.left_behind()):
            state, until = found
            self._tree, self._looked_at, self._edited = state.tree, state.taken_at, state.edited
            self._suspects = {run for run in root.tree.runs.values() if run.id in state.suspects}
            await self._look(root, self._begun, until)

    async def settled(self) -> None:
        if self._pending:
            await asyncio.wait(self._pending)

    async def edited(self, run: Run, file: Path, before: bytes | None, after: bytes) -> None:
        def keep() -> FileChange:
            mode, path = mode_of(file), os.fsencode(os.path.relpath(file, self.top))
            old = ABSENT if before is None else self.objects.keep(mode, before)
            return FileChange(path, old, self.objects.keep(mode, after))

        kept: list[FileChange] = []
        try:
            await off_loop(lambda: kept.append(keep()))
        except OSError as error:
            text = f"The edit to {file} was made, but cannot be undone: {error}"
            run.tree.emit(Announced(text, problem=True, topic="snapshots"))
        finally:
            if kept and run.home:
                run.home.record.originals.setdefault(kept[0].name, kept[0].before)
            self.account_for(kept)
            self._record([run], kept)

    def applied(self, run: Run, changes: Sequence[FileChange], by: Run | None) -> None:
        """The work of a run's worktree has come in, at its parent's word or else the person's."""
        self.account_for(changes)
        if by:
            self._list(by, changes)
        if changes and self is run.tree.recorder:
            run.tree.changes.add([run], changes, {by.record.turn if by else -1})

    def account_for(self, changes: Sequence[FileChange]) -> None:
        """These were made by agentcli itself, so no command is to be blamed for them."""
        self._edited |= {change.path: change.after for change in changes}
        self._keep_note()

    def _job_ended(self, run: Run, job: Job) -> None:
        self._jobs.remove(run)
        is_server = job.stopped and run.lasting
        if not is_server and time.time() - self._looked_at < SOON_SECONDS:
            self._suspects.add(run)
        if run in self._suspects:
            self._look_later(run)

    def _keep_note(self) -> None:
        if self._note and self._suspects and not self.blind:
            suspects = [run.id for run in self._suspects]
            self._note.write(Unsettled(self._tree, self._looked_at, suspects, self._edited))
        elif self._note:
            self._note.remove()

    def _look_later(self, run: Run) -> None:
        task = asyncio.create_task(self._look(run, self._begun))
        self._pending.add(task)
        task.add_done_callback(self._pending.discard)

    async def _look(self, run: Run, asked_at: int, until: float = math.inf) -> None:
        async with self._looking:
            if self.blind or self._begun > asked_at:  # one has begun since it was asked for
                return
            self._begun += 1
            suspects = self._suspects
            self._suspects = {*self._active, *self._in_turn.intersection(self._jobs)}
            edited = dict(self._edited)
            since, self._looked_at = self._looked_at, time.time()

            def look() -> tuple[str, list[FileChange]]:
                if not self._tree:
                    self.snapshots.require_watched(run.folder)
                tree = self.snapshots.take()
                changes = self.snapshots.changes(self._tree, tree) if suspects else []
                return tree, self._made_between(changes, since, until)

            try:
                self._tree, changes = await off_loop(look)
            except (GitError, OSError) as error:
                self.blind = f"What commands change is not recorded and cannot be undone: {error}."
                run.tree.emit(Announced(self.blind, problem=True, topic="snapshots"))
                changes = []
            except asyncio.CancelledError:
                self._suspects |= suspects
                raise
            known = self._edited
            self._edited = {path: now for path, now in known.items() if edited.get(path) != now}
            rest = (FileChange(c.path, known.get(c.path, c.before), c.after) for c in changes)
            self._record(list(suspects), [c for c in rest if c.before != c.after], by_command=True)
            self._keep_note()

    def _made_between(
        self, changes: list[FileChange], since: float, until: float
    ) -> list[FileChange]:
        """A file that only ceased to be ignored is not new, and undo must not delete it."""
        moved = {change.before for change in changes if change.after == ABSENT}

        def in_time(change: FileChange) -> bool:
            is_new = change.before == ABSENT and change.after not in moved
            with suppress(OSError):
                changed_at = (self.top / os.fsdecode(change.path)).lstat().st_ctime
                return changed_at <= until and (not is_new or changed_at >= since - CLOCK_TICK)
            return True

        return list(filter(in_time, changes))

    def _record(
        self, runs: Sequence[Run], changes: Sequence[FileChange], *, by_command: bool = False
    ) -> None:
        if not changes:
            return
        for run in runs:
            self._list(run, changes, pinned=len(runs) == 1)
        if self is runs[0].tree.recorder:
            runs[0].tree.changes.add(runs, changes, {run.record.turn for run in runs}, by_command)

    def _list(self, run: Run, changes: Sequence[FileChange], *, pinned: bool = True) -> None:
        listed = run.record.trail.changed if pinned else run.record.trail.unpinned
        paths = (os.path.normpath(self.top / change.name) for change in changes)
        listed[:] = dict.fromkeys([*listed, *paths])
        run.save()
