"""A heading over a list with a cursor. Only the rows in view are drawn."""

from typing import ClassVar, Generic, TypeVar

from textual import events
from textual.strip import Strip

from agentcli.tui.canvas import Canvas
from agentcli.tui.lines import BOLD, Span, fit, line, shade
from agentcli.tui.themes import Palette

Key = TypeVar("Key")


class Listing(Canvas, Generic[Key], can_focus=True):
    FOCUS_ON_CLICK = False
    TITLE: ClassVar[str]
    HINT: ClassVar[str]
    EMPTY: ClassVar[str] = ""

    def __init__(self) -> None:
        super().__init__()
        self.cursor: Key | None = None  # a key, so that it stays on its item as others arrive
        self._keys: list[Key] = []

    def keys(self) -> list[Key]:
        raise NotImplementedError

    def tally(self, palette: Palette) -> list[Span]:
        raise NotImplementedError

    def row(self, key: Key, width: int, palette: Palette) -> Strip:
        raise NotImplementedError

    def choose(self, key: Key) -> None:
        raise NotImplementedError

    @property
    def _room(self) -> int:
        """Rows between the heading and the last line, which holds the hint or what is left out."""
        return max(1, self.size.height - 2)

    def draw(self, width: int, palette: Palette) -> list[Strip]:
        keys = self._list()
        self._top = max(0, min(self._top, len(keys) - self._room))
        title = self.TITLE, BOLD + palette.accent if self.has_focus else BOLD
        rows = [fit(width, [title], self.tally(palette))]
        for key in keys[self._top : self._top + self._room]:
            row = self.row(key, width, palette)
            if self.has_focus and key == self.cursor:
                [row] = shade([row], width, palette.selection + BOLD)
            rows.append(row)
        if not keys:
            return [*rows, line((self.EMPTY, palette.muted))]
        below = len(keys) - self._top - self._room
        more = (f"↑{self._top} " if self._top else "") + (f"↓{below}" if below > 0 else "")
        hint = self.HINT if self.has_focus else ""
        return [*rows, fit(width, [(hint, palette.muted)], [(more, palette.muted)])]

    def _list(self) -> list[Key]:
        self._keys = self.keys()
        if self.cursor not in self._keys:
            self.cursor = self._keys[0] if self._keys else None
        return self._keys

    def move(self, step: int) -> None:
        if self.cursor in self._keys:
            index = max(0, min(self._keys.index(self.cursor) + step, len(self._keys) - 1))
            self.cursor = self._keys[index]
            self._top = max(index + 1 - self._room, min(self._top, index))
            self.redraw()

    def press(self, key: str) -> bool:
        self._list()
        steps = {"up": -1, "down": 1, "home": -len(self._keys), "end": len(self._keys)}
        if key in steps:
            self.move(steps[key])
        elif key == "enter" and self.cursor is not None:
            self.choose(self.cursor)
        return key in (*steps, "enter")

    def on_click(self, event: events.Click) -> None:
        if 0 < event.y <= min(self._room, len(self._keys) - self._top):
            self.cursor = self._keys[self._top + event.y - 1]
            self.choose(self.cursor)

    def watch_has_focus(self, _has_focus: bool) -> None:
        self.redraw()
