"""Which files a command's words come to. Each look is bounded, because the gate must be quick."""

import os
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path

MAX_ENTRIES = 2000


class TooManyError(Exception):
    pass


class Reach:
    def __init__(self) -> None:
        self._left = MAX_ENTRIES

    def expand(self, pattern: str, folder: Path) -> list[str]:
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

    def files_below(self, folder: Path) -> list[Path]:
        files, folders = [], [folder]
        while folders:
            for entry in self._entries(folders.pop()):
                if not entry.is_dir(follow_symlinks=False):
                    files.append(
                        Path(os.path.realpath(entry)) if entry.is_symlink() else Path(entry)
                    )
                elif entry.name != ".git":
                    folders.append(Path(entry))
        return files

    def _entries(self, folder: Path) -> list[os.DirEntry[str]]:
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
            return True
    return False
