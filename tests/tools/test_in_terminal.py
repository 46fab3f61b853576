"""Commands under the real program, in a real pseudo-terminal."""

import asyncio
import os

import psutil
import pytest

from tests.endpoint import Reply, call
from tests.terminal import AGENTCLI, Terminal
from tests.workspace.test_processes import alive

pytestmark = pytest.mark.usefixtures("configure")


async def test_commands_get_no_keys_and_end_when_the_terminal_closes(endpoint, project):
    for name in ("hold", "up"):
        os.mkfifo(project / name)
    endpoint.script(
        "begin",
        call("bash", command="echo WAIT''ING; cat hold; read line; echo read=$?; cat /dev/tty"),
        call("bash", command=r"head -c 200000000 /dev/zero | tr '\0' '\377'; echo LAST"),
        [
            call("bash", command="echo $$ > pid; echo > up; sleep 60", background=True),
            call("bash", command="cat up"),
            call("spawn_agent", goal="think long"),
        ],
        "All under way.",
    )
    endpoint.script("think long", Reply("Hm", hold=asyncio.Event()))
    async with Terminal([*AGENTCLI, "--yes"], cwd=project) as terminal:
        await terminal.shows("F1 help")
        terminal.type("begin\r")
        await terminal.shows("WAITING")
        terminal.type("typed meanwhile")
        await terminal.shows("typed meanwhile")
        await asyncio.to_thread((project / "hold").write_text, "")
        await terminal.shows("All under way.")
        await endpoint.until("think long")
        assert psutil.Process(terminal.process.pid).memory_info().rss < 190_000_000
        pid, requests = (project / "pid").read_text(), len(endpoint.requests)
        assert alive([pid])
        terminal.hang_up()
        await terminal.exited()
    assert not alive([pid]) and len(endpoint.requests) == requests
    reading, flood = endpoint.seen("begin")[-1].results[:2]
    assert "read=1" in reading and "/dev/tty" in reading and "typed" not in reading
    assert "left out" in flood and flood.endswith("LAST\n[Exit code 0]")
