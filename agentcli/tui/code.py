"""Highlighted code and diffs."""

import re
from functools import cache, lru_cache
from pathlib import PurePath

from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name
from pygments.token import Token, _TokenType, is_token_subtype
from pygments.util import ClassNotFound
from rich.style import Style
from textual.strip import Strip

from agentcli.text import plain
from agentcli.tui.lines import PLAIN, Span, hang, indent, line, revealed, shade, wrap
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


def diff_lines(diff: str, width: int, palette: Palette, *, reveal: bool = False) -> list[Strip]:
    """A unified diff with line numbers. `reveal` spells out control characters."""
    rows: list[Strip] = []
    language, old, new, old_left, new_left = "", 0, 0, 0, 0
    for text in diff.removesuffix("\n").split("\n"):
        in_hunk = old_left > 0 or new_left > 0
        if not in_hunk and text.startswith(("--- ", "+++ ")):
            small = len(diff) <= MAX_HIGHLIGHTED
            language = PurePath(text[4:].strip()).suffix[1:] if small else ""
            continue
        if hunk := _HUNK.match(text):
            old, old_left, new, new_left = (int(number or 1) for number in hunk.groups())
            rows += [line(("    ⋮", palette.muted))] if rows else []
            continue
        sign, text = (text[:1], text[1:]) if text[:1] in "+- " else ("", text)
        if reveal and not text.replace("\t", "").isprintable():
            spans = revealed(text, PLAIN, palette.warning + Style(reverse=True))
        else:
            spans = _highlight(text, language, palette) if sign else [(text, palette.muted)]
        number = "" if not sign else old if sign == "-" else new
        color = {"+": palette.success, "-": palette.error}.get(sign, palette.muted)
        body = hang((f"{number:>5} {sign:1} ", color), spans, width, words=False)
        tint = {"+": palette.added, "-": palette.removed}.get(sign, palette.surface)
        rows += shade(body, width, tint)
        if sign in ("-", " "):
            old, old_left = old + 1, old_left - 1
        if sign in ("+", " "):
            new, new_left = new + 1, new_left - 1
    return rows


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
