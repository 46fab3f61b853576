"""A private copy of the project, with a git directory of its own that borrows the history.

A linked `git worktree` would share the person's branches and stash, which a run could then move.
"""

import os
import shutil
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from agentcli.workspace.git import git
from agentcli.workspace.snapshots import Snapshots, copy_excludes

_REDIRECT = Path(__file__).with_name("redirect")
_deleter = ThreadPoolExecutor(1, "deleter")  # Python waits for its work before it exits
_SHARED = r"^(core\.(autocrlf|eol|filemode)|user\.(name|email))$"


def create(source: Snapshots, copy: Snapshots, tree: str, include: Sequence[str]) -> None:
    """Make `copy` hold the snapshot `tree` of `source`, and the ignored paths in `include`."""
    remove(copy)
    copy.top.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    clone = ("clone", "--quiet", "--shared", "--no-checkout", "--template=", "--origin=origin")
    git(copy.top.parent, *clone, "--", source.top, copy.top)
    git(copy.top, "config", "--remove-section", "remote.origin")  # so that nothing is pushed back
    copy_excludes(source.top, copy.top / ".git/info/exclude")
    shared = git(source.top, "config", "-z", "--get-regexp", _SHARED, ok=(0, 1))
    for setting in shared.split(b"\0")[:-1]:
        name, _, value = os.fsdecode(setting).partition("\n")
        git(copy.top, "config", "--", name, value or "true")
    if head := _head(source.top):
        git(copy.top, "update-ref", "HEAD", head)
        git(copy.top, "read-tree", "HEAD")
    copy.check_out(tree)
    for pattern in include:
        for path in source.top.glob(pattern.strip("/")):
            _bring(path, source.top, copy.top)


def side_work(copy: Snapshots) -> list[str]:
    """Branches and stashes that hold something other than what is checked out."""
    head, places = _head(copy.top), ("refs/heads", "refs/stash")
    refs = git(copy.top, "for-each-ref", "--format=%(objectname) %(refname)", *places, ok=(0, 128))
    return [ref for ref in refs.decode(errors="replace").splitlines() if ref.split()[0] != head]


def remove(copy: Snapshots) -> None:
    for folder in (copy.top.parent, copy.state, _aside(copy)):
        shutil.rmtree(folder, ignore_errors=True)


def retire(copy: Snapshots) -> None:
    """Like `remove`, but deleting a large copy takes seconds, which nobody need wait for."""
    with suppress(OSError):
        copy.top.parent.rename(_aside(copy))
    for folder in (copy.top.parent, copy.state):
        shutil.rmtree(folder, ignore_errors=True)
    _deleter.submit(shutil.rmtree, _aside(copy), ignore_errors=True)


def _head(top: Path) -> str:
    return git(top, "rev-parse", "--quiet", "--verify", "HEAD", ok=(0, 1, 128)).strip().decode()


def _aside(copy: Snapshots) -> Path:
    return Path(f"{copy.top.parent}.old")


def environment(original: Path, copy: Path) -> dict[str, str]:
    """Has Python import from the copy what an editable install would take from the original."""
    path = os.pathsep.join(filter(None, [str(_REDIRECT), os.environ.get("PYTHONPATH")]))
    return {"PYTHONPATH": path, "_AGENTCLI_ORIGINAL": str(original), "_AGENTCLI_COPY": str(copy)}


def _bring(path: Path, source: Path, copy: Path) -> None:
    target = Path(os.path.normpath(copy / path.relative_to(source)))
    if not target.is_relative_to(copy) or target.is_relative_to(copy / ".git") or target.exists():
        return
    target.parent.mkdir(parents=True, exist_ok=True)
    if path.is_dir() and not path.is_symlink():
        shutil.copytree(path, target, symlinks=True)
    else:
        shutil.copy2(path, target, follow_symlinks=False)
