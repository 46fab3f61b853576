"""Running git for agentcli's own ends, off the event loop."""

import asyncio
import os
import subprocess
from collections.abc import Callable, Collection, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

from agentcli.errors import ToolError

T = TypeVar("T")

# Threads of their own, so that a hundred worktrees do not hold up every file read.
_threads = ThreadPoolExecutor(4, "git")
_SETTINGS = (
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "gc.auto=0",
    "core.quotePath=false",
)
# Or glibc gives zlib's memory back to the system after each file, which doubles a first snapshot.
_MALLOC = {"MALLOC_TOP_PAD_": str(4 * 2**20)}


class GitError(ToolError):
    pass


async def off_loop(work: Callable[[], T]) -> T:
    """Work on files cannot be called back, so a cancelled caller still waits for its end."""
    done = asyncio.get_running_loop().run_in_executor(_threads, work)
    try:
        return await asyncio.shield(done)
    finally:
        await asyncio.wait([done])


def is_repository(top: Path) -> bool:
    """Other programs' sandboxes leave empty `.git` folders behind."""
    return (top / ".git").is_file() or (top / ".git/HEAD").exists()


def git(
    folder: Path,
    *arguments: str | Path,
    env: Mapping[str, str] | None = None,
    stdin: bytes = b"",
    ok: Collection[int] = (0,),
    seconds: float = 600,
) -> bytes:
    # agentcli may itself be run from a git hook, whose variables name the person's own index.
    clean = {k: v for k, v in os.environ.items() if not k.startswith("GIT_") or "CONFIG" in k}
    try:
        result = subprocess.run(
            ["git", *(word for setting in _SETTINGS for word in ("-c", setting)), *arguments],
            cwd=folder,
            env=_MALLOC | clean | dict(env or {}),
            input=stdin,
            capture_output=True,
            timeout=seconds,
            start_new_session=True,  # Ctrl+C must not stop it half way
        )
    except FileNotFoundError:
        raise GitError("git is not installed" if folder.is_dir() else f"{folder} is gone") from None
    except subprocess.TimeoutExpired:
        raise GitError(f"git took more than {seconds:g} s in {folder}") from None
    if result.returncode not in ok:
        raise GitError(f"git failed: {result.stderr.decode(errors='replace').strip()[-500:]}")
    return result.stdout
