"""Snapshots of a folder, in a git directory of our own. The person's repository is only read."""

import os
import shutil
import stat
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from agentcli.config.home import data_dir
from agentcli.store.lock import lock
from agentcli.workspace.git import GitError, git, is_repository
from agentcli.workspace.objects import ABSENT, FileChange, Objects

MAX_FILE_BYTES = 50 * 2**20
MAX_FILES, MAX_BYTES = 500_000, 4 * 2**30  # that one snapshot adds
PLAIN_SHARE = 25  # a folder that is no repository, and may be a whole home, gets a 25th of those
PACK_FILES = 10_000  # git compares each file that it packs with all before it in that pack
CACHES = ("__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", "node_modules", ".venv")

_CONFIG = """\
[core]
repositoryformatversion = 0
filemode = true
symlinks = true
autocrlf = false
untrackedCache = true
logAllRefUpdates = false
compression = 1
sparseCheckout = false
[index]
version = 4
[status]
showUntrackedFiles = all
[user]
name = agentcli
email = agentcli@localhost
[commit]
gpgSign = false
"""
_AS_THEY_ARE = "* -text -filter -ident -working-tree-encoding\n"


class Snapshots:
    """Its methods block. Processes that share a project take turns."""

    def __init__(self, top: Path, state: Path, objects: Objects) -> None:
        self.top = top
        self.state = state
        self.objects = objects
        self._ready = False

    @property
    def exists(self) -> bool:
        return (self.state / "index").exists()

    def take(self, *, large_files: bool = False, also: Sequence[Path] = ()) -> str:
        """The id of the folder's tree as it is now. `also` are files to take though ignored."""
        with lock(self._prepared() / "turn", wait=True):
            (self.state / "index.lock").unlink(missing_ok=True)  # left by a killed process
            plain = not is_repository(self.top)
            paths = [os.fsencode(file.relative_to(self.top)) for file in also]
            if not plain and (large_files or not self.exists):  # tracked, though ignored
                ignored = ("-ciz", "--exclude-standard", *(f"-x{name}/" for name in CACHES))
                paths += git(self.top, "ls-files", *ignored).split(b"\0")[:-1]
            entries = self._status(seconds=10 if plain else 600)
            gone = [path for state, path in entries if b"D" in state]
            for state, path in entries:
                if b"D" not in state:
                    paths += self._inside(path) if path.endswith(b"/") else [path]
            paths = self._admit(paths, plain, large_files)
            if gone or paths or not (self.state / "tree").exists():
                # Many new files go faster into one pack than into a file each.
                packed = ("-c", "core.bigFileThreshold=1") if len(paths) > 500 else ()
                for option, names in (("--force-remove", gone), ("--replace", paths)):
                    update = (*packed, "update-index", "--add", "--remove", option, "-z", "--stdin")
                    for start in range(0, len(names), PACK_FILES):
                        self._git(
                            *update, stdin=b"\0".join([*names[start : start + PACK_FILES], b""])
                        )
                self._settle(self._git("write-tree").decode().strip())
            return (self.state / "tree").read_text()

    def require_watched(self, folder: Path) -> None:
        """A session may start in a folder that a repository round it, such as a home's, ignores."""
        if folder != self.top and git(self.top, "check-ignore", "--", folder, ok=(0, 1, 128)):
            raise GitError(f"the repository in {self.top} ignores {folder}; run `git init` there")

    def ignored(self) -> list[str]:
        """What no snapshot holds, but for caches. A folder stands for all that is in it."""
        self._prepared()
        paths = (path for state, path in self._status("--ignored=matching") if state == b"!!")
        names = (path.decode(errors="replace") for path in paths)
        return [name for name in names if Path(name).name not in CACHES]

    def check_out(self, tree: str) -> None:
        """Fill an empty folder."""
        self._prepared()
        self._git("-c", "checkout.workers=0", "read-tree", "-u", "--reset", tree)
        self._settle(tree)

    def changes(self, old: str, new: str) -> list[FileChange]:
        if old == new:
            return []
        self._prepared()
        fields = self._git("diff-tree", "-r", "-z", "--no-renames", old, new).split(b"\0")
        changes = []
        for entry, path in zip(fields[0::2], fields[1::2], strict=False):
            old_mode, new_mode, old_id, new_id, _ = entry.decode().removeprefix(":").split()
            changes.append(FileChange(path, _version(old_mode, old_id), _version(new_mode, new_id)))
        return changes

    def _status(self, *options: str, seconds: float = 600) -> list[tuple[bytes, bytes]]:
        listing = self._git(
            "status", "--porcelain", "-z", "--no-renames", *options, seconds=seconds
        )
        return [(entry[:2], entry[3:]) for entry in listing.split(b"\0")[:-1]]

    def _inside(self, repository: bytes) -> list[bytes]:
        """The files of a submodule or a nested clone. Once it has some, git sees a plain folder."""
        folder = self.top / os.fsdecode(repository)
        listing = git(folder, "ls-files", "-coz", "--exclude-standard", ok=(0, 128))
        files = []
        for name in listing.split(b"\0")[:-1]:
            path = folder / os.fsdecode(name)
            if path.is_symlink() or path.is_file():
                files.append(repository + name)
            elif (path / ".git").exists():
                files += self._inside(repository + name.rstrip(b"/") + b"/")
        return files

    def _settle(self, tree: str) -> None:
        """With HEAD at the same tree, `git status` lists only what has changed since."""
        commit = self._git("commit-tree", "-m", "snapshot", tree)
        for name, text in (("tree", tree.encode()), ("HEAD", commit)):
            (self.state / "draft").write_bytes(text)
            (self.state / "draft").replace(self.state / name)

    def _admit(self, paths: list[bytes], plain: bool, large_files: bool) -> list[bytes]:
        share = PLAIN_SHARE if plain else 1
        kept, private, total, top = [], [], 0, os.fsencode(self.top) + b"/"
        for path in paths[: MAX_FILES // share + 1]:
            file, size = top + path, 0  # a Path for each would cost more than its lstat
            with suppress(OSError):  # it has been deleted
                status = os.lstat(file)
                size = status.st_size
                if not status.st_mode & 0o077:
                    private.append(path)
                if not (stat.S_ISLNK(status.st_mode) or os.access(file, os.R_OK)):
                    continue
            if size <= MAX_FILE_BYTES or large_files:
                kept.append(path)
                total += size
        if len(paths) > MAX_FILES // share or total > MAX_BYTES // share:
            most = f"{MAX_FILES // share:,} files or {MAX_BYTES // share >> 20:,} MB"
            raise GitError(f"{self.top} holds more than {most} that no .gitignore leaves out")
        self.objects.note_private(private)
        return kept

    def _prepared(self) -> Path:
        if not (self._ready and self.state.exists()):
            self.objects.folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            for folder in (self.objects.folder, self.state / "refs", self.state / "info"):
                folder.mkdir(parents=True, exist_ok=True)
            with lock(self.state / "turn", wait=True):
                if not (self.state / "HEAD").exists():
                    (self.state / "config").write_text(_CONFIG)
                    (self.state / "info/attributes").write_text(_AS_THEY_ARE)
                    (self.state / "HEAD").write_text("ref: refs/heads/none\n")
                self._write_excludes()
            self._ready = True
        return self.state

    def _write_excludes(self) -> None:
        exclude = self.state / "info/exclude"
        exclude.write_bytes(b"")
        copy_excludes(self.top, exclude)
        own = [f"{name}/" for name in CACHES] + [".agentcli-*.tmp"]
        if (data := data_dir().resolve()).is_relative_to(self.top):
            own.append(f"/{data.relative_to(self.top)}/")
        with exclude.open("ab") as file:
            file.write(os.fsencode("".join(f"\n{pattern}" for pattern in own)))

    def _git(self, *arguments: str, stdin: bytes = b"", seconds: float = 600) -> bytes:
        env = {"GIT_DIR": str(self.state), "GIT_OBJECT_DIRECTORY": str(self.objects.folder)}
        folder = self.top if self.top.exists() else self.state  # a worktree that was applied
        env["GIT_WORK_TREE"] = str(folder)
        return git(folder, *arguments, env=env, stdin=stdin, seconds=seconds)


def copy_excludes(top: Path, to: Path) -> None:
    if is_repository(top):
        with suppress(OSError, GitError):
            found = git(top, "rev-parse", "--git-path", "info/exclude").rstrip(b"\n")
            to.parent.mkdir(exist_ok=True)
            shutil.copyfile(top / os.fsdecode(found), to)


def _version(mode: str, oid: str) -> str:
    return ABSENT if mode == "000000" else f"{mode} {oid}"
