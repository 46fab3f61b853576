"""The protocol's own reference servers, fetched from npm and PyPI and run on stdio."""

import json
import shutil
import subprocess
import sys

import psutil
import pytest

from tests.endpoint import call

pytestmark = [
    pytest.mark.slow,
    pytest.mark.timeout(600),
    pytest.mark.skipif(not shutil.which("npx"), reason="needs Node.js"),
]


async def test_three_servers_at_once(open_session, configure, endpoint, project, tmp_path):
    def npx(name, *arguments):
        words = ["-y", f"@modelcontextprotocol/server-{name}", *arguments]
        return {"command": "npx", "args": words, "start_seconds": 300}

    venv = tmp_path / "venv"
    subprocess.run([sys.executable, "-m", "venv", venv], check=True)
    subprocess.run([venv / "bin/pip", "install", "-q", "mcp-server-git"], check=True)
    subprocess.run(["git", "init", "-q", project], check=True)
    configure(models={"big": {"sees_images": True}})
    servers = {
        "all": npx("everything", "stdio"),
        "files": npx("filesystem", str(project)),
        "git": {"command": str(venv / "bin/mcp-server-git")},
    }
    calls = [
        call("mcp__all__echo", message="hello"),
        call("mcp__all__get-tiny-image"),
        call("mcp__all__get-resource-links", count=2),
        call("mcp__all__get-sum", a="one"),
        call("mcp__files__write_file", path=str(project / "a.txt"), content="written"),
        call("mcp__files__read_text_file", path=str(project / "a.txt")),
        call("mcp__git__git_status", repo_path=str(project)),
    ]
    endpoint.script("go", calls, "ok")
    session = await open_session(interactive=False, mcp_servers=servers)
    for server in session.servers.all.values():
        await server.settled.wait()
        assert server.state == "ready", server.problem
    await session.ask("go")
    echo, image, links, wrong, _, read, status = endpoint.requests[-1].results
    assert "hello" in echo and "[Image 1]" in image and links.count("://") == 2
    assert "data:image/png" in json.dumps(endpoint.requests[-1].messages)
    assert "invalid" in wrong.lower() and read == "written" and "a.txt" in status
    uses = session.servers.tools(session.servers.find("files"))
    assert (uses["mcp__files__read_file"], uses["mcp__files__write_file"]) == ("reads", "changes")
    started = psutil.Process().children(recursive=True)
    await session.close()
    assert not psutil.wait_procs(started, timeout=10)[1]
