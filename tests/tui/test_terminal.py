"""The real program in a real pseudo-terminal."""

import asyncio
import os
import re
import signal
import sys

import pytest

from tests.endpoint import Reply, call
from tests.terminal import AGENTCLI, Terminal

pytestmark = pytest.mark.usefixtures("configure")

BUGGY = """
from agentcli.tui import commands
commands.command("bug")(lambda app, text: 1 / 0)
from agentcli.cli import main
main()
"""


async def test_change_delegate_watch_leave_and_resume(endpoint, project):
    (project / "cart.py").write_text("def total(items):\n    return sum(items)\n")
    reviewing = asyncio.Event()
    endpoint.script(
        "round the total",
        call("read_file", path="cart.py"),
        call("edit_file", path="cart.py", old="sum(items)", new="round(sum(items), 2)"),
        call("spawn_agent", goal="Check the callers", agent="explore"),
        "Rounded, and a check is under way.",
        "The check agrees.",
        lambda request: f"I remember: {'cart.py:2' in request.history}.",
    )
    endpoint.script(
        "Check the callers",
        call("read_file", path="cart.py"),
        Reply("Only cart.py:2 adds prices.", hold=reviewing),
    )
    async with Terminal(AGENTCLI, cwd=project) as terminal:
        await terminal.shows("F1 help")
        terminal.type("round the total\r")
        await terminal.shows("+     return round(sum(items), 2)", "y approve")
        terminal.type("y\r")
        await terminal.shows("Check the callers", "small", "read_file", "at worst", "y approve")
        terminal.type("y\r")
        await terminal.shows("a check is under way", "└─● a1 explore", "1 running")
        reviewing.set()
        await terminal.shows("The check agrees.", "1/1 citations hold", "1 new", "✓ a1 Only")
        terminal.type("\t\t\r")
        await terminal.shows("Chat › a1 explore", "Receipt", "cited cart.py:2")
        terminal.type("\x04")
        assert await terminal.exited() == 0
        farewell = terminal.output.rpartition(b"\x1b[?1049l")[2].decode()
    assert "round(sum(items), 2)" in (project / "cart.py").read_text()
    assert "Session stats" in farewell
    session = re.search(r"--resume ([\w-]+)", farewell)[1]
    async with Terminal([*AGENTCLI, "--resume", session], cwd=project) as terminal:
        await terminal.shows("› round the total", "The check agrees.", "└─✓ a1 explore")
        terminal.type("do you remember?\r")
        await terminal.shows("I remember: True.")


async def test_early_keys_a_big_paste_and_control_codes(endpoint, project):
    codes = ["one \x1b[2", "Jtwo \x1b]0;tit", "le\x07three \x1b[77;77Hfour"]
    shell = call("bash", command=r"printf 'a\033[2Jb\033]0;title\007c'")
    endpoint.script("early", shell, Reply(deltas=[{"content": c} for c in codes]), "Pasted.")
    pasted = "\n".join(f"{number} 안녕하세요" for number in range(300))
    async with Terminal([*AGENTCLI, "--yes"], cwd=project) as terminal:
        terminal.type("early\r")
        await terminal.shows("│ abc", "one two three four")
        await terminal.send(b"\x1b[200~" + pasted.replace("\n", "\r").encode() + b"\x1b[201~", 7)
        await terminal.shows("[paste 1: 300 lines]")
        assert len(endpoint.requests) == 2
        terminal.type("\r")
        await terminal.shows("Pasted.")
        assert not re.search(rb"\x1b\[2J|\x1b\]0;|77;77H", terminal.output)
    assert endpoint.requests[2].last == pasted


