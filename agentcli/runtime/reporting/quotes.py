"""Finding the text that a report quotes beside a citation.

Code beside a citation is often no quote: it names a function, or proposes a fix. Only the way that
it is set down tells which, and a right citation must never be marked.
"""

import re
from dataclasses import dataclass

_QUOTED = (
    r"(?:``(?P<a>[^\n]{1,400}?)``|`(?P<b>[^`\n]{1,400})`"
    r"|[\"“](?P<c>[^\"”\n]{1,400})[\"”]|'(?P<d>[^'\n]{1,400})'(?!\w))"
)
_AFTER = re.compile(
    rf"(?:(?P<direct>\)?:? ?)|\)? [-–—] | \(| (?:has|says|reads|is|contains):? ){_QUOTED}"
    r"(?P<ends_clause>(?=[ \t]*(?:$|[.,;)|])))?",
    re.MULTILINE,
)
_BEFORE = re.compile(rf"{_QUOTED} (?:(?P<bracket>\()|at |in |on )[*`]*\Z")
_BELOW = re.compile(r"\)?:?[ \t]*\n+```\w*\n\s*(?P<line>[^`\n]{8,400})")
_REST = re.compile(r": ?(?P<line>[^\n]{8,400})$", re.MULTILINE)
_NAME = re.compile(r"(?:\w+(?:\.|::))*\w+(?:\(\))?")
_CITATION = re.compile(r"\S+:\d+(?:-\d+)?")


@dataclass(frozen=True)
class Quote:
    """Where it stands at another line than the cited one, the citation is corrected."""

    text: str
    verbatim: bool = False  # it claims to be the file's own words, so it must be in the file
    whole_line: bool = False  # it counts only where it is all of a line


def quote_beside(text: str, start: int, end: int) -> Quote | None:
    if (after := _AFTER.match(text, end)) and (quoted := _inside(after)):
        direct, ends_clause = after["direct"] is not None, after["ends_clause"] is not None
        if _NAME.fullmatch(quoted):
            return Quote(quoted, verbatim=True) if direct and ends_clause else None
        return Quote(quoted, verbatim=True) if direct or ends_clause else None
    if (before := _BEFORE.search(text, max(start - 420, 0), start)) and (quoted := _inside(before)):
        return None if _NAME.fullmatch(quoted) else Quote(quoted, verbatim=bool(before["bracket"]))
    if copied := _BELOW.match(text, end) or _REST.match(text, end):
        return Quote(copied["line"], whole_line=True)
    return None


def _inside(match: re.Match[str]) -> str:
    quoted = match["a"] or match["b"] or match["c"] or match["d"]
    return "" if _CITATION.fullmatch(quoted) else quoted.strip()
