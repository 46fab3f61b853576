"""Checking each `path:line` in a result against the file, and against what the run saw."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from pathlib import Path, PurePath
from typing import TYPE_CHECKING

from agentcli.errors import ToolError
from agentcli.events import Citation
from agentcli.messages import Role
from agentcli.runtime.reporting.quotes import Quote, quote_beside

if TYPE_CHECKING:
    from agentcli.runtime.run import Run

MAX_CITATIONS = 1_000  # in one result; later ones are marked without a look
UNVERIFIED = " [unverified]"

_CITATION = re.compile(
    r"(?<![\w/:.@~+-])(?P<path>[\w/.@~+-]{1,300})(?::L?|#L|`?,? lines? )(?P<first>\d{1,9})"
    r"(?:[-–]L?(?P<last>\d{1,9}))?(?::\d+)?(?![\w/]|\.\d)(?P<close>`?(?:\*\*)?)"
)
_CODE_BLOCK = re.compile(r"^```(?!text|console)\w.*?^```", re.MULTILINE | re.DOTALL)
_MARKED = re.compile(r" \[(?:unverified|corrected from line \d+)\]")
# What makes a name a file's though no such file exists, unlike a host's before its port.
_FILE_NAME = re.compile(
    r"(?:\.(?:py[ix]?|[cm]?[jt]sx?|go|rs|java|kts?|scala|swift|[ch](?:pp|xx|c|h)?|cs|mm?|rb|php|lua"
    r"|pl|r|jl|hs|exs?|erl|ml|dart|zig|vue|svelte|s?css|html?|xml|sql|proto|tf|(?:ba|z)?sh|ya?ml"
    r"|jsonl?|toml|ini|cfg|conf|csv|md|rst|txt|log|lock)|Makefile|Dockerfile)\Z",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Checked:
    text: str  # with its marks and corrections
    citations: tuple[Citation, ...]
    lines: dict[tuple[str, int], str]  # those that hold, word for word


@dataclass(frozen=True)
class _File:
    path: str
    lines: Sequence[str]

    def holding(self, quote: Quote) -> Iterator[range]:
        """The lines of each place where the quote stands, whatever its spacing."""
        text, ends = self._squeezed
        pieces = [re.escape(_squeeze(piece)) for piece in re.split(r"\.\.\.|…", quote.text)]
        # Each piece stays where it is first found, or every way to place them would be tried.
        opening, *rest = [piece for piece in pieces if piece] or [r"\.\.\."]
        later = (f"(?>.{{0,{400 * n}}}?{piece})" for n, piece in enumerate(rest, 1))
        for match in re.finditer(opening + "".join(later), text):
            first, last = (bisect_right(ends, at) + 1 for at in (match.start(), match.end() - 1))
            if not quote.whole_line or _squeeze(self.lines[first - 1]) == match[0]:
                yield range(first, last + 1)

    @cached_property
    def _squeezed(self) -> tuple[str, list[int]]:
        lines = [_squeeze(line) for line in self.lines]
        return "".join(lines), list(accumulate(map(len, lines)))


class _Evidence:
    """What a run and its descendants saw."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._trails = [other.record.trail for other in (run, *run.descendants())]
        self._known = {path for trail in self._trails for path in (*trail.seen, *trail.changed)}
        self._files: dict[str, _File | None] = {}

    def whole_name(self, name: str, before: str) -> str:
        """A path may hold brackets or spaces, and then only its end looks like one."""
        names = [name]
        for path in self._known:
            if path.endswith(name):
                tails = (path[at.end() :] for at in re.finditer("^|/", path))
                names += [tail for tail in tails if len(tail) > len(name) and before.endswith(tail)]
        return max(names, key=len)

    async def files_named(self, name: str) -> list[_File]:
        """The file at that path, then any that it saw whose path ends that way."""
        ending = f"/{PurePath(name)}"
        paths = sorted(path for path in self._known if path.endswith(ending))
        exact = str(self._run.workspace.resolve(name))
        files = [await self._file(path) for path in dict.fromkeys([exact, *paths])]
        return [file for file in files if file]

    def saw(self, file: _File, line: int) -> bool:
        if any(file.path in t.changed or t.has_seen(file.path, line) for t in self._trails):
            return True
        text, place = file.lines[line - 1].strip(), f"{PurePath(file.path).name}:{line}"
        return any(
            re.search(rf"{re.escape(place)}\b", output)
            or (len(text) > 3 and text in output and PurePath(file.path).name in command + output)
            for command, output in self._commands
        )

    @cached_property
    def _commands(self) -> list[tuple[str, str]]:
        """Commands show files too, and the trail cannot say which lines."""
        context = self._run.history.context
        ran = {c.id: c.arguments for m in context for c in m.calls if c.name == "bash"}
        return [
            (ran[m.call_id], m.text) for m in context if m.role is Role.TOOL and m.call_id in ran
        ]

    async def _file(self, path: str) -> _File | None:
        if path not in self._files:
            run, self._files[path] = self._run, None
            # A correction would give away where a text stands in a file that it may not read.
            if path in self._known or run.tree.gate.may_read(Path(path), run.scope):
                try:
                    text = (await run.workspace.read(Path(path))).decode("utf-8-sig", "replace")
                except (OSError, ToolError):
                    return None
                self._files[path] = _File(path, text.removesuffix("\n").split("\n"))
        return self._files[path]


