import asyncio
import json
import sys
from contextlib import suppress
from dataclasses import dataclass
from subprocess import DEVNULL, PIPE

import pytest


@dataclass
class Ended:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


class Cli:
    """Runs the real command in the project's folder."""

    def __init__(self, project):
        self.project = project
        self.started = []

    async def __call__(self, *arguments, piped=None, **streams):
        if piped is not None:
            streams["stdin"] = PIPE
        return await self.ended(await self.start(*arguments, **streams), piped)

    async def start(self, *arguments, command=(sys.executable, "-m", "agentcli"), **streams):
        streams = {"stdin": DEVNULL, "stdout": PIPE, "stderr": PIPE} | streams
        process = await asyncio.create_subprocess_exec(
            *command, *arguments, cwd=self.project, **streams
        )
        self.started.append(process)
        return process

    async def ended(self, process, piped=None):
        out, err = await process.communicate(piped)
        assert b"Traceback" not in err
        return Ended(process.returncode, (out or b"").decode(), err.decode())


@pytest.fixture
async def cli(project):
    cli = Cli(project)
    yield cli
    for process in cli.started:
        with suppress(ProcessLookupError):
            process.kill()
        await process.wait()
