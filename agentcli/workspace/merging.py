"""Making recorded changes in a folder that has moved on, three-way, so that no edit is lost."""

import os
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from agentcli.errors import ToolError
from agentcli.workspace.folder import replace_file
from agentcli.workspace.git import GitError, git
from agentcli.workspace.objects import ABSENT, LINK, PROGRAM, FileChange, Objects

_MARK = b"<<<<<<< "


class Merge(Struct, frozen=True):
    writes: list[FileChange]  # from what is on disk to what should be
    conflicts: dict[bytes, str]  # by path, what is in the way


class _ConflictError(Exception):
    pass


def merge(top: Path, objects: Objects, changes: Sequence[FileChange]) -> Merge:
    """Work out the result, and write nothing. Changes to one path are made in their order."""
    found: dict[bytes, str] = {}
    wanted: dict[bytes, str] = {}
    conflicts: dict[bytes, str] = {}
    leaving = {change.path for change in changes if change.after == ABSENT}
    for change in changes:
        path = change.path
        if path in conflicts:
            continue
        try:
            if path not in found:
                found[path] = wanted[path] = _on_disk(top, objects, path, leaving)
            wanted[path] = _three_way(objects, change.before, wanted[path], change.after)
        except _ConflictError as conflict:
            conflicts[path] = str(conflict)
    writes = [
        FileChange(path, found[path], wanted[path]) for path in found if path not in conflicts
    ]
    return Merge([write for write in writes if write.before != write.after], conflicts)


def write(
    top: Path, objects: Objects, writes: Sequence[FileChange], done: list[FileChange]
) -> None:
    """Each write joins `done` as it is made, so that a failure part way can still be undone."""
    content = objects.contents(version for w in writes for version in (w.before, w.after))
    leaving = {change.path for change in writes if change.after == ABSENT}
    for change in writes:
        with suppress(_ConflictError):
            if _on_disk(top, objects, change.path, leaving) == change.before:
                continue
        raise ToolError(f"{change.name} changed meanwhile, so nothing was written. Try again.")
    private = objects.private()
    for change in sorted(writes, key=lambda change: change.after != ABSENT):  # deletions make room
        file, before = top / os.fsdecode(change.path), content.get(change.before)
        links = change.before.startswith(LINK) or change.after.startswith(LINK)
        if change.before and (links or not change.after):
            file.unlink()
            before = None
        if not change.after:
            _remove_empty_folders(file.parent, top)
        elif change.after.startswith(LINK):
            file.parent.mkdir(parents=True, exist_ok=True)
            file.symlink_to(os.fsdecode(content[change.after]))
        elif replace_file(file, before, content[change.after], private=change.path in private):
            if (program := change.after.startswith(PROGRAM)) != change.before.startswith(PROGRAM):
                mode = file.stat().st_mode & 0o7666
                file.chmod(mode | (mode & 0o444) >> 2 if program else mode)
        else:
            raise ToolError(f"{change.name} changed meanwhile, and was left as it is.")
        done.append(change)


def _on_disk(top: Path, objects: Objects, path: bytes, leaving: set[bytes]) -> str:
    """`leaving` are paths that the same merge deletes, so they are not in the way."""
    relative = Path(os.fsdecode(path))
    for above in relative.parents[:-1]:
        if (top / above).is_symlink() or (top / above).is_file():
            if os.fsencode(above) in leaving:
                return ABSENT
            raise _ConflictError(f"{above} is no longer a folder.")
    if (version := objects.keep_file(top / relative)) is not None:
        return version
    inside = [file for file in (top / relative).rglob("*") if not file.is_dir()]
    if inside and all(os.fsencode(file.relative_to(top)) in leaving for file in inside):
        return ABSENT
    raise _ConflictError("A folder is there now.")


def _three_way(objects: Objects, base: str, ours: str, theirs: str) -> str:
    if ours == base:
        return theirs
    if theirs in (ours, base):
        return ours
    if ours == ABSENT:
        raise _ConflictError("It has been deleted since.")
    versions = (ours, base, theirs)
    if ABSENT in versions or any(version.startswith(LINK) for version in versions):
        raise _ConflictError("It has been changed since.")
    content = objects.contents(versions)
    with tempfile.TemporaryDirectory() as scratch:
        for name, version in zip(("now", "base", "incoming"), versions, strict=True):
            Path(scratch, name).write_bytes(content[version])
        try:
            git(Path(scratch), "merge-file", "now", "base", "incoming")
        except GitError:
            raise _ConflictError(_clashes(Path(scratch, "now").read_bytes())) from None
        our_mode, base_mode, their_mode = (version.split()[0] for version in versions)
        mode = their_mode if our_mode == base_mode else our_mode
        return objects.keep(mode, Path(scratch, "now").read_bytes())


def _clashes(marked: bytes) -> str:
    if _MARK not in marked:
        return "It is binary, and has been changed since."
    hunks = [_MARK + hunk.partition(b"\n>>>>>>> ")[0] for hunk in marked.split(_MARK)[1:]]
    shown = "\n".join(
        f"{hunk.decode(errors='replace')[:1500]}\n>>>>>>> incoming" for hunk in hunks[:3]
    )
    return f"The same lines have been changed since:\n{shown}"


def _remove_empty_folders(folder: Path, top: Path) -> None:
    with suppress(OSError):
        while folder != top and folder != Path.cwd():
            folder.rmdir()
            folder = folder.parent
