"""find_symbol: ripgrep finds the files that hold a name, and ast-grep the definitions in them."""

import asyncio
import os
import re
import shutil
import sysconfig
import time
from functools import cache
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from agentcli.errors import ToolError
from agentcli.text import count
from agentcli.tools.content import compute, fitting, shown
from agentcli.tools.search import MAX_COLUMNS, WALK, enter
from agentcli.tools.tool import Context, Effect, Result, tool

MAX_RESULTS = 100
MAX_SECONDS = 60
FILES_AT_ONCE = 500  # their paths must fit on one command line

_SETTINGS = Path(__file__).with_suffix(".yml")


class _Language(Struct, frozen=True):
    files: str
    named: str = ""
    others: list[dict[str, Any]] = []


class _Definition(Struct, frozen=True, order=True):
    file: Path
    line: int  # of its name, which may come after attributes or a return type
    last: int
    text: str

    def row(self, ctx: Context) -> str:
        span = f"  [to line {self.last}]" if self.last > self.line else ""
        return f"{shown(ctx, self.file)}:{self.line}:{self.text}{span}"


@tool(Effect.READ)
async def find_symbol(ctx: Context, name: str, path: str = ".") -> Result:
    """Find where a function, class, type or constant is defined, by its exact name."""
    word = re.split(r"\.|::|#|->|\\", name.strip().removesuffix("()"))[-1]
    if not re.fullmatch(r"[\w$-]{1,200}[?!]?", word):
        raise ToolError(f"{name[:200]!r} is not a name. Give one identifier, or use grep.")
    files, complete = await _mentioning(ctx, word, path)
    found: list[_Definition] = []
    skipped = 0
    deadline = time.monotonic() + MAX_SECONDS
    for start in range(0, len(files), FILES_AT_ONCE):
        if len(found) > MAX_RESULTS or time.monotonic() > deadline:
            complete = False
            break
        more, unread = await _definitions(ctx, word, files[start : start + FILES_AT_ONCE])
        found, skipped = found + more, skipped + unread
    rows = fitting(ctx, (each.row(ctx) for each in found[:MAX_RESULTS]))
    for each in found[: len(rows)]:
        ctx.trail.saw(str(each.file), each.line, each.line)
    summary = count(len(rows), "definition")
    if not complete or len(rows) < len(found):
        rows.append("[There may be more. Narrow the search with `path`.]")
    if skipped:
        rows.append(
            f"[The name is also in {count(skipped, 'file')} too large to parse, or not UTF-8. "
            "Use grep.]"
        )
    nothing = (
        f"No definition of {word} was found; the name is in {count(len(files), 'source file')}. "
        "grep also covers other languages and local variables."
    )
    return Result("\n".join(rows) or nothing, summary)


async def _mentioning(ctx: Context, word: str, path: str) -> tuple[list[Path], bool]:
    folder, single = await enter(ctx, "find_symbol", path)
    languages = await asyncio.to_thread(_languages)
    endings = ",".join(ending for each in languages.values() for ending in each.files.split())
    types = (f"--type-add=source:*.{{{endings}}}", "--type=source")
    words = ("--files-with-matches", "--fixed-strings", "--word-regexp", f"--regexp={word}")
    found = await ctx.workspace.ripgrep([*WALK, *types, *words, f"./{single}"], folder)

    def readable() -> list[Path]:
        files = (folder / os.fsdecode(raw) for raw in sorted(found.output.split(b"\0")[:-1]))
        return [file for file in files if single or ctx.may_read(file)]

    return await compute(len(found.output) * 16, readable), found.complete


async def _definitions(ctx: Context, word: str, files: list[Path]) -> tuple[list[_Definition], int]:
    """Those in the files, and how many files ast-grep passed over."""
    endings = {file.suffix[1:] for file in files}
    rules = [
        msgspec.json.encode(_rule(name, language, word)).decode()
        for name, language in _languages().items()
        if endings.intersection(language.files.split())
    ]
    if not rules:
        return [], 0
    options = [f"--config={_SETTINGS}", "--json=stream", "--inline-rules", "\n---\n".join(rules)]
    command = [_program(), "scan", "--inspect=summary", *options, *map(str, files)]
    found = await ctx.workspace.run_program(command, b"", MAX_SECONDS)
    skipped = re.search(r"skippedFileCount=(\d+)", found.error)
    if not (found.complete and skipped):
        raise ToolError(f"ast-grep could not finish. Use grep. {found.error[:500]}")
    return await compute(len(found.output), lambda: _read(found.output)), int(skipped[1])


def _rule(name: str, language: _Language, word: str) -> dict[str, Any]:
    named = [
        {"kind": kind, "has": {"field": "name", "matches": "symbol"}}
        for kind in language.named.split()
    ]
    return {
        "id": name,
        "language": name,
        "utils": {"symbol": {"pattern": "$NAME", "regex": f"^#?{re.escape(word)}$"}},
        "rule": {"any": [*named, *language.others]},
    }


def _read(output: bytes) -> list[_Definition]:
    found: dict[tuple[str, int], _Definition] = {}
    for match in map(msgspec.json.decode, output.splitlines()):
        if name := match.get("metaVariables", {}).get("single", {}).get("NAME"):
            line, whole = name["range"]["start"]["line"], match["range"]
            text = match["lines"].split("\n")[line - whole["start"]["line"]]
            text = text.lstrip("\ufeff").rstrip("\r")[:MAX_COLUMNS]
            last = whole["end"]["line"] + bool(whole["end"]["column"])
            found[match["file"], line] = _Definition(Path(match["file"]), line + 1, last, text)
    return sorted(found.values())


@cache
def _languages() -> dict[str, _Language]:
    import yaml

    return msgspec.convert(
        yaml.safe_load(_SETTINGS.read_bytes())["definitions"], dict[str, _Language]
    )


def _program() -> str:
    own = shutil.which("ast-grep", path=sysconfig.get_path("scripts"))
    if found := own or shutil.which("ast-grep"):
        return found
    raise ToolError("find_symbol needs ast-grep, which is not on PATH. Use grep.")
