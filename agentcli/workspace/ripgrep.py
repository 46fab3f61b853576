"""Runs ripgrep, within bounds of time and output."""

import asyncio
import shutil
import sysconfig
from asyncio.subprocess import DEVNULL, PIPE
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from agentcli.errors import ToolError
from agentcli.workspace import Found

MAX_OUTPUT_BYTES = 16 * 2**20
MAX_SECONDS = 60


@cache
def program() -> str:
    """The copy that was installed with agentcli, which need not be on PATH."""
    found = shutil.which("rg", path=sysconfig.get_path("scripts")) or shutil.which("rg")
    if not found:
        raise ToolError("Searching needs ripgrep. Install it, so that `rg` is on PATH.")
    return found


async def ripgrep(arguments: Sequence[str], folder: Path) -> Found:
    # With --no-messages, stderr holds only a fault in the arguments, and cannot fill its pipe.
    quiet = ("--no-config", "--no-messages", "--no-ignore-messages")
    try:
        process = await asyncio.create_subprocess_exec(
            program(), *quiet, *arguments, cwd=folder, stdin=DEVNULL, stdout=PIPE, stderr=PIPE
        )
    except ValueError:
        raise ToolError(r"A pattern cannot hold that character. Escape it, as in \x00.") from None
    assert process.stdout
    output = bytearray()
    complete = False
    try:
        with suppress(TimeoutError):
            async with asyncio.timeout(MAX_SECONDS):
                while not complete and len(output) < MAX_OUTPUT_BYTES:
                    chunk = await process.stdout.read(2**20)
                    output += chunk
                    complete = not chunk
    finally:
        if not complete:
            with suppress(ProcessLookupError):
                process.kill()
        _, error = await process.communicate()
    return Found(bytes(output), error.decode(errors="replace").strip(), complete)