async def check(run: Run, text: str) -> Checked:
    evidence = _Evidence(run)
    blocks = [block.span() for block in _CODE_BLOCK.finditer(text)]
    pieces: list[str] = []
    citations: list[Citation] = []
    lines: dict[tuple[str, int], str] = {}
    done = 0
    for match in _CITATION.finditer(text):
        colon = match.end("path")
        name = evidence.whole_name(match["path"], text[max(done, colon - 500) : colon])
        start = colon - len(name)
        block = bisect_right(blocks, (match.start(), 0))
        if (block and match.start() < blocks[block - 1][1]) or not re.search(r"[^\W\d]", name):
            continue
        files = await evidence.files_named(name) if len(citations) < MAX_CITATIONS else []
        if not (files or _FILE_NAME.search(name)):
            continue
        mark = _MARKED.match(text, match.end())  # one that it copied from a subagent's result
        end = mark.end() if mark else match.end()
        cited = range(int(match["first"]), max(int(match["last"] or 0), int(match["first"])) + 1)
        file, span, fault = _locate(evidence, files, cited, quote_beside(text, start, end))
        written = text[start : match.end()]
        if file is None:
            written += UNVERIFIED
        else:
            lines |= {(name, n): file.lines[n - 1].rstrip("\r") for n in span[:40]}
            if span != cited:
                fault = f"corrected from line {cited.start}"
                place = f"{span.start}-{span[-1]}" if len(span) > 1 else span.start
                written = f"{text[start : match.start('first')]}{place}{match['close']} [{fault}]"
        citations.append(Citation(name, span.start, file is not None, fault))
        pieces += [text[done:start], written]
        done = end
    return Checked("".join([*pieces, text[done:]]), tuple(citations), lines)


def _locate(
    evidence: _Evidence, files: list[_File], cited: range, quote: Quote | None
) -> tuple[_File | None, range, str]:
    """The file and lines that a citation holds at, or no file and the reason."""
    fault, elsewhere = "no such file, or none that it may read", []
    for file in files:
        places = list(file.holding(quote)) if quote else []
        there = any(place.start < cited.stop and cited.start < place.stop for place in places)
        if quote and quote.verbatim and not places:
            fault = "the quoted text is not in the file"
        elif places and not there:
            fault = "the run never read that text"
            elsewhere += [(file, place) for place in places if evidence.saw(file, place.start)]
        elif cited.start < 1 or cited[-1] > len(file.lines):
            fault = "the file has no such line"
        elif not any(evidence.saw(file, line) for line in (cited.start, cited[-1])):
            fault = "the run never read that line"
        else:
            return file, cited, ""
    if elsewhere:
        return *min(elsewhere, key=lambda found: abs(found[1].start - cited.start)), ""
    return None, cited, fault


def _squeeze(text: str) -> str:
    return "".join(text.split())
