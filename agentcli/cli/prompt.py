"""The prompt of a headless run: the argument, then whatever is piped in."""

import os
import select
import sys
from contextlib import suppress
from pathlib import Path

from agentcli.cli.streams import tell
from agentcli.config.command import own_command
from agentcli.errors import UsageError

MAX_BYTES = 10_000_000
PATIENCE = 1.5  # seconds for the first byte from a pipe that may never be written to


def whole_prompt(argument: str, *, resuming: bool, wait: bool) -> tuple[str, str]:
    """What was typed and what was piped. Both are empty only when resuming, to run what is due."""
    if argument == "-":
        argument, wait = "", True
    piped = _read() if _has_input(wait or not (argument or resuming)) else ""
    if not (argument or piped or resuming):
        raise UsageError(
            f"There is no prompt. Give one, as in {own_command()} run PROMPT, or pipe one in."
        )
    return argument, piped


def _has_input(needed: bool) -> bool:
    if sys.stdin is None or sys.stdin.isatty():
        return False
    if needed or select.select([sys.stdin], [], [], PATIENCE)[0]:
        return True
    if _in_pipeline():
        tell("Waiting for piped input…")
        return True
    if select.select([sys.stdin], [], [], 0)[0]:  # its writer ended as we looked for it
        return True
    tell("Nothing came on stdin, so it is left out. --stdin waits for it; </dev/null skips it.")
    return False


def _in_pipeline() -> bool:
    """Whether a sibling process writes to our stdin, as in `make 2>&1 | tail | agentcli run …`.

    Such input may start minutes from now, where a pipe inherited from a parent stays idle for
    ever. Only Linux can tell the two apart.
    """
    ours = os.fstat(sys.stdin.fileno())
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if (
                os.path.samestat((process / "fd/1").stat(), ours)
                and int(process.name) != os.getpid()
            ):
                parent = (process / "stat").read_bytes().rpartition(b")")[2].split()[1]
                if int(parent) == os.getppid():
                    return True
    return False


def _read() -> str:
    try:
        os.set_blocking(sys.stdin.fileno(), True)  # or a parent's setting could cut the read short
        data = sys.stdin.buffer.read(MAX_BYTES + 1)
    except OSError:  # nohup leaves a stdin that cannot be read
        return ""
    if len(data) > MAX_BYTES:
        raise UsageError(
            f"The piped input is over the limit of {MAX_BYTES:,} bytes. "
            "Save it in a file and name the file in the prompt."
        )
    if b"\0" in data:
        raise UsageError("The piped input is not UTF-8 text. Convert it, or name it in the prompt.")
    text = data.decode("utf-8-sig", errors="replace").replace("\r\n", "\n")
    return text.strip("\n") if text.strip() else ""
