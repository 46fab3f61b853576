"""Versions of files, kept byte for byte in a git object store outside the person's repository."""

import hashlib
import os
import stat
import tempfile
import zlib
from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path

from msgspec import Struct

from agentcli.workspace.folder import pieces
from agentcli.workspace.git import GitError, git

ABSENT = ""  # any other version is "MODE OID", as git writes them
FILE, PROGRAM, LINK = "100644", "100755", "120000"


class FileChange(Struct, frozen=True, array_like=True):
    path: bytes  # from the top of the project; a name need not be UTF-8
    before: str
    after: str

    @property
    def name(self) -> str:
        return self.path.decode(errors="replace")


class Objects:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def keep(self, mode: str, content: bytes) -> str:
        """Store one version. A git process for each edit would cost more than the edit."""
        head = b"blob %d\0" % len(content)
        digest = hashlib.sha1(head, usedforsecurity=False)
        digest.update(content)
        oid = digest.hexdigest()
        file = self.folder / oid[:2] / oid[2:]
        if not file.exists():
            self.folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            file.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.NamedTemporaryFile(dir=file.parent, delete=False) as draft:
                packer = zlib.compressobj(1)
                draft.writelines(map(packer.compress, chain([head], pieces(content))))
                draft.write(packer.flush())
            Path(draft.name).replace(file)
        return f"{mode} {oid}"

    def keep_file(self, file: Path) -> str | None:
        """The version on disk, or None where something else is in the way."""
        try:
            status = file.lstat()
        except (FileNotFoundError, NotADirectoryError):
            return ABSENT
        if stat.S_ISLNK(status.st_mode):
            return self.keep(LINK, os.fsencode(os.readlink(file)))  # noqa: PTH115
        return self.keep(mode_of(file), file.read_bytes()) if file.is_file() else None

    def note_private(self, paths: Sequence[bytes]) -> None:
        """Git's modes cannot say that only its owner may read a file."""
        if paths:
            with (self.folder / "private").open("ab") as file:
                file.write(b"".join(path + b"\0" for path in paths))

    def private(self) -> set[bytes]:
        file = self.folder / "private"
        return set(file.read_bytes().split(b"\0")) if file.exists() else set()

    def contents(self, versions: Iterable[str]) -> dict[str, bytes]:
        wanted = [version for version in dict.fromkeys(versions) if version != ABSENT]
        with tempfile.TemporaryDirectory() as scratch:
            oids = "".join(f"{version.split()[1]}\n" for version in wanted)
            output = self._git(Path(scratch), "cat-file", "--batch", stdin=oids.encode())
        found, start = {}, 0
        for version in wanted:
            end = output.index(b"\n", start)
            if output[start:end].endswith(b"missing"):
                raise GitError(f"An earlier version of a file is missing from {self.folder}.")
            start = end + 1 + int(output[start:end].split()[2])
            found[version], start = output[end + 1 : start], start + 1
        return found

    def diff(self, changes: Sequence[FileChange]) -> str:
        """One unified diff. No path may come twice."""
        with tempfile.TemporaryDirectory() as scratch:
            place, trees = Path(scratch), []
            for side in ("before", "after"):
                entries = ((getattr(change, side), change.path) for change in changes)
                listing = b"".join(b"%b\t%b\0" % (v.encode(), path) for v, path in entries if v)
                self._git(place, "read-tree", "--empty")
                self._git(place, "update-index", "-z", "--index-info", stdin=listing)
                trees.append(self._git(place, "write-tree").decode().strip())
            return self._git(place, "diff-tree", "-r", "-p", *trees).decode(errors="replace")

    def _git(self, scratch: Path, *arguments: str, stdin: bytes = b"") -> bytes:
        if not (scratch / "HEAD").exists():
            git(scratch, "init", "--bare", "--quiet", "--template=", "--object-format=sha1")
        env = {"GIT_DIR": str(scratch), "GIT_OBJECT_DIRECTORY": str(self.folder)}
        return git(scratch, *arguments, env=env, stdin=stdin)


def mode_of(file: Path) -> str:
    return PROGRAM if file.stat().st_mode & stat.S_IXUSR else FILE
