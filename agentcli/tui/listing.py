"""A heading over a list with a cursor. Only the items in view are drawn."""

from typing import ClassVar, Generic, TypeVar

from textual import events
from textual.strip import Strip

from agentcli.tui.canvas import Canvas
from agentcli.tui.lines import BOLD, Span, fit, line, shade
from agentcli.tui.themes import Palette

Key = TypeVar("Key")

RIGHT_BUTTON = 3


class Listing(Canvas, Generic[Key], can_focus=True):
    FOCUS_ON_CLICK = False
    TITLE: ClassVar[str]
    HINT: ClassVar[str]
    EMPTY: ClassVar[str] = ""

    def __init__(self) -> None:
        super().__init__()
        self.cursor: Key | None = None  # a key, so that it stays on its item as others arrive
        self._keys: list[Key] = []
        self._drawn: list[Key] = []  # for each line under the heading

    def keys(self) -> list[Key]:
        raise NotImplementedError

    def tally(self, palette: Palette) -> list[Span]:
        raise NotImplementedError

    def lines(self, key: Key, width: int, palette: Palette, roomy: bool) -> list[Strip]:
        """One line, or up to two where it is `roomy`."""
        raise NotImplementedError

    def choose(self, key: Key) -> None:
        raise NotImplementedError

    def press_on(self, key: Key, name: str) -> bool:
        """Whether this key of the keyboard means anything for the item under the cursor."""
        raise NotImplementedError

    @property
    def _room(self) -> int:
        """Rows between the heading and the last line, which holds the hint or what is left out."""
        return max(1, self.size.height - 2)

    def draw(self, width: int, palette: Palette) -> list[Strip]:
        keys = self._list()
        self._top = max(0, min(self._top, len(keys) - self._room))
        title = self.TITLE, BOLD + palette.accent if self.has_focus else BOLD
        rows, self._drawn = [fit(width, [title], self.tally(palette))], []
        shown = keys[self._top : self._top + self._room]
        items = [self.lines(key, width, palette, len(keys) < self._room) for key in shown]
        if sum(map(len, items)) > self._room:
            items = [self.lines(key, width, palette, False) for key in shown]
        for key, lines in zip(shown, items, strict=True):
            chosen = self.has_focus and key == self.cursor
            rows += shade(lines, width, palette.selection + BOLD) if chosen else lines
            self._drawn += [key] * len(lines)
        if not keys:
            return [*rows, line((self.EMPTY, palette.muted))]
        below = len(keys) - self._top - self._room
        more = (f"↑{self._top} " if self._top else "") + (f"↓{below}" if below > 0 else "")
        hint = self.HINT if self.has_focus else ""
        return [*rows, fit(width, [(hint, palette.muted)], [(more, palette.muted)])]

    def _list(self) -> list[Key]:
        place = self._keys.index(self.cursor) if self.cursor in self._keys else 0
        self._keys = self.keys()
        if self.cursor not in self._keys:
            self.cursor = self._keys[min(place, len(self._keys) - 1)] if self._keys else None
        return self._keys

    def move(self, step: int) -> None:
        if self.cursor in self._keys:
            index = max(0, min(self._keys.index(self.cursor) + step, len(self._keys) - 1))
            self.cursor = self._keys[index]
            self._top = max(index + 1 - self._room, min(self._top, index))
            self.redraw()

    def press(self, name: str) -> bool:
        self._list()
        steps = {"up": -1, "down": 1, "home": -len(self._keys), "end": len(self._keys)}
        if self.cursor is None:
            return False
        if name in steps:
            self.move(steps[name])
        elif name == "enter":
            self.choose(self.cursor)
        return name in (*steps, "enter") or self.press_on(self.cursor, name)

    def on_click(self, event: events.Click) -> None:
        if 0 < event.y <= len(self._drawn):
            self.cursor = self._drawn[event.y - 1]
            if event.button == RIGHT_BUTTON:
                event.prevent_default()
                self.press_on(self.cursor, "space")

    def clicked(self, x: int, y: int) -> None:
        if 0 < y <= len(self._drawn):
            self.choose(self._drawn[y - 1])

    def watch_has_focus(self, _has_focus: bool) -> None:
        self.redraw()
