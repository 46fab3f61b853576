"""An MCP server as the chat shows it."""

import re

from tests.endpoint import call
from tests.terminal import AGENTCLI, Terminal


async def test_states_are_shown_and_a_servers_codes_never_reach_the_terminal(
    configure, endpoint, project, stub
):
    shout = {"command": "sh", "args": ["-c", r"printf '\033[2J\033]0;x\007[/nope] broken' >&2"]}
    configure(mcp_servers={"s": stub.entry(), "bad": shout})
    text = "one \x1b[2Jtwo \x1b]0;title\x07three \x1b[77;77Hfour"
    result = {"content": [{"type": "text", "text": text}], "isError": True}
    endpoint.script("go", call("mcp__s__look", result=result), "Looked.")
    async with Terminal([*AGENTCLI, "--yes"], cwd=project) as terminal:
        terminal.type("go\r")
        await terminal.shows("one two three four", "Looked.")
        terminal.type("/mcp\r")
        await terminal.shows(
            "s  ready · 9 tools", "Read-only: look", "bad  failed", "[/nope] broken"
        )
        assert not re.search(rb"\x1b\[2J|\x1b\]0;|77;77H", terminal.output)
    assert not stub.alive()
