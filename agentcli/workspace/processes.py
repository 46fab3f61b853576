"""Runs the commands of one run, and sees to it that none outlives the run or agentcli."""

import asyncio
import os
import subprocess
import sys
from collections.abc import Callable, Collection, Mapping, Set
from contextlib import suppress
from itertools import count
from pathlib import Path

from agentcli.errors import ToolError
from agentcli.workspace.sandbox.walls import Cell

# The guard reads the list of sessions each time it changes. Its input ends only when agentcli is
# gone, however that came about, and only then does it pay for starting Python.
_GUARD = 'while read -r line; do sessions=$line; done; exec "$@" "$sessions"'

_UNATTENDED = {
    "TERM": "dumb",
    "PAGER": "cat",
    "GIT_PAGER": "cat",
    "GIT_EDITOR": "true",
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_OPTIONAL_LOCKS": "0",  # or `git status` takes a lock that a sibling's commit trips on
    "PYTHONUNBUFFERED": "1",
}
# These would make bash do something other than what the gate read.
_SHELL_SETTINGS = {"BASH_ENV", "BASHOPTS", "SHELLOPTS", "CDPATH", "GLOBIGNORE", "PWD", "OLDPWD"}


class Processes:
    def __init__(
        self, folder: Path, hidden_env: Callable[[], Set[str]], env: Mapping[str, str]
    ) -> None:
        self._env = {**_UNATTENDED, **env}
        self._folder = folder
        self._hidden_env = hidden_env  # a change of model can add to these
        self._mark = f"_AGENTCLI_{os.urandom(8).hex()}"
        self._numbers = count(1)
        self._guard: subprocess.Popen[bytes] | None = None
        self._running: set[int] = set()
        self._left: set[int] = set()  # sessions that still have members after their shell exited
        self._pipes: set[_Pipe] = set()

    async def execute(
        self,
        command: str,
        seconds: float | None,
        on_output: Callable[[bytes], None],
        cell: Cell | None = None,
    ) -> int | None:
        number = str(next(self._numbers))
        env = self._environment() | (cell.env if cell else {}) | {self._mark: number}
        self._start_guard()
        reading, writing = os.pipe()
        pipe = _Pipe(reading, on_output, self._pipes)
        try:
            shell = await asyncio.create_subprocess_exec(
                *(cell.prefix if cell else ()),
                *("bash", "-c", "--", command),
                cwd=self._folder,
                env={name: value for name, value in env.items() if value is not None},
                stdin=subprocess.DEVNULL,
                stdout=writing,
                stderr=writing,
                start_new_session=True,  # so that it has no terminal to open
            )
        except ValueError:
            raise ToolError("The command holds a character that bash cannot take.") from None
        finally:
            os.close(writing)
        self._running.add(shell.pid)
        self._tell_guard()
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(seconds):
                    code = await shell.wait()
                return code if code >= 0 else 128 - code  # a signal, as a shell would report it
            return None
        finally:
            if shell.returncode is None:
                await self._sweep({shell.pid}, (), number)
                await shell.wait()
            pipe.detach()
            self._running.discard(shell.pid)
            self._left = set(filter(_has_members, {*self._left, shell.pid}))
            self._tell_guard()

    def marked_environment(self) -> dict[str, str]:
        """For a process that a library starts. With it, that one ends as the commands do."""
        self._start_guard()
        return self._environment() | {self._mark: str(next(self._numbers))}

    def listen(
        self, fd: int, on_output: Callable[[bytes], None], on_end: Callable[[], None]
    ) -> None:
        """Read such a process's pipe until its end, or until `close`."""
        _Pipe(fd, on_output, self._pipes).on_end = on_end

    async def close(self) -> None:
        guard, self._guard = self._guard, None
        if guard is None:
            return
        running, left, pipes = self._running, self._left, list(self._pipes)
        mark = self._mark
        # The run may go on at once, and what it starts then is not for this sweep.
        self._running, self._left, self._mark = set(), set(), f"_AGENTCLI_{os.urandom(8).hex()}"
        with guard:  # if this is cancelled, closing its input has the guard finish the job
            await self._sweep(running, left, mark=mark)
            guard.kill()
        for pipe in pipes:
            pipe.close()

    async def _sweep(
        self, running: Collection[int], left: Collection[int], only: str = "", mark: str = ""
    ) -> None:
        from agentcli.workspace.sweep import sweep

        await asyncio.to_thread(sweep, mark or self._mark, [*running], [*left], only)

    def _environment(self) -> dict[str, str]:
        hidden = self._hidden_env() | _SHELL_SETTINGS
        return {
            name: value
            for name, value in os.environ.items()
            if name not in hidden and not name.startswith("BASH_FUNC_")
        } | self._env

    def _start_guard(self) -> None:
        if self._guard is None or self._guard.poll() is not None:
            script = Path(__file__).with_name("sweep.py")
            self._guard = subprocess.Popen(
                ["/bin/sh", "-c", _GUARD, "agentcli", sys.executable, "-P", script, self._mark],
                cwd="/",
                env=self._environment(),
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )

    def _tell_guard(self) -> None:
        if self._guard and self._guard.stdin:
            line = " ".join(map(str, [*self._running, "/", *self._left]))
            with suppress(BrokenPipeError):
                self._guard.stdin.write(f"{line}\n".encode())


class _Pipe:
    """A command's output. It is read while anything writes, so no writer blocks or dies."""

    def __init__(self, fd: int, on_output: Callable[[bytes], None], pipes: set["_Pipe"]) -> None:
        self._fd = fd
        self._on_output: Callable[[bytes], None] | None = on_output
        self.on_end: Callable[[], None] = lambda: None
        self._open = pipes
        pipes.add(self)
        os.set_blocking(fd, False)
        asyncio.get_running_loop().add_reader(fd, self._read)

    def detach(self) -> None:
        """Pass on what is waiting, and drop what processes in the background write later."""
        for _ in range(2):  # the last output, then the end of the file
            self._read()
        self._on_output = None

    def close(self) -> None:
        if self in self._open:
            self._open.remove(self)
            asyncio.get_running_loop().remove_reader(self._fd)
            os.close(self._fd)
            self.on_end()

    def _read(self) -> None:
        if self in self._open:
            with suppress(BlockingIOError):
                if not (chunk := os.read(self._fd, 2**20)):
                    self.close()
                elif self._on_output:
                    self._on_output(chunk)


def _has_members(group: int) -> bool:
    try:
        os.killpg(group, 0)
    except OSError:
        return False
    return True
