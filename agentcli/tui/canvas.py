"""A widget that is a list of lines, and repaints only those that changed."""

from __future__ import annotations

from typing import TYPE_CHECKING, cast

from textual import events
from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget

from agentcli.tui.buttons import action_at
from agentcli.tui.lines import BLANK, PLAIN, line

if TYPE_CHECKING:
    from agentcli.tui.app import ChatApp
    from agentcli.tui.themes import Palette

_MARGIN = line((" ", PLAIN))


class Canvas(Widget):
    """Subclasses write `draw`. CSS gives them a size and nothing else: no border or padding."""

    ALLOW_SELECT = False

    def __init__(self) -> None:
        super().__init__()
        self.rows: list[Strip] = []
        self._top = 0  # how far it is scrolled; a `draw` that uses this keeps it within bounds
        # By the identity of the line, which the value keeps alive. Strips cache their own
        # escape codes, so a line that only scrolls costs almost nothing to paint again.
        self._painted: dict[int, tuple[Strip, Strip]] = {}
        self._painted_for: tuple[int, Palette] | None = None

    @property
    def chat(self) -> ChatApp:
        return cast("ChatApp", self.app)

    @property
    def columns(self) -> int:
        return self.size.width

    def draw(self, width: int, palette: Palette) -> list[Strip]:
        """The lines from the top. `width` leaves out a margin of one cell on each side."""
        raise NotImplementedError

    def redraw(self) -> None:
        width, palette = self.columns, self.chat.palette
        if not width:
            return
        before, self.rows = self.rows, self.draw(width - 2, palette)
        if self._painted_for != (width, palette):
            self._painted_for, self._painted = (width, palette), {}
            self.refresh()
        elif changed := [
            y
            for y in range(max(len(before), len(self.rows)))
            if before[y : y + 1] != self.rows[y : y + 1]
        ]:
            self.refresh(Region(0, changed[0], width, changed[-1] - changed[0] + 1))
        if len(self._painted) > 4 * len(self.rows):
            self._painted = {
                id(row): self._painted[id(row)] for row in self.rows if id(row) in self._painted
            }

    def scroll_lines(self, distance: int) -> None:
        self._top += distance
        self.redraw()

    def act(self, action: str) -> None:
        """A button was clicked."""
        from agentcli.tui.keys import press

        if action.startswith("/"):
            self.chat.submit(action)
        else:
            press(self.chat, action)

    def clicked(self, x: int, y: int) -> None:
        """Anything else was."""

    def on_click(self, event: events.Click) -> None:
        event.prevent_default()  # a double click would select the whole session
        if self.text_selection or event.y >= len(self.rows):
            return
        if action := action_at(self.rows[event.y], max(0, event.x - 1)):
            self.act(action)
        else:
            self.clicked(event.x, event.y)

    def on_mouse_scroll_up(self) -> None:
        self.scroll_lines(-3)

    def on_mouse_scroll_down(self) -> None:
        self.scroll_lines(3)

    def on_resize(self) -> None:
        self.redraw()

    def render_line(self, y: int) -> Strip:
        return self._paint(y)

    def render_lines(self, crop: Region) -> list[Strip]:
        return [self._paint(y).crop(crop.x, crop.right) for y in crop.line_range]

    def _paint(self, y: int) -> Strip:
        row = self.rows[y] if y < len(self.rows) else BLANK
        if id(row) not in self._painted:
            strip = Strip.join([_MARGIN, row]).adjust_cell_length(self.columns, PLAIN)
            strip = strip.apply_style(self.chat.palette.base)
            for line_filter in self.get_line_filters():
                strip = strip.apply_filter(line_filter, self.background_colors[1])
            self._painted[id(row)] = row, strip
        return self._painted[id(row)][1]


class Sheet(Canvas):
    """As wide as the screen and as high as its lines, and hidden when it has none."""

    @property
    def columns(self) -> int:
        return self.app.size.width

    def redraw(self) -> None:
        super().redraw()
        self.display = bool(self.rows)
        self.styles.height = len(self.rows)
