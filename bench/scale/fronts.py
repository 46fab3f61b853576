"""The four front ends, each in a process of its own, driven as a person or a program would."""

import asyncio
import json
import os
import sys
import termios
import time
from contextlib import suppress
from subprocess import DEVNULL, PIPE
from typing import Any

import psutil

from bench.scale.model import Model, require
from bench.stage import AGENTCLI, Stage

PROMPT = "Go."


class Front:
    name: str

    def __init__(self, on: Stage, model: Model) -> None:
        self.on, self.model = on, model
        self.peak = 0  # bytes of resident memory
        self.output = bytearray()
        self._process: asyncio.subprocess.Process | None = None

    async def start(self, resume: str = "") -> None:
        """Launch it, and send the prompt."""
        raise NotImplementedError

    async def launch(self, resume: str = "") -> float:
        """The seconds from launch to the first request, which then waits for its reply."""
        await self.stop()
        started = time.perf_counter()
        await self.start(resume)
        return await self.model.asked() - started

    async def stop(self) -> None:
        if self._process:
            with suppress(ProcessLookupError):
                self._process.terminate()
            await self._watching
            self._process = None

    async def shows(self, text: str) -> None:
        wanted, searched = text.encode(), 0
        while self.output.find(wanted, searched) < 0:
            require(not self._watching.done(), f"It ended without showing {text!r}.")
            searched = max(0, len(self.output) - len(wanted))
            await asyncio.sleep(0.001)

    async def _spawn(self, *command: str, terminal: int | None = None) -> None:
        streams = dict.fromkeys(("stdin", "stdout"), terminal or PIPE)
        self.output.clear()
        self._process = await asyncio.create_subprocess_exec(
            *command, cwd=self.on.project, env=self.on.env, stderr=DEVNULL, **streams
        )
        self._watching = asyncio.gather(self._weigh(), self._read())

    async def _weigh(self) -> None:
        with suppress(psutil.Error):
            watched = psutil.Process(self._process.pid)
            while self._process.returncode is None:
                self.peak = max(self.peak, watched.memory_info().rss)
                await asyncio.sleep(0.005)
        await self._process.wait()

    async def _read(self) -> None:
        while self._process.stdout and (data := await self._process.stdout.read(1 << 20)):
            self.output += data

    async def _exchange(self, line: str, answer: str) -> bytes:
        """Write a line, and return the one that begins with `answer`."""
        self.output.clear()
        self._process.stdin.write(f"{line}\n".encode())
        await self.shows(answer)
        start = self.output.index(answer.encode())
        while (end := self.output.find(b"\n", start)) < 0:
            await asyncio.sleep(0.001)
        return bytes(self.output[start:end])


def _options(resume: str) -> tuple[str, ...]:
    return ("--yes", "--resume", resume) if resume else ("--yes",)


class Run(Front):
    name = "`run`"

    async def start(self, resume: str = "") -> None:
        await self._spawn(AGENTCLI, "run", *_options(resume), PROMPT)
        self._process.stdin.close()

    async def command(self, *arguments: str) -> float:
        """The seconds that a whole command takes, start-up included."""
        started = time.perf_counter()
        await self._spawn(AGENTCLI, *arguments)
        require(await self._process.wait() == 0, f"agentcli {' '.join(arguments)} failed.")
        seconds = time.perf_counter() - started
        await self._watching
        return seconds


class Chat(Front):
    name = "Chat"

    async def start(self, resume: str = "") -> None:
        self._keyboard, self._terminal = os.openpty()
        termios.tcsetwinsize(self._terminal, (50, 160))
        asyncio.get_running_loop().add_reader(
            self._keyboard, lambda: self.output.extend(os.read(self._keyboard, 1 << 16))
        )
        await self._spawn(AGENTCLI, "chat", *_options(resume), PROMPT, terminal=self._terminal)

    async def type(self, keys: str, until: str) -> float:
        """The seconds from the keys to a text that the screen then draws."""
        await asyncio.sleep(0.3)  # a person's pause, in which the last keys have had their effect
        self.output.clear()
        started = time.perf_counter()
        os.write(self._keyboard, keys.encode())
        await self.shows(until)
        return time.perf_counter() - started

    async def stop(self) -> None:
        if self._process:
            await super().stop()
            asyncio.get_running_loop().remove_reader(self._keyboard)
            os.close(self._keyboard)
            os.close(self._terminal)


class Api(Front):
    name = "Python API"
    PROGRAM = f"""
import asyncio, sys, agentcli

async def main():
    async with agentcli.open_session(yes=True, resume=sys.argv[1] or None) as session:
        await agentcli.ask(session, {PROMPT!r})
        await session.settled()
        print("settled", flush=True)
        while await asyncio.to_thread(sys.stdin.readline):
            print("undo:", await session.work.undo(), flush=True)

asyncio.run(main())
"""
    TIMING = """
import asyncio, time
from agentcli import list_sessions, search_sessions

started = time.perf_counter()
print(len(asyncio.run({call})), 1000 * (time.perf_counter() - started), "ms")
"""

    async def start(self, resume: str = "") -> None:
        await self._spawn(sys.executable, "-c", self.PROGRAM, resume)

    async def timed(self, call: str, length: int) -> float:
        """Milliseconds for a function that returns a list, in a process that has imported it."""
        await self._spawn(sys.executable, "-c", self.TIMING.format(call=call))
        await self._process.wait()
        await self.shows("ms")
        found, took, _ = self.output.split()[-3:]
        require(int(found) == length, f"{call} gave {int(found)} and not {length}.")
        return float(took)

    async def undo(self) -> float:
        await self.shows("settled")
        started = time.perf_counter()
        await self._exchange("", "undo:")
        return time.perf_counter() - started


class Editor(Front):
    name = "Editor"

    async def connect(self) -> None:
        await self._spawn(AGENTCLI, "acp", "--yes")
        await self.request("initialize", protocolVersion=1)

    async def start(self, resume: str = "") -> None:
        await self.connect()
        place = {"cwd": str(self.on.project), "mcpServers": []}
        if resume:
            await self.request("session/load", sessionId=resume, **place)
        session = resume or (await self.request("session/new", **place))["sessionId"]
        prompt = [{"type": "text", "text": PROMPT}]
        line = _request("session/prompt", sessionId=session, prompt=prompt)
        self._process.stdin.write(f"{line}\n".encode())

    async def request(self, method: str, **params: object) -> Any:
        opening = f'{{"jsonrpc":"2.0","id":"{method}"'
        answer = json.loads(await self._exchange(_request(method, **params), opening))
        require("result" in answer, f"{method} failed: {answer}")
        return answer["result"]


def _request(method: str, **params: object) -> str:
    return json.dumps({"jsonrpc": "2.0", "id": method, "method": method, "params": params})


FRONTS = (Run, Chat, Api, Editor)
