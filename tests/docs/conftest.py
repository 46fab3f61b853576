import asyncio
import subprocess
import sys
from pathlib import Path

import pytest

from tests.cli.conftest import cli  # noqa: F401
from tests.docs.manual import BLOCKS
from tests.terminal import Terminal
from tests.tui.conftest import chat, launch, palette  # noqa: F401


@pytest.fixture
def example(request):
    texts = [BLOCKS[name] for name in request.param]
    return texts if texts[1:] else texts[0]


class Shell:
    """A person's bash in the project, with this agentcli on its PATH."""

    def __init__(self, runner, programs):
        self._runner = runner
        self._programs = programs

    async def __call__(self, line):
        ended = await self._runner(line, command=("bash", "-c"))
        assert ended.code == 0, ended.err
        return ended

    async def start(self, line):
        return await self._runner.start(f"exec {line}", command=("bash", "-c"))

    async def chat(self, line, message, *shown):
        """Open the chat, say something, wait for what should show, and leave."""
        async with Terminal(["bash", "-c", line], cwd=self._runner.project) as terminal:
            await terminal.shows("F1 help")
            terminal.type(f"{message}\r")
            await terminal.shows(*shown)
            terminal.type("\x04")
            assert await terminal.exited() == 0

    def stand_in(self, name, script):
        (self._programs / name).write_text(f"#!/bin/sh\n{script}\n")
        (self._programs / name).chmod(0o755)


@pytest.fixture
def shell(cli, tmp_path, monkeypatch):  # noqa: F811
    programs = tmp_path / "bin"
    programs.mkdir()
    monkeypatch.setenv("PATH", f"{programs}:{Path(sys.executable).parent}", prepend=":")
    return Shell(cli, programs)


@pytest.fixture
async def repository(project):
    (project / "cart.py").write_text("total = 1\n")
    script = "git init -q && git add . && git -c user.name=t -c user.email=t@t.test commit -qm one"
    await asyncio.to_thread(subprocess.run, script, shell=True, cwd=project, check=True)
