"""The real command, on real pipes."""

import asyncio
import json
import signal
import sys
from subprocess import PIPE

import acp
import psutil
import pytest

import agentcli
from agentcli.acp.serve import serve
from agentcli.config.options import Options
from tests.acp.conftest import Editor
from tests.endpoint import call

COMMAND = (sys.executable, "-m", "agentcli", "acp")


@pytest.mark.parametrize("leaving", ["closes stdin", "sends SIGTERM"])
async def test_it_ends_cleanly_when_the_editor_goes(leaving, configure, endpoint, project):
    endpoint.script("go", call("bash", command="echo $$; sleep 60"))
    process = await asyncio.create_subprocess_exec(
        *COMMAND, "--yes", stdin=PIPE, stdout=PIPE, stderr=PIPE, cwd="/"
    )
    # Everything that it writes goes to the client through here, and must be JSON-RPC.
    lines = asyncio.StreamReader()

    async def check_lines():
        async for line in process.stdout:
            assert json.loads(line)["jsonrpc"] == "2.0"
            lines.feed_data(line)
        lines.feed_eof()

    checking, editor = asyncio.create_task(check_lines()), Editor(project)
    editor.agent = acp.connect_to_agent(editor, process.stdin, lines)
    try:
        hello = await editor.agent.initialize(protocol_version=99)
        assert (hello.protocol_version, hello.agent_info.name) == (1, "agentcli")
        await editor.begin()
        turn = asyncio.create_task(editor.prompt("go"))
        await editor.until(lambda: any(u.content for u in editor.of("tool_call_update")))
        shell = int(editor.of("tool_call_update")[-1].content[0].content.text.strip("`\n"))
        process.stdin.close() if leaving == "closes stdin" else process.send_signal(signal.SIGTERM)
        assert await process.wait() == 0 and await process.stderr.read() == b""
        await checking
        await asyncio.gather(turn, return_exceptions=True)
    finally:
        await editor.agent.close()
        if process.returncode is None:
            process.kill()
    assert not psutil.pid_exists(shell)
    async with agentcli.open_session(resume=editor.id) as session:
        assert session.run("root").status == "interrupted"


@pytest.mark.parametrize(
    ("options", "why"),
    [({}, "custom agent"), ({"trust": True}, "asks"), ({"resume": "a"}, "chooses")],
)
def test_what_cannot_be_served_is_explained(options, why, capfd):
    with pytest.raises(agentcli.UsageError, match=why):
        serve(Options(**options))
