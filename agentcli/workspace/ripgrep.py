"""Runs ripgrep, within bounds of time and output."""

import asyncio
import os
import shutil
import sys
import sysconfig
import tempfile
import time
from asyncio.subprocess import DEVNULL, PIPE
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import IO

from agentcli.errors import ToolError
from agentcli.workspace import Found

MAX_OUTPUT_BYTES = 16 * 2**20
MAX_SECONDS = 60
WATCH_SECONDS = 0.02


@cache
def program() -> str:
    """The copy that was installed with agentcli, which need not be on PATH."""
    found = shutil.which("rg", path=sysconfig.get_path("scripts")) or shutil.which("rg")
    if not found:
        raise ToolError("Searching needs ripgrep. Install it, so that `rg` is on PATH.")
    return found


async def ripgrep(arguments: Sequence[str], folder: Path) -> Found:
    # Into a file: reading a pipe as it fills would take a core from the search.
    with _scratch() as output:
        complete, error = await _search(arguments, folder, output)
        output.seek(0)
        found = output.read(MAX_OUTPUT_BYTES)
    return Found(found, error, complete and len(found) < MAX_OUTPUT_BYTES)


def _scratch() -> IO[bytes]:
    """In memory where the system can, so that a full disk cannot cut the results short."""
    if sys.platform == "linux":
        return os.fdopen(os.memfd_create("ripgrep"), "w+b")
    return tempfile.TemporaryFile()


async def _search(arguments: Sequence[str], folder: Path, output: IO[bytes]) -> tuple[bool, str]:
    # With --no-messages, stderr holds only a fault in the arguments.
    quiet = ("--no-config", "--no-messages", "--no-ignore-messages")
    try:
        process = await asyncio.create_subprocess_exec(
            program(), *quiet, *arguments, cwd=folder, stdin=DEVNULL, stdout=output, stderr=PIPE
        )
    except ValueError:
        raise ToolError(r"A pattern cannot hold that character. Escape it, as in \x00.") from None
    ended, deadline = asyncio.ensure_future(process.communicate()), time.monotonic() + MAX_SECONDS
    try:
        while (await asyncio.wait([ended], timeout=WATCH_SECONDS))[1]:
            if time.monotonic() > deadline or os.fstat(output.fileno()).st_size > MAX_OUTPUT_BYTES:
                break
    finally:
        if not (complete := ended.done()):
            with suppress(ProcessLookupError):
                process.kill()
        _, error = await ended
    return complete, error.decode(errors="replace").strip()
