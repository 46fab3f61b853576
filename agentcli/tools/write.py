"""write_file and edit_file."""

import asyncio
import re
from pathlib import Path
from typing import Annotated

from msgspec import Meta

from agentcli.errors import ToolError
from agentcli.policy.action import Access, Action
from agentcli.text import count
from agentcli.tools import edits
from agentcli.tools.content import compute, digest, missing, require_text, shown
from agentcli.tools.review import Review, review
from agentcli.tools.tool import Context, Effect, Result, tool

_ATTEMPTS = 20  # each one lost means that another writer got its edit in
_MAKEFILE = re.compile(r"(?:^|/)(?:GNU)?makefile$|\.mk$", re.IGNORECASE)


@tool(Effect.CHANGE)
async def write_file(ctx: Context, path: str, content: str) -> Result:
    """Create a file and its folders, or replace all of a file that you have read."""
    file = ctx.workspace.resolve(path)
    name = shown(ctx, file)
    try:
        before = await ctx.workspace.read(file)
    except FileNotFoundError:
        before = None
    size = len(content) + len(before or b"")
    after = await compute(size, lambda: edits.restyled(before or b"", content))
    change = await compute(size, lambda: review(name, before, after))
    stale = ToolError(f"{name} has changed since you read it. Read it again, then write.")
    if before:
        if str(file) not in ctx.trail.versions:
            raise ToolError(f"{name} exists. Read it before you replace it, or use edit_file.")
        if ctx.trail.versions[str(file)] != await compute(size, lambda: digest(before)):
            raise stale
        if content.count("\ufffd") > before.count("\ufffd".encode()):
            raise ToolError(
                f"{name} has bytes that are not UTF-8. Use edit_file, which keeps them."
            )
    await ctx.permit(Action("write_file", Access.EDIT, str(file), change.diff))
    if after == before:
        return Result(f"{name} already has this content.", "no change")
    if not await _save(ctx, file, before, after):
        raise stale
    ctx.trail.versions[str(file)] = await compute(size, lambda: digest(after))
    lines = len(after.splitlines())
    if lines:
        ctx.trail.saw(str(file), 1, lines)
    verb = "Created" if before is None else "Replaced"
    return _result(f"{verb} {name}: {count(lines, 'line')}.", change)


@tool(Effect.CHANGE)
async def edit_file(
    ctx: Context,
    path: str,
    old: Annotated[str, Meta(description="Exact text, whitespace included, without line numbers")],
    new: str,
    replace_all: bool = False,
) -> Result:
    """Replace `old` with `new` in a file. `old` must occur once, unless replace_all is set."""
    file = ctx.workspace.resolve(path)
    name = shown(ctx, file)
    # A miss quotes the file, so editing is also reading.
    await ctx.permit(Action("edit_file", Access.READ, str(file)))

    def prepare(before: bytes) -> tuple[int, bytes, Review]:
        places = _places(name, before, old, replace_all)
        after = edits.replaced(before, places, new)
        if after == before:
            raise ToolError("`old` and `new` are the same, so there is nothing to change.")
        if _MAKEFILE.search(name) and _indents(old) == {"\t"} and _indents(new) == {" "}:
            raise ToolError("`new` is indented with spaces, but a recipe needs a tab. Use a tab.")
        return len(places), after, review(name, before, after)

    approved = 0
    for _ in range(_ATTEMPTS):
        try:
            before = await ctx.workspace.read(file)
        except (FileNotFoundError, NotADirectoryError):
            raise missing(name) from None
        # Looking for the closest text is slow even in a small file.
        places, after, change = await asyncio.to_thread(prepare, before)
        if not approved:
            await ctx.permit(Action("edit_file", Access.EDIT, str(file), change.diff))
            approved = places
        if places != approved:
            break
        if await _save(ctx, file, before, after):
            return await _edited(ctx, file, (before, after), places, change)
    raise ToolError(f"{name} changed while the edit waited. Read it again, then edit.")


def _places(name: str, data: bytes, old: str, every: bool) -> list[tuple[int, int]]:
    require_text(name, data)
    places = edits.find(data, old)
    if not places:
        raise edits.miss(name, data, old)
    if not every:
        if len(places) == 1:
            places += edits.overlaps(data, old, places[0])
        if len(places) > 1:
            raise edits.ambiguous(name, data, places)
    return places


def _indents(text: str) -> set[str]:
    return set(re.findall(r"^[ \t]", text, re.MULTILINE))


async def _save(ctx: Context, file: Path, before: bytes | None, after: bytes) -> bool:
    """A write cannot be called back, so it is seen through and recorded even when cancelled."""
    writing = asyncio.ensure_future(ctx.workspace.replace(file, before, after))
    try:
        return await asyncio.shield(writing)
    finally:
        await asyncio.wait([writing])
        if not writing.exception() and writing.result():
            ctx.trail.wrote(str(file))
            await ctx.wrote(file, before, after)


async def _edited(
    ctx: Context, file: Path, versions: tuple[bytes, bytes], places: int, change: Review
) -> Result:
    was, now = await compute(len(versions[1]), lambda: [digest(data) for data in versions])
    where = f"at line {change.first}" if places == 1 else f"in {places} places"
    text = f"Edited {shown(ctx, file)} {where}."
    if ctx.trail.versions.get(str(file), was) == was:
        ctx.trail.versions[str(file)] = now
    else:  # the old version stays on record, so write_file cannot undo the other change
        text += " Other parts of it have changed since you read it."
    if places == 1:
        ctx.trail.saw(str(file), change.first, change.last)
    return _result(text, change)


def _result(text: str, change: Review) -> Result:
    if change.syntax_error:
        text += f"\nIt now has a syntax error: {change.syntax_error}"
        return Result(text, f"{change.summary}, syntax error", change.diff)
    return Result(text, change.summary, change.diff)
