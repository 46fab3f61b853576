"""Highlighted code and diffs."""

import re
from collections.abc import Iterator
from functools import cache, lru_cache
from pathlib import PurePath

from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name
from pygments.token import Token, _TokenType, is_token_subtype
from pygments.util import ClassNotFound
from textual.strip import Strip

from agentcli.text import plain
from agentcli.tui.lazy import Lines, in_parts
from agentcli.tui.lines import (
    BLANK,
    BOLD,
    PLAIN,
    REVERSE,
    Span,
    code_height,
    indent,
    line,
    revealed,
    shade,
    wrap,
)
from agentcli.tui.themes import Palette

MAX_HIGHLIGHTED = 50_000  # characters; more would hold up the keyboard
OPEN_PIECE = 20  # lines of a streaming code block that are highlighted together

_HUNK = re.compile(r"@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@")
_KINDS = {
    Token.Keyword.Type: "type",
    Token.Keyword: "keyword",
    Token.Operator.Word: "keyword",
    Token.String: "string",
    Token.Number: "number",
    Token.Comment: "comment",
    Token.Name.Function: "function",
    Token.Name.Decorator: "function",
    Token.Name.Tag: "function",
    Token.Name.Class: "type",
    Token.Name.Builtin: "type",
    Token.Generic.Inserted: "string",
    Token.Generic.Deleted: "number",
}


def code_lines(code: str, language: str, width: int, palette: Palette, open_: bool) -> list[Strip]:
    """A block that is still `open_` is done in pieces, so that only the last piece is redone."""
    if not open_:
        return _piece.__wrapped__(code, language, width, palette)
    rows = code.split("\n")
    pieces = ("\n".join(rows[at : at + OPEN_PIECE]) for at in range(0, len(rows), OPEN_PIECE))
    return [row for piece in pieces for row in _piece(piece, language, width, palette)]


def diff_lines(
    diff: str, width: int, palette: Palette, *, reveal: bool = False, names: bool = False
) -> Lines:
    """A unified diff with line numbers. `reveal` spells out control characters."""
    parsed = list(_parse(diff, names))
    gutter = max(5, len(str(max((each[0] for each in parsed), default=0)))) + 3
    room, mark = max(2, width - gutter), palette.warning + REVERSE

    def spans(text: str) -> list[Span]:
        if text.isprintable():
            return [(text, PLAIN)]
        return revealed(text, PLAIN, mark) if reveal else [(line((text, PLAIN)).text, PLAIN)]

    def height(text: str) -> int:
        return code_height(text if text.isprintable() else line(*spans(text)).text, room)

    def lay_out(index: int) -> list[Strip]:
        number, sign, text, language = parsed[index]
        words = spans(text)
        if sign == "name":
            rows = wrap([(part, BOLD + style) for part, style in words], room, words=False)
            return indent(rows, ("▍", palette.accent)) if text else [BLANK]
        color = {"+": palette.success, "-": palette.error}.get(sign, palette.muted)
        tint = {"+": palette.added, "-": palette.removed}.get(sign, palette.surface)
        if not sign or (tint.bgcolor and tint.bgcolor.is_default):  # no tint tells the sides apart
            words = [(part, color + style) for part, style in words]
        elif len(words) == 1:
            words = _highlight(words[0][0], language, palette)
        margin = f"{number or '':>{gutter - 3}} {sign:1} ", color
        return shade(indent(wrap(words, room, words=False), margin), width, tint)

    return in_parts([height(each[2]) for each in parsed], lay_out)


def _parse(diff: str, names: bool) -> Iterator[tuple[int, str, str, str]]:
    """Each line's number, sign, text and language."""
    language = name = ""
    old = new = old_left = new_left = hunks = 0
    for text in diff.removesuffix("\n").split("\n"):
        if old_left <= 0 and new_left <= 0:
            if text.startswith(("--- ", "+++ ")):
                if text[4:].strip() != "/dev/null":
                    name = re.sub("^[ab]/", "", text[4:].strip())
                    language, hunks = PurePath(name).suffix[1:], 0
                continue
            if text.startswith("diff --git "):
                if names:
                    yield from [(0, "name", "", "")] * bool(name)
                    name = text.partition(" b/")[2] or text[11:]
                    yield 0, "name", name.expandtabs(4), ""
                continue
            if text.startswith("index "):
                continue
        if text.startswith("@@") and (hunk := _HUNK.match(text)):
            old, old_left, new, new_left = (int(number or 1) for number in hunk.groups())
            yield from [(0, "", "⋮", "")] * bool(hunks)
            hunks += 1
            continue
        sign, text = (text[:1], text[1:]) if text[:1] in "+- " else ("", text)
        yield 0 if not sign else old if sign == "-" else new, sign, text.expandtabs(4), language
        if sign in ("-", " "):
            old, old_left = old + 1, old_left - 1
        if sign in ("+", " "):
            new, new_left = new + 1, new_left - 1


@lru_cache(maxsize=256)
def _piece(code: str, language: str, width: int, palette: Palette) -> list[Strip]:
    rows = wrap(_highlight(code, language, palette), width - 2, words=False)
    return shade(indent(rows, (" ", PLAIN)), width, palette.surface)


def _highlight(code: str, language: str, palette: Palette) -> list[Span]:
    lexer = _lexer(language.lower()) if language and len(code) <= MAX_HIGHLIGHTED else None
    if lexer is None:
        return [(code, PLAIN)]
    code = plain(code).expandtabs(4)
    spans: list[Span] = []
    # Lexers expect a final line feed, and some drop a last line that has none.
    for token, text in lexer.get_tokens(code + "\n"):
        style = palette.syntax.get(_kind(token), PLAIN)
        if spans and spans[-1][1] is style:
            text = spans.pop()[0] + text
        spans.append((text, style))
    if "".join(text for text, _ in spans) != code + "\n":
        return [(code, PLAIN)]
    return [*spans[:-1], (spans[-1][0][:-1], spans[-1][1])]


@cache
def _kind(token: _TokenType) -> str:
    return next((kind for family, kind in _KINDS.items() if is_token_subtype(token, family)), "")


@lru_cache(maxsize=64)
def _lexer(language: str) -> Lexer | None:
    try:
        return get_lexer_by_name(language, stripnl=False)
    except ClassNotFound:
        return None
