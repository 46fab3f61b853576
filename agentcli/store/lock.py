"""A lock between processes that the system frees when its holder dies."""

import fcntl
from pathlib import Path
from typing import IO


def lock(path: Path, *, wait: bool = False) -> IO[bytes]:
    """Held until the file is closed. Raises BlockingIOError if it is taken and `wait` is off."""
    path.parent.mkdir(mode=0o700, exist_ok=True)
    file = path.open("ab")
    try:
        fcntl.flock(file, fcntl.LOCK_EX if wait else fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        file.close()
        raise
    return file


def is_held(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False
