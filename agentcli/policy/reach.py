"""Which files a command's words come to. Each look is bounded, because the gate must be quick."""

import os
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path

from agentcli.policy.script import Word

MAX_ENTRIES = 2000

# The keys through which a command that only reads can run a program. Git LFS sets some for itself.
_PROGRAM = re.compile(
    rb"(?:^|\])[ \t]*(?:fsmonitor|textconv|external|command|clean|smudge|process|program"
    rb"|sshcommand)[ \t]*=(?![ \t]*(?:true|false|git-lfs [\w %-]+)[ \t\r]*$)|\[[ \t]*include",
    re.IGNORECASE | re.MULTILINE,
)


class TooManyError(Exception):
    pass


class Reach:
    def __init__(self, entries: int = MAX_ENTRIES) -> None:
        self._left = entries

    def words(self, words: Sequence[Word], folder: Path) -> list[list[str]]:
        return [self._expand(w.text, folder) if w.glob else [w.text] for w in words]

    def _expand(self, pattern: str, folder: Path) -> list[str]:
        """What bash makes of a word with `*` in it."""
        found = [""]
        for part in pattern.split("/"):
            if "*" not in part:
                found = [f"{start}{part}/" for start in found]
                continue
            wild = part.replace("[", "[[]").replace("?", "[?]")
            found = [
                f"{start}{name}/"
                for start in found
                for name in ["..", *(entry.name for entry in self._entries(folder / start))]
                if fnmatchcase(name, wild) and (part.startswith(".") or not name.startswith("."))
            ]
        return sorted(path[:-1] for path in found if os.path.lexists(folder / path)) or [pattern]

    def files_below(self, folder: Path, skipped: Collection[str] = ()) -> Iterator[str]:
        folders = [str(folder)]
        while folders:
            for entry in self._entries(folders.pop()):
                if not entry.is_dir(follow_symlinks=False):
                    yield entry.path
                elif entry.name != ".git" and entry.name not in skipped:
                    folders.append(entry.path)

    def _entries(self, folder: Path | str) -> list[os.DirEntry[str]]:
        entries = []
        with suppress(OSError), os.scandir(folder) as listing:
            for entry in listing:
                self._left -= 1
                if self._left < 0:
                    raise TooManyError
                entries.append(entry)
        return entries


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
        if (common := git / "commondir").is_file() and _configures(git):
            return True
        if common.is_file():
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
