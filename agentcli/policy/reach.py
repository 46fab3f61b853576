"""Which files a command's words come to. Each look is bounded, because the gate must be quick."""

import os
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path

from agentcli.policy.script import Word

MAX_ENTRIES = 2000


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
