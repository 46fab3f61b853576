"""Checks of an installed agentcli, away from this checkout. `make test-wheel` runs them.

For any other installation: INSTALLED=/path/to/agentcli pytest tests/installed.py
"""

import asyncio
import json
import os
import subprocess
from pathlib import Path

import acp
import pytest
import yaml

from tests.acp.conftest import Editor
from tests.endpoint import call
from tests.terminal import Terminal

CHECKOUT = Path(__file__).parents[1]
COMMAND = Path(os.environ["INSTALLED"]).absolute()


@pytest.fixture(autouse=True)
def on_its_own(monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    monkeypatch.setenv("PATH", os.defpath)


async def output(*arguments, cwd):
    done = await asyncio.to_thread(
        subprocess.run, arguments, cwd=cwd, stdin=subprocess.DEVNULL, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


async def test_it_holds_every_file_of_the_package(project):
    python = COMMAND.resolve().with_name("python")
    where = "import agentcli; agentcli.open_session; print(agentcli.__path__[0])"
    package = Path((await output(python, "-c", where, cwd=project)).strip())
    assert "site-packages" in package.parts
    tracked = await output("git", "ls-files", "agentcli", "themes", cwd=CHECKOUT)
    names = [name.removeprefix("agentcli/") for name in tracked.splitlines()]
    assert names and not [name for name in names if not (package / name).is_file()]


async def test_it_delegates_searches_edits_and_runs(configure, endpoint, project):
    (project / "cart.py").write_text("def total():\n    return 1\n")
    endpoint.script(
        "mend it",
        call("spawn_agent", agent="explore", goal="find total", wait=True),
        call("read_file", path="cart.py"),
        call("edit_file", path="cart.py", old="1", new="2"),
        call("bash", command="tail -1 cart.py | tr -d ' '"),
        "Mended.",
    )
    searches = [call("grep", pattern="return"), call("find_symbol", name="total")]
    endpoint.script("find total", searches, "It is at cart.py:1.")
    ended = json.loads(await output(COMMAND, "run", "mend it", "-y", "-o", "json", cwd=project))
    assert (ended["text"], ended["runs"][0]["status"]) == ("Mended.", "completed")
    assert "return2" in endpoint.requests[-1].last
    found = endpoint.seen("find total")[-1].results
    assert all("cart.py" in text and "Error" not in text for text in found)


async def test_the_chat_opens_in_a_shipped_theme(configure, endpoint, project):
    configure(theme="ember")
    colour = yaml.safe_load((CHECKOUT / "themes/ember.yaml").read_text())["colors"]["background"]
    endpoint.script("hello", "Hello from the wheel.")
    async with Terminal([COMMAND, "chat", "hello"], cwd=project) as terminal:
        await terminal.shows("Hello from the wheel.")
        assert terminal.screen.buffer[15][60].bg == colour.removeprefix("#")


async def test_an_editor_can_use_it(configure, endpoint, project):
    endpoint.script("hello", "Hello, editor.")
    editor = Editor(project)
    async with acp.spawn_agent_process(editor, str(COMMAND), "acp", env=os.environ) as (agent, _):
        editor.agent = agent
        await agent.initialize(protocol_version=acp.PROTOCOL_VERSION)
        await (await editor.begin()).prompt("hello")
        await editor.until(lambda: "Hello, editor." in editor.text())


async def test_init_and_doctor(configure, project):
    assert "Wrote" in await output(COMMAND, "init", cwd=project)
    assert "ok      ripgrep" in await output(COMMAND, "doctor", "--offline", cwd=project)
