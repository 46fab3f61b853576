"""Figures in columns, for pages."""

from collections.abc import Sequence

from rich.cells import cell_len
from textual.strip import Strip

from agentcli.tui.lazy import Lazy, Lines
from agentcli.tui.lines import BOLD, PLAIN, Span, fit
from agentcli.tui.themes import Palette

Row = tuple[Sequence[Span], Sequence[str]]  # a name, which gives way, and its figures

WIDEST = 110  # columns; the eye loses a longer row


def table(heads: Sequence[str], rows: Sequence[Row], width: int, palette: Palette) -> Lines:
    columns = zip(heads[1:], *(figures for _, figures in rows), strict=True)
    sizes = [max(map(cell_len, column)) + 2 for column in columns]

    def row(number: int) -> Strip:
        name, figures = rows[number - 1] if number else ([(heads[0], BOLD)], heads[1:])
        text = "".join(figure.rjust(size) for figure, size in zip(figures, sizes, strict=True))
        return fit(min(width, WIDEST), name, [(text, PLAIN if number else palette.muted)])

    return Lazy(len(rows) + 1, row)
