"""Whether a git command that only reads would run a program that the repository names."""

import os
import re
from contextlib import suppress
from pathlib import Path

# The keys through which a command that only reads can run a program. Git LFS sets some for itself.
_PROGRAM = re.compile(
    rb"(?:^|\])[ \t]*(?:fsmonitor|textconv|external|command|clean|smudge|process|program"
    rb"|sshcommand)[ \t]*=(?![ \t]*(?:true|false|git-lfs [\w %-]+)[ \t\r]*$)|\[[ \t]*include",
    re.IGNORECASE | re.MULTILINE,
)


def in_ordinary_repository(folder: Path) -> bool:
    """Git takes a folder with a HEAD file for a repository, and runs what its config names.

    Such a folder can be made by ordinary edits, which `.git` cannot.
    """
    for place in (folder, *folder.parents):
        if os.path.lexists(place / "HEAD"):
            return False
        if os.path.lexists(place / ".git"):
            return not _names_a_program(place / ".git")
    return False


def _names_a_program(git: Path) -> bool:
    """An unpacked archive brings its own `.git`, whose config even `git status` would obey."""
    with suppress(OSError):
        if git.is_file():  # a linked worktree or a submodule
            git = git.parent / os.fsdecode(git.read_bytes()).removeprefix("gitdir: ").strip()
        if (common := git / "commondir").is_file():
            if _configures(git):
                return True
            git /= os.fsdecode(common.read_bytes()).strip()
    if _configures(git):
        return True
    for folder, below, files in os.walk(git / "modules"):
        if "HEAD" in files:
            below[:] = [name for name in below if name == "modules"]
            if _configures(Path(folder)):
                return True
    return False


def _configures(git: Path) -> bool:
    files = [file for name in ("config", "config.worktree") if (file := git / name).is_file()]
    try:
        named = any(_PROGRAM.search(file.read_bytes()) for file in files)
    except OSError:
        return True
    return named or (git / "hooks/post-index-change").exists()
