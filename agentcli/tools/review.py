"""What a change to a file amounts to: its diff, and any syntax error that it brings in."""

import difflib
import re
from pathlib import PurePath

from msgspec import Struct

CONTEXT = 3
BLOCK = 2**16
MAX_DIFF_CHARACTERS = 200_000
MAX_COMPARED_LINES = 5000  # difflib is quadratic at worst
MAX_PARSED_BYTES = 300_000  # parsers hold the GIL


class Review(Struct, frozen=True):
    diff: str
    summary: str
    first: int  # the span of lines that changed, as numbered afterwards
    last: int
    syntax_error: str


def review(name: str, before: bytes | None, after: bytes) -> Review:
    above, old, new = _differing_part(before or b"", after)
    head = _shared(old, new)
    tail = _shared(old[head:][::-1], new[head:][::-1])
    skipped, dropped = max(0, head - CONTEXT), max(0, tail - CONTEXT)
    rows = _hunks(
        old[skipped : len(old) - dropped], new[skipped : len(new) - dropped], above + skipped
    )
    added, removed = (sum(row[0] == sign for row in rows) for sign in "+-")
    source = "/dev/null" if before is None else f"a/{name}"
    diff = "\n".join([f"--- {source}", f"+++ b/{name}", *rows, ""])
    if len(diff) > MAX_DIFF_CHARACTERS:
        diff = f"{diff[:MAX_DIFF_CHARACTERS]}\n\\ The rest of this diff is too long to show\n"
    error = _syntax_error(name, after)
    if error and before and _syntax_error(name, before):
        error = ""
    first = above + head + 1
    return Review(diff, f"+{added} -{removed}", first, max(first, above + len(new) - tail), error)


def _differing_part(old: bytes, new: bytes) -> tuple[int, list[str], list[str]]:
    """How many lines lie above it, and its lines in each. Most of a large file is never split."""
    most, start, end = min(len(old), len(new)) - BLOCK, 0, 0
    while start < most and old[start : start + BLOCK] == new[start : start + BLOCK]:
        start += BLOCK
    while (
        start + end < most and old[-end - BLOCK : -end or None] == new[-end - BLOCK : -end or None]
    ):
        end += BLOCK
    stop = len(old) - end
    for _ in range(CONTEXT + 1):
        start = max(old.rfind(b"\n", 0, start), 0)
        stop = old.find(b"\n", stop) + 1 or len(old)
    start += bool(start)
    above, end = old.count(b"\n", 0, start), len(old) - stop
    return above, _lines(old[start:stop]), _lines(new[start : len(new) - end])


def _lines(data: bytes) -> list[str]:
    return re.findall(r"[^\n]*\n|[^\n]+", data.decode("utf-8-sig", "replace"))


def _shared(old: list[str], new: list[str]) -> int:
    pairs = enumerate(zip(old, new, strict=False))
    return next((i for i, (a, b) in pairs if a != b), min(len(old), len(new)))


def _hunks(old: list[str], new: list[str], skipped: int) -> list[str]:
    def span(start: int, end: int) -> str:
        return f"{skipped + start + (end > start)},{end - start}"

    groups: list[list[tuple[str, int, int, int, int]]]
    if max(len(old), len(new)) <= MAX_COMPARED_LINES:
        groups = [
            [*g] for g in difflib.SequenceMatcher(None, old, new).get_grouped_opcodes(CONTEXT)
        ]
    elif len(old) == len(new):
        changed = (i for i in range(len(old)) if old[i] != new[i])
        groups = [[("replace", i, i + 1, i, i + 1)] for i in changed]
    else:
        groups = [[("replace", 0, len(old), 0, len(new))]]
    rows = []
    for group in groups:
        first, last = group[0], group[-1]
        rows.append(f"@@ -{span(first[1], last[2])} +{span(first[3], last[4])} @@")
        for kind, start, end, new_start, new_end in group:
            if kind == "equal":
                rows += [" " + line for line in old[start:end]]
            else:
                rows += ["-" + line for line in old[start:end]]
                rows += ["+" + line for line in new[new_start:new_end]]
    return [row.rstrip("\r\n") for row in rows]


def _syntax_error(name: str, data: bytes) -> str:
    import ast
    import json
    import tomllib

    import yaml

    if len(data) > MAX_PARSED_BYTES:
        return ""
    try:
        match PurePath(name).suffix.lower():
            case ".py" | ".pyi":
                ast.parse(data, name)
            case ".json":
                json.loads(data)
            case ".toml":
                tomllib.loads(data.decode("utf-8-sig"))
            case ".yaml" | ".yml":
                list(yaml.parse(data, getattr(yaml, "CSafeLoader", yaml.SafeLoader)))
    except (SyntaxError, ValueError, yaml.YAMLError) as error:
        return " ".join(str(error).split())
    except (RecursionError, MemoryError):
        pass  # too deep for this parser, which says nothing about the file
    return ""
