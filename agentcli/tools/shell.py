"""bash: one command, with its output kept within bounds."""

import asyncio
import codecs
import re
from collections.abc import Callable
from typing import Annotated

from msgspec import Meta

from agentcli.errors import ToolError
from agentcli.policy.action import Access, Action
from agentcli.text import plain
from agentcli.tools.tool import NOTE_BYTES, Context, Effect, Result, tool

DEFAULT_SECONDS = 120
MAX_SECONDS = 3600
MAX_COMMAND_BYTES = 120_000  # Linux takes 128 KiB in one argument
LIVE_SECONDS = 0.05
LIVE_BYTES = 4096  # of each update to the screen; a flood shows only its newest part


@tool(Effect.CHANGE)
async def bash(
    ctx: Context,
    command: str,
    timeout_seconds: Annotated[
        float, Meta(gt=0, description=f"Default {DEFAULT_SECONDS}, at most {MAX_SECONDS}")
    ] = DEFAULT_SECONDS,
) -> Result:
    """Run a command in a new shell in the project folder, without stdin or a terminal.
    Long output keeps its start and end. What you start with & ends when you finish.
    To read, search or edit files, use the tools for that."""
    if not command.strip():
        raise ToolError("`command` is empty.")
    if len(command.encode()) > MAX_COMMAND_BYTES:
        raise ToolError(f"The command is over {MAX_COMMAND_BYTES:,} bytes. Put it in a script.")
    await ctx.permit(Action("bash", Access.COMMAND, command))
    seconds = min(timeout_seconds, MAX_SECONDS)
    output = _Output(ctx.max_bytes - NOTE_BYTES, ctx.progress)
    code = None
    try:
        code = await ctx.workspace.execute(command, seconds, output.add)
    finally:
        output.show()
        ctx.trail.ran(command, code)
    if code is None:
        summary = "timed out"
        note = f"[Timed out after {seconds:g} s, and was ended. Raise timeout_seconds for more.]"
    else:
        summary, note = f"exit {code}", f"[Exit code {code}]"
    return Result(f"{output.text()}\n{note}".lstrip("\n"), summary, failed=code != 0)


class _Output:
    """Keeps the head and the tail for the model, and feeds the screen at a bounded rate."""

    def __init__(self, room: int, progress: Callable[[str], None]) -> None:
        self._room = room
        self._head = b""
        self._tail = b""
        self._size = 0
        self._progress = progress
        self._unshown = b""
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._timer: asyncio.TimerHandle | None = None

    def add(self, chunk: bytes) -> None:
        self._size += len(chunk)
        self._head += chunk[: self._room - len(self._head)]
        self._tail = (self._tail + chunk)[-self._room :]
        self._unshown = (self._unshown + chunk)[-LIVE_BYTES:]
        if not self._timer:
            self._timer = asyncio.get_running_loop().call_later(LIVE_SECONDS, self.show)

    def show(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer = None
            self._progress(self._decoder.decode(self._unshown))
            self._unshown = b""

    def text(self) -> str:
        head = _readable(self._head)
        if self._size <= self._room and len(head) <= self._room:
            return head.decode()
        head = head[: self._room // 3]
        tail = _readable(self._tail)[len(head) - self._room :]
        return (
            f"{head.decode(errors='ignore')}\n[The middle of {self._size:,} bytes is left out. "
            "To see it, send the output to a file and use grep or read_file.]\n"
            f"{tail.decode(errors='ignore')}"
        )


def _readable(output: bytes) -> bytes:
    """Without terminal codes, and with a line for each state of a progress bar."""
    return plain(re.sub(r"\r+\n?", "\n", output.decode(errors="replace"))).rstrip().encode()
