"""A short list of choices above the composer."""

from collections.abc import Sequence
from typing import NamedTuple

from rich.cells import cell_len
from textual.strip import Strip

from agentcli.tui.canvas import Sheet
from agentcli.tui.lines import PLAIN, fit, shade
from agentcli.tui.themes import Palette

HEIGHT = 8


class Choice(NamedTuple):
    value: str
    label: str
    about: str = ""


class Menu(Sheet):
    def __init__(self) -> None:
        super().__init__()
        self.choices: Sequence[Choice] = []
        self.cursor = 0
        self.heading = 0  # lines above the first choice

    @property
    def current(self) -> Choice | None:
        return self.choices[self.cursor] if self.choices else None

    def offer(self, choices: Sequence[Choice]) -> None:
        if choices != self.choices:
            self.choices, self.cursor, self._top = choices, 0, 0
            self.redraw()

    def move(self, step: int) -> None:
        if self.choices:
            self.cursor = (self.cursor + step) % len(self.choices)
            self.redraw()

    def choose(self) -> None:
        self.chat.composer.complete(send=True)

    def scroll_lines(self, distance: int) -> None:
        self.move(1 if distance > 0 else -1)

    def clicked(self, x: int, y: int) -> None:
        if 0 <= y - self.heading < min(HEIGHT, len(self.choices)):
            self.cursor = self._top + y - self.heading
            self.choose()

    def draw(self, width: int, palette: Palette) -> list[Strip]:
        self._top = max(self.cursor + 1 - HEIGHT, min(self._top, self.cursor))
        shown = self.choices[self._top : self._top + HEIGHT]
        nearby = self.choices[max(0, self._top - 50) : self._top + 50]
        column = min(max((cell_len(each.label) for each in nearby), default=0), width * 3 // 5)
        rows = []
        for number, (_, label, about) in enumerate(shown, self._top):
            chosen = number == self.cursor
            name = [("› " if chosen else "  ", palette.accent), (label, PLAIN)]
            spans = [(each.text, each.style or PLAIN) for each in fit(column + 2, name)]
            spans = [*spans, (f"  {about}", palette.muted)] if about else name
            counted = chosen and len(self.choices) > HEIGHT
            place = [(f" {number + 1}/{len(self.choices)} ", palette.muted)] if counted else []
            row = fit(width, spans, place)
            rows += shade([row], width, palette.selection if chosen else palette.surface)
        return rows
