"""Serves one editor on stdin and stdout, until it goes."""

import asyncio
import os
import signal
import stat
from typing import cast

import acp
from acp.core import AgentSideConnection

from agentcli.acp.agent import Agent
from agentcli.config.options import Options
from agentcli.errors import UsageError


def serve(options: Options) -> None:
    if options.resume or options.continue_last:
        raise UsageError("The editor chooses the session. Leave out --resume and --continue.")
    if options.trust:
        raise UsageError("--trust would trust every folder that the editor opens. It asks instead.")
    modes = (os.fstat(descriptor).st_mode for descriptor in (0, 1))
    if not all(stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode) for mode in modes):
        raise UsageError(
            "`agentcli acp` talks to an editor through pipes. Give it to yours as the command "
            "of a custom agent."
        )
    asyncio.run(_serve(options))


async def _serve(options: Options) -> None:
    reader, writer = await acp.stdio_streams(limit=2**24)
    # The streams hold copies. No stray print, and no child process, can now reach the protocol.
    with open(os.devnull, "rb") as nothing:  # noqa: PTH123
        os.dup2(nothing.fileno(), 0)
    os.dup2(2, 1)
    agent = Agent(options)
    connection = AgentSideConnection(cast(acp.Agent, agent), writer, reader, listening=False)
    serving = asyncio.create_task(connection.listen())
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        asyncio.get_running_loop().add_signal_handler(number, serving.cancel)
    deaf = asyncio.create_task(writer.wait_closed())  # an editor may close either pipe first
    try:
        await asyncio.wait((serving, deaf), return_when=asyncio.FIRST_COMPLETED)
    finally:
        serving.cancel()
        deaf.cancel()
        await asyncio.gather(serving, deaf, return_exceptions=True)
        # First, so that work is saved as interrupted, and not as cancelled with its request.
        await agent.close()
        await connection.close()
        await agent.close()  # any session that was opening meanwhile
