"""A workspace that is a folder on this machine."""

import asyncio
import os
import stat
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from agentcli.errors import ToolError
from agentcli.workspace import Found
from agentcli.workspace.processes import Processes
from agentcli.workspace.programs import run_program
from agentcli.workspace.ripgrep import ripgrep
from agentcli.workspace.sandbox.walls import Cell

MAX_FILE_BYTES = 128 * 2**20
QUICK_BYTES = 64 * 2**10  # up to here, a hop to a thread costs more than the work

# Runs have a Folder each but share files, so comparing and replacing is one step for all of them.
_replacing = threading.Lock()


class Folder:
    def __init__(
        self,
        root: Path,
        hidden_env: Callable[[], Set[str]] = frozenset,
        twin: Callable[[Path], Path | None] = lambda _: None,
        env: Mapping[str, str] | None = None,
    ) -> None:
        """`twin` finds the file that a sandboxed command knows by a path outside the root."""
        self._twin = twin
        self.root = root.resolve()
        self._processes = Processes(self.root, hidden_env, env or {})

    def resolve(self, path: str) -> Path:
        try:
            found = Path(os.path.realpath(self.root / os.path.expanduser(path)))  # noqa: PTH111
            if f"{found}/".startswith(f"{self.root}/"):
                return found
            twin = self._twin(found) or self._from_root(path)
            return Path(os.path.realpath(twin)) if twin else found
        except ValueError:
            raise ToolError(f"{path!r} holds a character that no path can.") from None

    def _from_root(self, path: str) -> Path | None:
        """Models write /src/a.py for src/a.py. Where the machine has no /src, there is no doubt."""
        top = path.split("/")[1] if path.startswith("/") else ""
        meant = top and not os.path.lexists(f"/{top}") and os.path.lexists(self.root / top)
        return self.root / path[1:] if meant else None

    def is_folder(self, path: Path) -> bool:
        return stat.S_ISDIR(path.stat().st_mode)

    async def read(self, path: Path) -> bytes:
        status = path.stat()
        if stat.S_ISDIR(status.st_mode):
            raise ToolError(f"{path} is a folder. List its files instead.")
        if not stat.S_ISREG(status.st_mode):
            raise ToolError(f"{path} is a device, pipe or socket. Only regular files can be used.")
        if status.st_size > MAX_FILE_BYTES:
            raise ToolError(
                f"{path} is over the limit of {MAX_FILE_BYTES >> 20} MB. "
                "Use grep, or head and tail in bash."
            )
        if status.st_size > QUICK_BYTES:
            return await asyncio.to_thread(_content, path)
        return _content(path)

    async def replace(self, path: Path, before: bytes | None, after: bytes) -> bool:
        return await asyncio.to_thread(replace_file, path, before, after)

    async def execute(
        self,
        command: str,
        seconds: float | None,
        on_output: Callable[[bytes], None],
        cell: Cell | None = None,
    ) -> int | None:
        return await self._processes.execute(command, seconds, on_output, cell)

    async def ripgrep(self, arguments: Sequence[str], folder: Path) -> Found:
        return await ripgrep(arguments, folder)

    async def run_program(self, arguments: Sequence[str], given: bytes, seconds: float) -> Found:
        return await run_program(arguments, given, seconds)

    async def close(self) -> None:
        await self._processes.close()


def pieces(content: bytes) -> Iterator[bytes]:
    """For work on a large file that must not make a whole copy of it."""
    return (content[start : start + 2**20] for start in range(0, len(content), 2**20))


def _open(path: Path) -> BinaryIO:
    # The path was resolved and judged. A link or a pipe put there since is not followed or awaited.
    return os.fdopen(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb")


def _content(path: Path) -> bytes:
    with _open(path) as file:
        return file.read() or b""


def _holds(path: Path, content: bytes | None) -> bool:
    if content is None or not path.exists():
        return content is None and not path.exists()
    with _open(path) as file:
        return all(file.read(len(piece)) == piece for piece in pieces(content)) and not file.read(1)


def replace_file(path: Path, before: bytes | None, after: bytes, *, private: bool = False) -> bool:
    if Path(os.path.realpath(path)) != path:
        raise ToolError(f"{path} now leads somewhere else through a symlink. Nothing was written.")
    if before is not None and path.exists() and not os.access(path, os.W_OK):
        raise ToolError(f"{path} is read-only. Nothing was written.")
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".agentcli-{os.urandom(6).hex()}.tmp")
    mode = 0o666 if before is None and not private else 0o600  # until it has the old file's mode
    try:
        with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
            file.write(after)
            file.flush()
            os.fsync(file.fileno())
        with _replacing:
            if not _holds(path, before):
                return False
            if before is not None:
                status = path.stat()
                with suppress(PermissionError):  # only root can give a file to someone else
                    os.chown(draft, status.st_uid, status.st_gid)
                draft.chmod(stat.S_IMODE(status.st_mode))
            draft.replace(path)
            return True
    finally:
        draft.unlink(missing_ok=True)
