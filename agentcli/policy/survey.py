"""Turns the rules into a sandbox's walls, by finding the files that they are about."""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from agentcli.config.places import real
from agentcli.config.schema import ModeConfig
from agentcli.errors import ToolError
from agentcli.policy import places
from agentcli.policy.action import ALLOWED, Access, Scope
from agentcli.policy.rulebook import Rulebook
from agentcli.workspace.sandbox import repository
from agentcli.workspace.sandbox.walls import Walls

MAX_ENTRIES = 1_000_000
MAX_WALLS = 1000  # each is a mount
SETTLED_SECONDS = 2  # a folder's time stamp is too coarse to tell newer changes apart

_NOT_ENTERED = places.INSTALLED | {".git"}
_EDITING = ModeConfig(edits="run")


@dataclass
class _Listing:
    stamp: tuple[int, int] | None
    size: int = 0
    folders: list[str] = field(default_factory=list)
    marked: list[Path] = field(default_factory=list)  # entries that a wall may be about


class Survey:
    """Of one workspace. It lists a folder again only when that has changed."""

    def __init__(self, book: Rulebook, root: Path, copy: Path | None = None) -> None:
        self._book = book
        self._scope = Scope(root, copy=copy)
        self._copy = copy or root  # a worktree reaches above its root, as the project does
        # A home folder that is kept in git is no project to look through.
        self._project = root if Path.home().resolve().is_relative_to(book.project) else book.project
        self._listings: dict[str, _Listing] = {}
        self._lock = threading.Lock()

    def walls(self, writable: bool) -> Walls:
        book, root = self._book, self._scope.root
        gits = repository.git_folders(root)
        open_ = [root, *book.added, *gits]
        with self._lock:
            marked = set(self._marked())
        hidden = self._hidden(marked)
        shown = [
            self._project,
            self._copy,
            *(store for git in gits for store in repository.borrowed(git)),
        ]
        shown = [path for path in shown if path not in hidden and path != root]
        if not writable:
            return _checked(Walls(root, (), (*shown, *open_), (*hidden,)))

        def is_open(path: Path) -> bool:
            return any(map(path.is_relative_to, open_))

        marked = {path for path in marked if is_open(path)}
        nested = [path for path in marked if path.name == ".git" and path.is_dir()]
        gits = [git for git in {*gits, *nested} if not self._ruled(git)]
        for git in gits:
            with suppress(OSError):  # only what exists can be made read-only
                (git / "hooks").mkdir(exist_ok=True)
        launched = set(filter(is_open, book.launched(self._scope)))
        usual = {root / name for name in places.CONTROL_NAMES} | launched
        shut = {path for path in {*marked, *usual} - {*gits} if not self._may_change(path)}
        shut.update(control for git in gits for control in repository.controls(git))
        reserved = {path for path in shut if not os.path.lexists(path)}
        shut = set(filter(is_open, map(real, shut - reserved)))
        # A rule or a hook goes by a file's path, so the folders on it must stay where they are.
        ruled = [path for path in (*shut, *hidden) if path in launched or self._ruled(path)]
        pinned = {up for path in ruled for up in path.parents if is_open(up)}
        fixed = shut | hidden
        free = [p for p in {*open_, *gits, *pinned} if not fixed & {p, *p.parents} - book.own]
        return _checked(
            Walls(root, (*free,), (*{*shown, *shut} - {*free},), (*hidden,), (*reserved,))
        )

    def _hidden(self, marked: set[Path]) -> set[Path]:
        book, scope = self._book, self._scope
        shut = {path for path in marked if not book.may_read(path, scope)}
        # What git holds can be had from git, and hiding the file would break `git commit -a`.
        secrets = [p for p in shut if p.is_relative_to(scope.root) and not self._ruled(p)]
        if 0 < len(secrets) <= MAX_WALLS:
            shut -= repository.committed(scope.root, secrets)
        at_home = (Path.home() / name for name in places.HOME_SECRETS)
        shut.update(path for path in at_home if not book.may_read(path, scope))
        # A link is hidden by way of its target. `.env` is also a usual name for a virtualenv.
        found = {real(path) for path in shut if os.path.exists(path)}  # noqa: PTH110
        kept = {p for p in found if os.path.isfile(p) or not os.path.exists(p / "pyvenv.cfg")}  # noqa: PTH110, PTH113
        return kept | book.own

    def _marked(self) -> Iterator[Path]:
        book, root = self._book, self._scope.root
        starts = {root, self._project, self._copy, *book.added}
        starts.update(rule.start(root) for rule in book.path_rules())
        yield from (start for start in starts if start.exists() and self._ruled(start))
        folders = [str(start) for start in starts if not self._unreadable(start)]
        seen, entries = set(), 0
        while folders:
            if (folder := folders.pop()) not in seen:
                seen.add(folder)
                listing = self._listing(folder)
                if (entries := entries + listing.size) > MAX_ENTRIES:
                    raise _too_large(f"look through over {MAX_ENTRIES:,} files for secrets")
                folders += listing.folders
                yield from listing.marked

    def _listing(self, folder: str) -> _Listing:
        listing = _Listing(None)
        with suppress(OSError):
            status = os.stat(folder)  # noqa: PTH116
            stamp = (status.st_ino, status.st_ctime_ns)
            if (known := self._listings.get(folder)) and known.stamp == stamp:
                return known
            if time.time() - status.st_ctime > SETTLED_SECONDS:
                listing.stamp = stamp
            with os.scandir(folder) as entries:
                self._sort(folder, list(entries), listing)
            self._listings[folder] = listing
        return listing

    def _sort(self, folder: str, entries: list[os.DirEntry[str]], listing: _Listing) -> None:
        listing.size = len(entries)
        has_rules = bool(self._book.path_rules())
        # What is read-only as a whole needs no wall for each file, but may hold secrets.
        covered = has_rules and self._ruled(Path(folder))
        parent = folder.rpartition("/")[2]
        for entry in entries:
            tail = f"{parent}/{entry.name}"
            marked = places.is_secret(tail) or places.is_control(entry.name)
            if has_rules and not marked:
                path = Path(entry)
                marked = self._unreadable(path) if covered else self._ruled(path)
            if marked:
                listing.marked.append(Path(entry))
            if entry.is_dir(follow_symlinks=False) and entry.name not in _NOT_ENTERED:
                path = Path(entry)
                if path not in self._book.own and (
                    not marked or self._book.may_read(path, self._scope)
                ):
                    listing.folders.append(entry.path)

    def _unreadable(self, path: Path) -> bool:
        return bool(self._book.path_restriction("", Access.READ, path, self._scope))

    def _ruled(self, path: Path) -> bool:
        restriction = self._book.path_restriction("", Access.EDIT, path, self._scope)
        return bool(restriction) or self._unreadable(path)

    def _may_change(self, path: Path) -> bool:
        # A secret is either hidden, or git has it and must be able to check it out.
        if places.is_secret(str(path)) and not self._ruled(path):
            return True
        return self._book.judge_path("", Access.EDIT, path, self._scope, _EDITING) == ALLOWED


def _checked(walls: Walls) -> Walls:
    if len(walls.writable) + len(walls.read_only) + len(walls.hidden) > MAX_WALLS:
        raise _too_large(f"protect over {MAX_WALLS:,} separate files (a rule for a folder is one)")
    return walls


def _too_large(task: str) -> ToolError:
    return ToolError(f"The sandbox would have to {task}.", "Ask with leave_sandbox=true.")
