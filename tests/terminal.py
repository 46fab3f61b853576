"""A program in a pseudo-terminal of its own, and what its screen shows.

async with Terminal(AGENTCLI, cwd=project) as terminal:
    await terminal.shows("F1 help")
    terminal.type("hello\\r")
"""

import asyncio
import os
import re
import subprocess
import sys
import termios
from contextlib import suppress

import pyte

AGENTCLI = [sys.executable, "-c", "from agentcli.cli import main; main()"]
PATIENCE = 30  # seconds

# Keyboard protocols and queries that pyte would print as text.
_UNKNOWN = re.compile(rb"\x1b\[[<>=][\d;]*u|\x1b\[\?\d+\$p")
_UNFINISHED = re.compile(rb"\x1b(\[[\d;<>=?$]*)?$")
_FRAME_START, _FRAME_END = b"\x1b[?2026h", b"\x1b[?2026l"
# Runs in the child. Unlike preexec_fn, it is safe when the tests have threads.
_LOGIN = "import os, sys; os.login_tty(0); os.execvp(sys.argv[1], sys.argv[1:])"


class Terminal:
    def __init__(self, command, *, cwd, env=None, size=(120, 36)):
        self.output = b""  # every byte that the program wrote
        self.screen = pyte.Screen(*size)
        self._stream = pyte.ByteStream(self.screen)
        self._parsed = 0
        self._changed = asyncio.Event()
        self._fd, self._tty = os.openpty()
        termios.tcsetwinsize(self._tty, size[::-1])
        self.settings_before = self.settings
        inherited = {k: v for k, v in os.environ.items() if k not in ("COLUMNS", "LINES")}
        self.process = subprocess.Popen(
            [sys.executable, "-Sc", _LOGIN, *map(str, command)],
            cwd=cwd,
            env=inherited | {"TERM": "xterm-256color", "COLORTERM": "truecolor"} | (env or {}),
            stdin=self._tty,
        )
        os.set_blocking(self._fd, False)

    async def __aenter__(self):
        asyncio.get_running_loop().add_reader(self._fd, self._read)
        return self

    async def __aexit__(self, *_):
        self.hang_up()
        try:
            await asyncio.to_thread(self.process.wait, 10)
        finally:
            self.process.kill()
            os.close(self._tty)

    @property
    def settings(self):
        return termios.tcgetattr(self._tty)

    @property
    def text(self):
        fresh = _UNFINISHED.sub(b"", self.output[self._parsed :])
        if (start := fresh.rfind(_FRAME_START)) > fresh.rfind(_FRAME_END):
            fresh = fresh[:start]  # half a frame would mix two screens
        self._parsed += len(fresh)
        self._stream.feed(_UNKNOWN.sub(b"", fresh))
        rows = (self.screen.buffer[y] for y in range(self.screen.lines))
        columns = range(self.screen.columns)
        return "\n".join("".join(row[x].data for x in columns).rstrip() for row in rows)

    def type(self, keys):
        os.write(self._fd, keys.encode())

    async def send(self, data, piece=1024):
        """Write bytes of any length, a piece at a time."""
        while data:
            with suppress(BlockingIOError):
                data = data[os.write(self._fd, data[:piece]) :]
            await asyncio.sleep(0)

    def resize(self, columns, rows):
        self.screen.resize(rows, columns)
        termios.tcsetwinsize(self._fd, (rows, columns))

    def hang_up(self):
        """Close the terminal, as closing its window does."""
        if self._fd is not None:
            asyncio.get_running_loop().remove_reader(self._fd)
            os.close(self._fd)
            self._fd = None

    async def until(self, test):
        """Wait until the screen's text passes the test, and return it."""
        try:
            async with asyncio.timeout(PATIENCE):
                while not test(text := self.text):
                    self._changed.clear()
                    await self._changed.wait()
        except TimeoutError:
            raise AssertionError(f"The screen stayed at:\n{self.text}") from None
        return text

    async def shows(self, *wanted):
        return await self.until(lambda text: all(each in text for each in wanted))

    async def exited(self):
        """Wait for the exit code, with all of the output read."""
        code = await asyncio.to_thread(self.process.wait, PATIENCE)
        while self._fd is not None and self._read():
            pass
        return code

    def _read(self):
        with suppress(OSError):
            data = os.read(self._fd, 1 << 16)
            self.output += data
            if b"\x1b[?2026$p" in data:
                self.type("\x1b[?2026;2$y")  # yes, do mark the frames
            self._changed.set()
            return data
        return b""
