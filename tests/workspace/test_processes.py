import asyncio
import subprocess
import sys

import psutil

from agentcli.workspace.folder import Folder

# One with no environment, and one that leaves the session as a daemon does.
STRAYS = f"""env -i sleep 60 & echo $!
'{sys.executable}' -c "import subprocess as s
print(s.Popen(['sleep', '60'], start_new_session=True).pid)"
"""
OWNER = """import asyncio, os, pathlib, sys
from agentcli.workspace.folder import Folder
asyncio.run(Folder(pathlib.Path()).execute(sys.argv[1], 60, lambda out: os.write(1, out)))
"""


def alive(pids):
    states = {p.pid: p.info["status"] for p in psutil.process_iter(["status"])}
    return [pid for pid in pids if states.get(int(pid), "zombie") != "zombie"]


async def test_a_timeout_ends_even_what_ignores_sigterm(project):
    folder, output = Folder(project), bytearray()
    command = "sleep 60 & echo $!; trap '' TERM; sleep 60 & echo $!; wait"
    assert await folder.execute(command, 1, output.extend) is None
    first, second, *_ = output.split()  # bash may add that a child was killed
    assert not alive([first, second])
    await folder.close()


async def test_background_processes_last_until_the_run_ends(project):
    folder, output = Folder(project), bytearray()
    assert await folder.execute(STRAYS, 30, output.extend) == 0
    assert len(alive(output.split())) == 2
    await folder.close()
    assert not alive(output.split())
    assert await folder.execute("exit 3", 30, output.extend) == 3
    await folder.close()


async def test_nothing_outlives_a_killed_agentcli(project):
    arguments = [sys.executable, "-c", OWNER, f"{STRAYS}echo $$; wait"]
    with subprocess.Popen(arguments, cwd=project, stdout=subprocess.PIPE) as owner:
        pids = [owner.stdout.readline() for _ in range(3)]
        assert len(alive(pids)) == 3
        owner.kill()
    async with asyncio.timeout(20):
        while alive(pids):
            await asyncio.sleep(0.02)