@pytest.mark.parametrize("ending", ["/quit\r", "\x03\x03", "/bug\r", "SIGTERM", "hang up"])
async def test_every_ending_restores_the_terminal_and_saves(endpoint, project, home, ending):
    from agentcli.config.options import Options
    from agentcli.runtime.session import Session

    endpoint.script("go", Reply("Streaming now", hold=asyncio.Event()))
    async with Terminal([sys.executable, "-c", BUGGY, "chat", "go"], cwd=project) as terminal:
        await terminal.shows("Streaming now")
        if ending == "hang up":
            terminal.hang_up()
        elif ending == "SIGTERM":
            terminal.process.send_signal(signal.SIGTERM)
        else:
            terminal.type(ending)
        code = await terminal.exited()
        if ending != "hang up":
            assert code == (ending == "/bug\r")
            assert terminal.settings == terminal.settings_before
            modes = dict(re.findall(rb"\x1b\[\?(\d+)([hl])", terminal.output))
            assert {mode for mode, state in modes.items() if state == b"h"} == {b"7", b"25"}
            assert b"Traceback" not in terminal.output
    if ending == "/bug\r":
        assert "ZeroDivisionError" in (home / "agentcli.log").read_text()
    session = await Session.open(Options(folder=project, continue_last=True), interactive=True)
    texts = [message.text for message in await session.transcript("root")]
    await session.close()
    assert texts[0] == "go"
    assert "Streaming now" in texts[1]


async def test_markup_stays_text_and_the_absent_person_is_called(endpoint, project):
    odd = "[/nope] [k=a,\n[b"
    (project / "[b f[k=a,.txt").touch()
    away = asyncio.Event()
    endpoint.script(
        "go",
        Reply(calls=[call("bash", command=f"echo '{odd}'; ls > x; cat x")], hold=away),
        call("spawn_agent", goal="fail", description="[/nope] [b"),
        then="Noted.",
    )
    endpoint.script("fail", Reply(f"refused {odd}", status=400))
    async with Terminal([*AGENTCLI, "--allow", "spawn_agent"], cwd=project) as terminal:
        await terminal.shows("agent · big")
        terminal.type("\x1b[O" + "go\r")  # the window loses the focus
        await terminal.shows("› go")
        away.set()
        await terminal.shows("echo '[/nope] [k=a,", "[b'; ls", "y approve")
        assert b"\x1b]9;agentcli: main wants to run\x1b\\\a" in terminal.output
        terminal.type("\x1b[Iy")
        await terminal.shows("│ [/nope] [k=a,", "│ [b f[k=a,.txt", "refused [/nope] [k=a,")
        terminal.type("\x14")
        await terminal.shows("Timeline", "✗ a1 general [/nope]")
        terminal.resize(60, 20)
        await terminal.until(lambda text: "Inbox" not in text and "inbox 1" in text)
        assert terminal.output.count(b"\x1b]9;") == 1


async def test_the_editor_and_no_color(endpoint, project):
    endpoint.script("draft", "```python\nx = 1\n```")
    editor = """sh -c 'read line; echo " $line" >> "$0"'"""
    env = {"VISUAL": editor.replace("read", "echo ready; read"), "NO_COLOR": "1"}
    async with Terminal(AGENTCLI, cwd=project, env=env) as terminal:
        terminal.type("draft\x07")
        await terminal.shows("ready")
        terminal.type("from the editor\n")
        await terminal.shows("› draft from the editor")
        terminal.type("\r")
        await terminal.shows("x = 1")
        assert not re.search(rb"\x1b\[([\d;]*;)?([349][0-8]|10[0-7])(;[\d;]*)?m", terminal.output)


async def test_a_copy_also_reaches_the_desktop(endpoint, project, tmp_path, monkeypatch):
    endpoint.script("hello", "Grüße.")
    (programs := tmp_path / "bin").mkdir()
    os.mkfifo(pasted := tmp_path / "pasted")
    for name in ("pbcopy", "wl-copy", "xclip"):
        (programs / name).write_text(f"#!/bin/sh\ncat > {pasted}\n")
        (programs / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(programs), prepend=os.pathsep)
    async with Terminal(AGENTCLI, cwd=project) as terminal:
        terminal.type("hello\r")
        await terminal.shows("Grüße.")
        terminal.type("/copy\r")
        await terminal.shows("Copied")
        assert await asyncio.to_thread(pasted.read_text, "utf-8") == "Grüße."
