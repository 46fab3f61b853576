"""Runs a program that came with agentcli, within bounds of time, memory and output."""

import asyncio
from asyncio.subprocess import PIPE
from collections.abc import Sequence
from contextlib import suppress

from agentcli.errors import ToolError
from agentcli.workspace import Found

MAX_OUTPUT_BYTES = 64 * 2**20
MAX_MEMORY_BYTES = 2 * 2**30
WATCH_SECONDS = 0.1


async def run_program(arguments: Sequence[str], given: bytes, seconds: float) -> Found:
    """It starts outside the project, so that it loads no code or settings from there."""
    process = await asyncio.create_subprocess_exec(
        *arguments, cwd="/", stdin=PIPE, stdout=PIPE, stderr=PIPE, start_new_session=True
    )
    assert process.stdin and process.stdout and process.stderr
    streams = [asyncio.create_task(_drain(pipe)) for pipe in (process.stdout, process.stderr)]
    try:
        process.stdin.write(given)
        process.stdin.close()
        async with asyncio.timeout(seconds):
            while (await asyncio.wait(streams, timeout=WATCH_SECONDS))[1]:
                if _memory(process.pid) > MAX_MEMORY_BYTES:
                    raise ToolError(f"Stopped at the limit of {MAX_MEMORY_BYTES >> 20:,} MB.")
            await process.wait()
    except TimeoutError:
        raise ToolError(f"Stopped at the limit of {seconds:g} seconds.") from None
    finally:
        with suppress(ProcessLookupError):
            process.kill()
        output, error = await asyncio.gather(*streams)
        await process.wait()
    return Found(output, error.decode(errors="replace").strip(), len(output) < MAX_OUTPUT_BYTES)


async def _drain(pipe: asyncio.StreamReader) -> bytes:
    kept = bytearray()
    while chunk := await pipe.read(2**20):
        kept += chunk[: MAX_OUTPUT_BYTES - len(kept)]
    return bytes(kept)


def _memory(pid: int) -> int:
    import psutil

    with suppress(psutil.Error):
        return int(psutil.Process(pid).memory_info().rss)
    return 0
