"""Sending one prompt through each front end, in a process of its own."""

import asyncio
import json
import os
import sys
import termios
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from subprocess import DEVNULL, PIPE

from bench.stage import AGENTCLI, Stage

INTERFACES = ("run", "chat", "API", "editor")
PROGRAM = """
import asyncio, agentcli

async def main():
    async with agentcli.open_session(yes=True) as session:
        await agentcli.ask(session, "Go.")
        await session.settled()

asyncio.run(main())
"""


@asynccontextmanager
async def prompted(on: Stage, interface: str) -> AsyncIterator[asyncio.subprocess.Process]:
    keyboard, terminal = os.openpty()
    termios.tcsetwinsize(terminal, (50, 160))
    command, streams = {
        "run": ((AGENTCLI, "run", "--yes", "Go."), (DEVNULL, DEVNULL)),
        "chat": ((AGENTCLI, "chat", "--yes", "Go."), (terminal, terminal)),
        "API": ((sys.executable, "-c", PROGRAM), (DEVNULL, DEVNULL)),
        "editor": ((AGENTCLI, "acp", "--yes"), (PIPE, PIPE)),
    }[interface]
    loop = asyncio.get_running_loop()
    loop.add_reader(keyboard, os.read, keyboard, 1 << 16)
    process = await asyncio.create_subprocess_exec(
        *command, cwd=on.project, env=on.env, stdin=streams[0], stdout=streams[1], stderr=DEVNULL
    )
    editor = asyncio.ensure_future(_edit(on, process)) if interface == "editor" else None
    try:
        yield process
    finally:
        with suppress(ProcessLookupError):
            process.terminate()
        await process.wait()
        if editor:
            await editor
        loop.remove_reader(keyboard)
        os.close(keyboard)
        os.close(terminal)


async def _edit(on: Stage, process: asyncio.subprocess.Process) -> None:
    def send(number: int, method: str, **params: object) -> None:
        message = {"jsonrpc": "2.0", "id": number, "method": method, "params": params}
        process.stdin.write(json.dumps(message).encode() + b"\n")

    send(1, "initialize", protocolVersion=1)
    await process.stdout.readline()
    send(2, "session/new", cwd=str(on.project), mcpServers=[])
    while "result" not in (answer := json.loads(await process.stdout.readline())):
        pass
    prompt = [{"type": "text", "text": "Go."}]
    send(3, "session/prompt", sessionId=answer["result"]["sessionId"], prompt=prompt)
    while await process.stdout.read(1 << 16):
        pass
