"""glob and grep, on ripgrep."""

import heapq
import os
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct

from agentcli.errors import ToolError
from agentcli.policy import globs
from agentcli.policy.action import Access, Action
from agentcli.text import count
from agentcli.tools.content import compute, fitting, missing, shown
from agentcli.tools.tool import Context, Effect, Result, tool
from agentcli.workspace import Found

MAX_RESULTS = 200
MAX_COLUMNS = 400

WALK = ("--hidden", "--no-require-git", "--glob=!.git", "--null")
_LINES = ("--line-number", "--with-filename", "--no-heading", "--crlf", "--engine=auto")
_CUT = (f"--max-columns={MAX_COLUMNS}", "--max-columns-preview")
_MATCH = re.compile(rb"^\./([^\0\n]+)\0(\d+):([^\n]*)\n", re.MULTILINE)

Where = Annotated[str, Meta(description="Default: the project")]
Skip = Annotated[int, Meta(ge=0, description="Results to skip")]


class _Hit(Struct, frozen=True):
    file: Path
    line: int = 0
    text: str = ""

    def row(self, ctx: Context) -> str:
        return shown(ctx, self.file) + (f":{self.line}:{self.text}" if self.line else "")


@tool(Effect.READ)
async def glob(
    ctx: Context,
    pattern: Annotated[
        str, Meta(description="Such as src/**/*.{ts,tsx}; *.py matches at any depth")
    ],
    path: Where = ".",
    offset: Skip = 0,
) -> Result:
    """List files by name. Leaves out ignored and secret files."""
    if pattern.startswith(("/", "~/", "../")):  # the folder belongs in `path`, for the gate to see
        start = re.match(r"[^*?\[{]*/", pattern)
        assert start
        path, pattern = str(Path(path, start[0])), f"./{pattern[start.end() :] or '*'}"
        path = path.removeprefix("./")
    folder, single = await enter(ctx, "glob", path)
    if single:
        raise ToolError(f"{path} is a file. `path` is the folder to list.")
    found = await ctx.workspace.ripgrep(["--files", *WALK, *_narrowed(pattern), "./"], folder)

    def hits() -> Iterator[_Hit]:
        wanted = _wanted(pattern)
        names = found.output.split(b"\0")[:-1]
        heapq.heapify(names)  # a page needs only the first few in order
        while names:
            name = os.fsdecode(heapq.heappop(names)[2:])
            if wanted(name) and ctx.may_read(file := folder / name):
                yield _Hit(file)

    return await _page(ctx, found, hits(), offset, "file")


@tool(Effect.READ)
async def grep(
    ctx: Context,
    pattern: Annotated[str, Meta(description="Regular expression; (?i) ignores case")],
    path: Where = ".",
    glob: Annotated[str, Meta(description="Only these files, such as *.py")] = "",
    offset: Skip = 0,
) -> Result:
    """Search file contents, giving path:line:text. Leaves out ignored, binary and secret files."""
    folder, single = await enter(ctx, "grep", path)
    arguments = [*WALK, *_LINES, *_CUT, *_narrowed(glob), f"--regexp={pattern}", f"./{single}"]
    found = await ctx.workspace.ripgrep(arguments, folder)

    def hits() -> Iterator[_Hit]:
        wanted = _wanted(glob)
        files: dict[bytes, list[int]] = {}
        for match in _MATCH.finditer(found.output):
            files.setdefault(match[1], [match.start(), 0])[1] = match.end()
        for raw in sorted(files):
            name = os.fsdecode(raw)
            # Even a count of the matches in a withheld file would give its content away.
            if single or (
                (wanted(name) or wanted(shown(ctx, folder / name))) and ctx.may_read(folder / name)
            ):
                for match in _MATCH.finditer(found.output, *files[raw]):
                    if match[1] == raw:
                        text = match[3].decode(errors="replace").removesuffix("\r")
                        yield _Hit(folder / name, int(match[2]), text)

    return await _page(ctx, found, hits(), offset, "line")


async def enter(ctx: Context, tool_name: str, path: str) -> tuple[Path, str]:
    """Pass the gate. Returns the folder to search, and the one file in it if `path` is a file."""
    target = ctx.workspace.resolve(path)
    await ctx.permit(Action(tool_name, Access.READ, str(target)))
    try:
        return (target, "") if ctx.workspace.is_folder(target) else (target.parent, target.name)
    except (FileNotFoundError, NotADirectoryError):
        raise missing(shown(ctx, target)) from None


def _narrowed(pattern: str) -> list[str]:
    """Have ripgrep skip other file names. By type, as --glob brings ignored files back."""
    name = pattern.rpartition("/")[2]
    if pattern.startswith("!") or not re.fullmatch(r"[\w.*?-]*(\{[\w.,-]+\})?", name):
        return []
    return [f"--type-add=wanted:{name}", "--type=wanted"] if name and "**" not in name else []


def _wanted(pattern: str) -> Callable[[str], bool]:
    if pattern.startswith("!"):
        unwanted = _wanted(pattern[1:])
        return lambda name: not unwanted(name)
    if not pattern or pattern.endswith("/"):
        pattern += "**"
    return globs.matcher(pattern.removeprefix("./") if "/" in pattern else f"**/{pattern}")


async def _page(ctx: Context, found: Found, hits: Iterable[_Hit], offset: int, noun: str) -> Result:
    if found.error and not found.output:
        raise ToolError(f"The search failed. Mend the pattern and try again.\n{found.error[:1000]}")
    taken = await compute(
        len(found.output) * 16,  # each name is matched and judged, which is slower than reading
        lambda: list(islice(hits, offset, offset + MAX_RESULTS + 1)),
    )
    rows = fitting(ctx, (hit.row(ctx) for hit in taken[:MAX_RESULTS]))
    for hit in taken[: len(rows)]:
        if hit.line:
            ctx.trail.saw(str(hit.file), hit.line, hit.line)
    summary = count(len(rows), noun)
    if not found.complete:
        rows.append("[The search was too large to finish, so results are missing. Narrow it.]")
    elif len(rows) < len(taken):
        rows.append(
            f"[There are more. Narrow the search, or go on with offset={offset + len(rows)}.]"
        )
    else:
        return Result("\n".join(rows) or "Nothing found.", summary)
    return Result("\n".join(rows), f"{summary} and more")
