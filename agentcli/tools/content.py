"""What the file tools share: how a file is named, versioned and worked on."""

import asyncio
import codecs
import hashlib
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TypeVar

from agentcli.errors import ToolError
from agentcli.tools.tool import NOTE_BYTES, Context
from agentcli.workspace.folder import QUICK_BYTES

T = TypeVar("T")


def shown(ctx: Context, path: Path) -> str:
    """The path as a model should cite it, as text even where its bytes are not UTF-8."""
    name = str(path).removeprefix(f"{ctx.workspace.root}/")
    return name.encode(errors="replace").decode()


def missing(name: str) -> ToolError:
    return ToolError(f"{name} does not exist. List the files to find the right path.")


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:24]


def require_text(name: str, data: bytes) -> None:
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise ToolError(f"{name} is UTF-16. Convert it with `iconv -f UTF-16 -t UTF-8` in bash.")
    if b"\0" in data[:8192]:
        raise ToolError(f"{name} is a binary file of {len(data):,} bytes. Inspect it with bash.")


def fitting(ctx: Context, rows: Iterable[str]) -> list[str]:
    """The first rows that one result has room for, and at least one."""
    kept: list[str] = []
    room = ctx.max_bytes - NOTE_BYTES
    for row in rows:
        room -= len(row.encode()) + 1
        if room < 0 and kept:
            break
        kept.append(row)
    return kept


async def compute(size: int, work: Callable[[], T]) -> T:
    """Keep work on much data off the event loop."""
    return work() if size <= QUICK_BYTES else await asyncio.to_thread(work)
