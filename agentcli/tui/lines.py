"""Styled text into lines of cells. All that is drawn passes here, so no control code gets out."""

import re
from collections.abc import Iterable, Iterator, Sequence

from rich.cells import cell_len, chop_cells
from rich.segment import Segment
from rich.style import Style
from textual.strip import Strip

from agentcli.text import plain

Span = tuple[str, Style]

PLAIN = Style()
BOLD = Style(bold=True)
ITALIC = Style(italic=True)
REVERSE = Style(reverse=True)
STRUCK = Style(strike=True)
BLANK = Strip([], 0)

_WORD = re.compile(r"[^ ]+ ?| +")
_UNUSUAL = re.compile(r"([^\t\n -~])")


def line(*spans: Span) -> Strip:
    return Strip(Segment(_flat(text), style) for text, style in spans if text)


def fit(width: int, left: Sequence[Span], right: Sequence[Span] = ()) -> Strip:
    """One line of exactly this width. The left part gives way to the right."""
    start, end = line(*left), line(*right)
    room = max(0, width - end.cell_length)
    if start.cell_length > room - bool(right):
        style = left[-1][1] if left else PLAIN
        start = Strip.join([start.crop(0, max(0, room - 1 - bool(right))), line(("…", style))])
    return Strip.join([start.adjust_cell_length(room, PLAIN), end]).crop(0, width)


def wrap(spans: Iterable[Span], width: int, *, words: bool = True) -> list[Strip]:
    """Break at spaces or, for code, at the edge. Nothing is cut off."""
    width = max(width, 2)
    return [row for segments in _split(spans) for row in _wrap_line(segments, width, words)]


def code_height(text: str, width: int) -> int:
    """How many lines `wrap` makes of one line of printable code."""
    return 1 if cell_len(text) <= width else sum(1 for _ in _row_lengths(text, width, False))


def indent(rows: Iterable[Strip], first: Span, rest: Span | None = None) -> list[Strip]:
    """Put a marker before the first line, and `rest` or as many spaces before the others."""
    head = line(first)
    tail = line(rest or (" " * head.cell_length, PLAIN))
    return [Strip.join([tail if number else head, row]) for number, row in enumerate(rows)]


def hang(marker: Span, spans: Iterable[Span], width: int, *, words: bool = True) -> list[Strip]:
    return indent(wrap(spans, width - cell_len(marker[0]), words=words), marker)


def shade(rows: Iterable[Strip], width: int, style: Style) -> list[Strip]:
    if style.reverse:  # which would turn each colour into a background
        rows = [Strip(Segment.remove_color(row)) for row in rows]
    return [row.adjust_cell_length(width, PLAIN).apply_style(style) for row in rows]


def revealed(text: str, style: Style, mark: Style) -> list[Span]:
    """Spell out what a terminal would obey or hide, for text that the person is to approve."""
    spans = []
    for part in _UNUSUAL.split(text):
        hidden = _UNUSUAL.fullmatch(part) and not part.isprintable()
        spans.append((ascii(part)[1:-1], mark) if hidden else (part, style))
    return spans


def _flat(text: str) -> str:
    return text if text.isprintable() else re.sub(r"[\t\n\u2028\u2029]", " ", plain(text))


def _split(spans: Iterable[Span]) -> Iterator[list[Segment]]:
    segments: list[Segment] = []
    for text, style in spans:
        for number, part in enumerate(plain(text).split("\n")):
            if number:
                yield segments
                segments = []
            if part:
                segments.append(Segment(_flat(part.expandtabs(4)), style))
    yield segments


def _wrap_line(segments: list[Segment], width: int, words: bool) -> Iterator[Strip]:
    """Rich's own dividing takes minutes over a line of a megabyte."""
    whole = Strip(segments)
    if whole.cell_length <= width:
        yield whole
        return
    index = offset = 0  # the segment, and the character in it, at which the next row starts
    for length in _row_lengths(whole.text, width, words):
        row = []
        while length and index < len(segments):
            text, style, _ = segments[index]
            row.append(Segment(part := text[offset : offset + length], style))
            length, offset = length - len(part), offset + len(part)
            if offset == len(text):
                index, offset = index + 1, 0
        yield Strip(row).crop(0, width)


def _row_lengths(text: str, width: int, words: bool) -> Iterator[int]:
    cells = length = 0
    for word in _WORD.findall(text) if words else [text]:
        # A space at the end of a line of prose may hang over the edge.
        needed = cell_len(word) - (words and word.endswith(" "))
        if length and cells + needed > width:
            yield length
            cells = length = 0
        if needed > width:
            *pieces, word = chop_cells(word, width)
            yield from map(len, pieces)
        cells, length = cells + cell_len(word), length + len(word)
    yield length
