"""What the sandbox has to know of git: where it keeps a folder's history, and what is in it."""

import hashlib
import os
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

from agentcli.config.home import data_dir, project_root
from agentcli.workspace.git import GitError, git

MAX_COMPARED_BYTES = 2**20
# These name programs, or lead git to other files that do.
_CONTROLS = ("config", "config.worktree", "hooks", "commondir", "gitdir")


def git_folders(root: Path) -> list[Path]:
    """The folders that a commit in `root` writes to.

    A command can plant a `.git` file, so one counts only if its target belongs to this folder.
    """
    top = project_root(root)
    entry = top / ".git"
    if entry.is_dir():
        return [] if entry.is_symlink() else [entry]
    if not (own := _pointed(entry, "gitdir: ")):
        return []
    if _pointed(own / "gitdir") == entry:  # a linked worktree
        return [own, *filter(None, [_pointed(own / "commondir")])]
    data = data_dir().resolve()
    is_submodule = own.is_relative_to(project_root(top.parent) / ".git" / "modules")
    is_ours = top.is_relative_to(data) and own.parent in (top.parent, top.parent.parent)
    return [own] if is_submodule or is_ours else []


def borrowed(git_folder: Path) -> list[Path]:
    """The other stores of objects that it reads."""
    with suppress(OSError):
        lines = os.fsdecode((git_folder / "objects/info/alternates").read_bytes()).splitlines()
        stores = [(git_folder / "objects" / line).resolve() for line in lines if line]
        return [store for store in stores if (store / "pack").is_dir()]
    return []


def controls(git_folder: Path) -> Iterator[Path]:
    """Whether they exist or not, with those of its worktrees and submodules."""
    yield from (git_folder / name for name in _CONTROLS)
    for group in ("worktrees", "modules"):
        for folder, below, files in os.walk(git_folder / group):
            if "HEAD" in files:
                below.clear()
                yield from controls(Path(folder))


def committed(root: Path, files: Collection[Path]) -> set[Path]:
    """Those of the files whose present content is in the last commit."""
    try:
        listing = git(
            root, "--literal-pathspecs", "ls-tree", "-z", "HEAD", "--", *files, seconds=10
        )
    except (OSError, GitError):
        return set()
    same = set()
    for row in listing.split(b"\0")[:-1]:
        details, _, name = os.fsdecode(row).partition("\t")
        path, known = Path(os.path.normpath(root / name)), details.split()[-1]
        with suppress(OSError):
            if path.is_file() and path.stat().st_size <= MAX_COMPARED_BYTES:
                content = path.read_bytes()
                blob = b"blob %d\0%b" % (len(content), content)
                if known in (hashlib.sha1(blob).hexdigest(), hashlib.sha256(blob).hexdigest()):
                    same.add(path)
    return same


def _pointed(file: Path, label: str = "") -> Path | None:
    with suppress(OSError, ValueError):
        if file.is_file():
            target = os.fsdecode(file.read_bytes()).strip().removeprefix(label)
            return (file.parent / target).resolve(strict=True)
    return None
