"""Calls a function in a process of its own.

Native libraries cannot be interrupted in a thread, and their memory would stay with the screen.
"""

from __future__ import annotations

import importlib
import os
import sys
import threading
import time
from typing import TYPE_CHECKING, Any, TypeVar, get_type_hints

import msgspec

from agentcli.errors import ToolError

if TYPE_CHECKING:
    from agentcli.workspace import Workspace

T = TypeVar("T")


async def apart(
    workspace: Workspace, function: str, returns: type[T], seconds: float, **arguments: Any
) -> T:
    """`function` is `module:name` within this package. Its ToolError is raised here."""
    command = [sys.executable, "-P", "-m", __name__, function, str(os.getpid())]
    found = await workspace.run_program(command, msgspec.msgpack.encode(arguments), seconds)
    try:
        fault, value = msgspec.msgpack.decode(found.output)
    except msgspec.DecodeError:
        cause = found.error.rpartition("\n")[2][:300] or "no reason given"
        raise ToolError(f"The process that did the work broke off: {cause}") from None
    if fault:
        raise ToolError(fault)
    return msgspec.convert(value, returns)


def _serve(target: str, parent: str) -> None:
    threading.Thread(target=_end_with, args=(int(parent),), daemon=True).start()
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever a library prints must not mix with the answer
    module, name = target.split(":")
    function = getattr(importlib.import_module(f"agentcli.tools.{module}"), name)
    hints, given = get_type_hints(function), msgspec.msgpack.decode(sys.stdin.buffer.read())
    try:
        answer = "", function(**{key: msgspec.convert(given[key], hints[key]) for key in given})
    except (ToolError, OSError) as error:
        answer = str(error), None
    answers.write(msgspec.msgpack.encode(answer))
    answers.flush()
    os._exit(0)  # without waiting for a library's threads


def _end_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.2)
    os._exit(1)


if __name__ == "__main__":
    _serve(*sys.argv[1:])
