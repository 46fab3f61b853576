"""The log of changes to the project, from which diffs are drawn and undone."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from msgspec import Struct

from agentcli.workspace.objects import FileChange

if TYPE_CHECKING:
    from agentcli.runtime.run import Run
    from agentcli.store.journal import Journal


class ChangeSet(Struct, frozen=True, kw_only=True, omit_defaults=True):
    id: int
    files: tuple[FileChange, ...]
    runs: tuple[str, ...] = ()  # more than one where it could be any of theirs
    turns: tuple[int, ...] = ()  # where the prompts that led to it stand in the chat's history
    by_command: bool = False  # found by snapshots, so it may hold what the person saved meanwhile
    position: int = 0  # the length of that history when it was made

    # An undo, or the redo that takes one back, is a change like any other.
    reverts: tuple[tuple[int, bytes], ...] = ()  # the change sets and paths that it undid
    rewound_from: int | None = None
    redoes: int | None = None


class ChangeLog:
    def __init__(self, journal: Journal) -> None:
        self.sets: list[ChangeSet] = []
        self._journal = journal

    def add(
        self,
        runs: Sequence[Run],
        files: Sequence[FileChange],
        turns: set[int],
        by_command: bool = False,
    ) -> None:
        self.append(
            ChangeSet(
                id=len(self.sets),
                files=tuple(files),
                runs=tuple(sorted(run.id for run in runs)),
                turns=tuple(sorted(turns)),
                by_command=by_command,
                position=runs[0].tree.root.history.length,
            )
        )

    def append(self, entry: ChangeSet) -> None:
        self.sets.append(entry)
        self._journal.save_changes(entry.id, entry)

    def undos(self) -> list[ChangeSet]:
        """Those that have not been taken back."""
        redone = {entry.redoes for entry in self.sets}
        return [e for e in self.sets if not e.runs and e.redoes is None and e.id not in redone]

    def standing(self) -> list[tuple[ChangeSet, FileChange]]:
        """What runs changed that has not been undone, oldest first."""
        undone = {key for undo in self.undos() for key in undo.reverts}
        made = ((entry, file) for entry in self.sets if entry.runs for file in entry.files)
        return [(entry, file) for entry, file in made if (entry.id, file.path) not in undone]
