"""The transcript. It lays out only what is in view, so its cost does not grow with the session.

A position is a block and a line within it, never a distance from the top: that would need the
height of every block, and would shift whenever one of them changed.
"""

import time
from collections.abc import Iterator
from itertools import islice

from rich.cells import cell_len
from textual import events
from textual.selection import Selection
from textual.strip import Strip

from agentcli.events import ROOT, Status
from agentcli.text import duration
from agentcli.tui import labels
from agentcli.tui.blocks import Block
from agentcli.tui.canvas import Canvas
from agentcli.tui.lines import BLANK, BOLD, PLAIN, fit, hang, line, wrap
from agentcli.tui.themes import Palette

Position = tuple[int, int]

KEPT_BLOCKS = 300  # keep their layout after they scroll away
STRIDE = 1 << 24  # Textual's selection knows only a line number: block * STRIDE + line


class Transcript(Canvas):
    ALLOW_SELECT = True

    def __init__(self) -> None:
        super().__init__()
        self._positions: list[Position] = []
        self._laid_out: dict[Block, None] = {}  # the least recently shown first
        self._foot: list[Strip] = []
        self._width = 0

    def draw(self, width: int, palette: Palette) -> list[Strip]:
        thread, height = self.chat.board.thread, self.size.height
        self._width, self._foot = width, self._draw_foot(width, palette)
        shown = list(islice(self._down(thread.top), height + 1)) if thread.top else []
        if len(shown) <= height:
            thread.top = None
            shown = list(islice(self._up((len(thread.blocks) + 1, 0)), height))[::-1]
        self._positions = [position for position, _ in shown[:height]]
        rows = [row for _, row in shown[:height]]
        if selection := self.text_selection:
            rows = [self._selected(row, y, selection) for y, row in enumerate(rows)]
        if thread.top and rows:
            rows[-1] = fit(width, [], [("↓ more below · Ctrl+End", palette.accent)])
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
        self.chat.board.thread.top = top
        self.redraw()

    def on_click(self, event: events.Click) -> None:
        event.prevent_default()  # a double click would select the whole session
        blocks = self.chat.board.thread.blocks
        if self.text_selection or event.y >= len(self._positions):
            return
        index = self._positions[event.y][0]
        if index < len(blocks):
            blocks[index].unfolded = not blocks[index].unfolded
            self.jump(self._positions[0] if blocks[index].unfolded else self.chat.board.thread.top)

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
        start, end = (cell_len(row.text[:index]) for index in span)
        if start >= end:
            return row
        marked = line((row.crop(start, end).text, self.chat.palette.selection))
        return Strip.join([row.crop(0, start), marked, row.crop(end)])

    def _lines(self, index: int) -> list[Strip]:
        blocks = self.chat.board.thread.blocks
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
        for index in range(start[0], len(self.chat.board.thread.blocks) + 1):
            rows = self._lines(index)
            for offset in range(start[1] if index == start[0] else 0, len(rows)):
                yield (index, offset), rows[offset]

    def _up(self, start: Position) -> Iterator[tuple[Position, Strip]]:
        """Lines above `start`, nearest first."""
        for index in range(start[0], -1, -1):
            rows = self._lines(index)
            for offset in reversed(range(len(rows))[: start[1] if index == start[0] else None]):
                yield (index, offset), rows[offset]

    def _draw_foot(self, width: int, palette: Palette) -> list[Strip]:
        """What the run is doing now, or how it ended, and the messages that wait for it."""
        board = self.chat.board
        run, rows = board.viewed, []
        if run and run.status.live:
            since = duration(time.time() - board.busy_since)
            clock = labels.state(run) or (since if run.id == ROOT else labels.elapsed(run))
            asks = any(question.run == run.id for question in board.questions.values())
            doing = "waiting for you" if asks else labels.doing(run) or "working"
            rows = [fit(width, [labels.mark(run, palette), (f"{doing} · {clock}", palette.muted)])]
        elif run and run.id != ROOT:
            head = [("Receipt", BOLD), (f" · {labels.summary(run)}", palette.muted)]
            rows = hang(labels.mark(run, palette), head, width)
            if run.status is not Status.COMPLETED:
                rows += hang(("  ", PLAIN), [(run.activity, palette.warning)], width)
            for text in labels.receipt_lines(run):
                rows += hang(("  ", PLAIN), [(text, palette.muted)], width)
        for text in board.thread.queued:
            rows.append(fit(width, [(f"› {text[:width]}", palette.muted)], [("queued", PLAIN)]))
        if not rows and not board.thread.blocks:
            rows = _welcome(width, palette)
        return [BLANK, *rows, BLANK] if rows else [BLANK]


def _span(selection: Selection, number: int, row: Strip) -> tuple[int, int]:
    """The selected characters of a line. Textual's offsets count the margin."""
    start, end = selection.get_span(number) or (0, 0)
    return max(0, start - 1), len(row.text) if end == -1 else max(0, end - 1)


def _welcome(width: int, palette: Palette) -> list[Strip]:
    rows = [*wrap([("Ask about the code, or ask for a change.", BOLD)], width), BLANK]
    for key, meaning in (
        ("/subagent GOAL", "hand a job to an agent in the background"),
        ("Shift+Tab", "choose what may run without asking"),
        ("F1", "all keys and commands"),
    ):
        rows += hang((f"{key:16}", palette.accent), [(meaning, palette.muted)], width)
    return rows
