"""The transcript. It lays out only what is in view, so its cost does not grow with the session.

A position is a block and a line within it, never a distance from the top: that would need the
height of every block, and would shift whenever one of them changed.
"""

import re
from collections.abc import Iterator
from itertools import islice

from rich.cells import cell_len
from rich.style import Style
from textual.selection import Selection
from textual.strip import Strip

from agentcli.tui.blocks import SEARCHED, Block
from agentcli.tui.buttons import clickable
from agentcli.tui.canvas import Canvas
from agentcli.tui.foot import foot_lines
from agentcli.tui.lazy import Lines
from agentcli.tui.lines import REVERSE, fit, line
from agentcli.tui.themes import Palette

Position = tuple[int, int]

KEPT_BLOCKS = 300  # keep their layout after they scroll away
STRIDE = 1 << 24  # Textual's selection knows only a line number: block * STRIDE + line


class Transcript(Canvas):
    ALLOW_SELECT = True

    def __init__(self) -> None:
        super().__init__()
        self.sought: re.Pattern[str] | None = None  # marked wherever it shows
        self._positions: list[Position] = []
        self._laid_out: dict[Block, None] = {}  # the least recently shown first
        self._foot: list[Strip] = []
        self._width = 0

    def draw(self, width: int, palette: Palette) -> list[Strip]:
        thread, height = self.chat.board.shown, self.size.height
        self._width, self._foot = width, foot_lines(self.chat, width, palette)
        shown = list(islice(self._down(thread.top), height + 1)) if thread.top else []
        if not (more := len(shown) > height):
            shown = list(islice(self._up((len(thread.blocks) + 1, 0)), height))[::-1]
            thread.top = shown[0][0] if thread.title and shown else None  # a page stays put
        self._positions = [position for position, _ in shown[:height]]
        rows = [row for _, row in shown[:height]]
        if self.sought:
            rows = [self._found(row, self.sought) for row in rows]
        if selection := self.text_selection:
            rows = [self._selected(row, y, selection) for y, row in enumerate(rows)]
        if more and rows:
            hint = f"↓ more below · {'PgDn' if thread.title else 'Ctrl+End'}"
            action = "pagedown" if thread.title else "ctrl+end"
            rows[-1] = fit(width, [], [(hint, palette.accent + clickable(action))])
        return rows

    def scroll_lines(self, distance: int) -> None:
        if self._positions:
            first = self._positions[0]
            walk = self._up(first) if distance < 0 else islice(self._down(first), 1, None)
            passed = [first, *(position for position, _ in islice(walk, abs(distance)))]
            self.jump(passed[-1])

    def scroll_pages(self, pages: int) -> None:
        self.scroll_lines(pages * max(1, self.size.height - 2))

    def jump(self, top: Position | None) -> None:
        self.sought = self.sought if top else None
        self.chat.board.shown.top = top
        self.redraw()

    def reveal(self, index: int, number: int) -> None:
        """Bring a block's nth match of what is sought into view, unfolding it if need be."""
        block, rows = self.chat.board.shown.blocks[index], []
        for unfolded in (block.unfolded, True):
            block.unfolded = unfolded
            lines = enumerate(islice(self._lines(index), SEARCHED))
            matches = (y for y, row in lines if self.sought and self.sought.search(row.text))
            if len(rows := list(islice(matches, number + 1))) > number:
                break
        self._positions = [(index, rows[-1] if rows else 0)]
        self.scroll_lines(-2)

    def clicked(self, x: int, y: int) -> None:
        thread, index = self.chat.board.shown, self._positions[y][0]
        if index < len(thread.blocks):
            thread.blocks[index].unfolded ^= True
            self.jump(self._positions[0] if thread.blocks[index].unfolded else thread.top)

    def render_line(self, y: int) -> Strip:
        """Textual asks this only to find what is under the mouse."""
        return super().render_line(y).apply_offsets(0, self._number(y))

    def selection_updated(self, selection: Selection | None) -> None:
        self.redraw()

    def get_selection(self, selection: Selection) -> tuple[str, str]:
        first = selection.start.y if selection.start else self._number(0)
        last = selection.end.y if selection.end else self._number(self.size.height)
        picked = []
        for (block, offset), row in self._down(divmod(first, STRIDE)):
            if (number := block * STRIDE + offset) > last:
                break
            start, end = _span(selection, number, row)
            picked.append(row.text[start:end].rstrip())
        return "\n".join(picked), "\n"

    def _number(self, y: int) -> int:
        block, offset = self._positions[min(y, len(self._positions) - 1)] if self.rows else (0, 0)
        return block * STRIDE + offset

    def _selected(self, row: Strip, y: int, selection: Selection) -> Strip:
        block, offset = self._positions[y]
        span = _span(selection, block * STRIDE + offset, row)
        return _marked(row, span, self.chat.palette.selection)

    def _found(self, row: Strip, sought: re.Pattern[str]) -> Strip:
        for match in sought.finditer(row.text):
            row = _marked(row, match.span(), self.chat.palette.warning + REVERSE)
        return row

    def _lines(self, index: int) -> Lines:
        blocks = self.chat.board.shown.blocks
        if index >= len(blocks):
            return self._foot if index == len(blocks) else []
        block = blocks[index]
        self._laid_out[block] = self._laid_out.pop(block, None)
        if len(self._laid_out) > KEPT_BLOCKS:
            oldest = next(iter(self._laid_out))
            oldest.forget()
            del self._laid_out[oldest]
        return block.lines(self._width, self.chat.palette)

    def _down(self, start: Position) -> Iterator[tuple[Position, Strip]]:
        """Lines from `start` on."""
        for index in range(start[0], len(self.chat.board.shown.blocks) + 1):
            rows = self._lines(index)
            for offset in range(start[1] if index == start[0] else 0, len(rows)):
                yield (index, offset), rows[offset]

    def _up(self, start: Position) -> Iterator[tuple[Position, Strip]]:
        """Lines above `start`, nearest first."""
        for index in range(start[0], -1, -1):
            rows = self._lines(index)
            for offset in reversed(range(len(rows))[: start[1] if index == start[0] else None]):
                yield (index, offset), rows[offset]


def _marked(row: Strip, span: tuple[int, int], style: Style) -> Strip:
    start, end = (cell_len(row.text[:index]) for index in span)
    if start >= end:
        return row
    return Strip.join([row.crop(0, start), line((row.crop(start, end).text, style)), row.crop(end)])


def _span(selection: Selection, number: int, row: Strip) -> tuple[int, int]:
    """The selected characters of a line. Textual's offsets count the margin."""
    start, end = selection.get_span(number) or (0, 0)
    return max(0, start - 1), len(row.text) if end == -1 else max(0, end - 1)
