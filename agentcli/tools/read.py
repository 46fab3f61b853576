"""read_file: one page of a file, with line numbers."""

import asyncio
import codecs
import io
from itertools import islice
from typing import Annotated

from msgspec import Meta, Struct

from agentcli.errors import ToolError
from agentcli.policy.action import Access, Action
from agentcli.text import count
from agentcli.tools.content import compute, digest, missing, require_text, shown
from agentcli.tools.images import image_of, is_image
from agentcli.tools.tool import NOTE_BYTES, Context, Effect, Result, tool

MAX_LINES = 2000


class _Page(Struct, frozen=True):
    text: str
    first: int
    last: int
    total: int


@tool(Effect.READ)
async def read_file(
    ctx: Context,
    path: str,
    offset: Annotated[
        int, Meta(description="First line, from 1; negative counts from the end")
    ] = 1,
    limit: Annotated[int, Meta(ge=1, description="Number of lines")] = MAX_LINES,
    column: Annotated[int, Meta(ge=1, description="To go on within a line that was cut")] = 1,
) -> Result:
    """Read a file. Each line comes after its number and a tab. A long file comes in pages."""
    file = None
    if (served := await ctx.internal_file(path)) is not None:
        name, data = path, served.encode(errors="replace")
    else:
        file = ctx.workspace.resolve(path)
        name = shown(ctx, file)
        await ctx.permit(Action("read_file", Access.READ, str(file)))
        try:
            data = await ctx.workspace.read(file)
        except (FileNotFoundError, NotADirectoryError):
            raise missing(name) from None
        # Always in a thread, since a few kilobytes can hold millions of pixels.
        if is_image(data) and (image := await asyncio.to_thread(image_of, name, data)):
            return Result(f"{name} is an image.", "image", images=(image,))
        require_text(name, data)

    room = ctx.max_bytes - NOTE_BYTES
    page, version = await compute(
        len(data), lambda: (_page(data, offset, min(limit, MAX_LINES), column, room), digest(data))
    )
    if file:
        whole = (offset, limit, column) == (1, MAX_LINES, 1)
        await ctx.before_read(file, version, page.last - page.first + 1, page.total, whole)
        ctx.trail.versions[str(file)] = version
        if page.total:
            ctx.trail.saw(str(file), page.first, page.last)
    if page.last - page.first + 1 == page.total:
        return Result(page.text, count(page.total, "line"))
    return Result(page.text, f"lines {page.first}-{page.last} of {page.total:,}")


def _page(data: bytes, offset: int, limit: int, column: int, room: int) -> _Page:
    data = data.removeprefix(codecs.BOM_UTF8)
    if not data:
        return _Page("[The file is empty.]", 1, 0, 0)
    total = data.count(b"\n") + (not data.endswith(b"\n"))
    first = max(1, total + offset + 1 if offset < 0 else offset)
    if first > total:
        raise ToolError(f"offset={offset} is past the end: the file has {count(total, 'line')}.")
    rows: list[str] = []
    note = ""
    for number, line in enumerate(islice(_from_line(data, first), limit), first):
        text = line.decode(errors="replace").removesuffix("\n").removesuffix("\r")
        start = 0 if rows else column - 1
        row = f"{number}\t{text[start : start + room]}"
        size = len(row.encode()) + 1
        if size > room:
            if not rows:
                rows.append(row.encode()[:room].decode(errors="ignore"))
                end = start + len(rows[0]) - len(f"{number}\t")
                note = (
                    f"[Line {number} is cut at character {end:,} of {len(text):,}. "
                    f"Go on with offset={number}, column={end + 1}.]"
                )
            break
        rows.append(row)
        room -= size
    last = first + len(rows) - 1
    if last < total and not note:
        note = f"[Lines {first}-{last} of {total}. Go on with offset={last + 1}.]"
    return _Page("\n".join([*rows, note] if note else rows), first, last, total)


def _from_line(data: bytes, number: int) -> io.BytesIO:
    """Skips by blocks, since skipping millions of lines in one call would hold the GIL."""
    start, skip, block = 0, number - 1, 2**16
    while (ends := data.count(b"\n", start, start + block)) < skip:
        start, skip = start + block, skip - ends
    lines = io.BytesIO(data)
    lines.seek(start)
    for _ in range(skip):
        lines.readline()
    return lines
