"""Text that can be clicked. Its action is a command line, or the name of a key."""

from collections.abc import Iterable
from functools import lru_cache

from rich.style import Style
from textual.strip import Strip

from agentcli.tui.lines import BOLD, PLAIN, Span, line
from agentcli.tui.themes import Palette

Button = tuple[str, str, str]  # what to press or type, what that does, and its action


@lru_cache(maxsize=1024)
def clickable(action: str) -> Style:
    return Style(meta={"action": action})


def action_at(row: Strip, x: int) -> str:
    styles = (segment.style for segment in row.crop(x, x + 1) if segment.style)
    return next((str(style.meta.get("action", "")) for style in styles), "")


def key(name: str, meaning: str) -> Button:
    return name, meaning, {"esc": "escape", "del": "delete"}.get(name.lower(), name.lower())


def button_lines(buttons: Iterable[Button], width: int, palette: Palette) -> list[Strip]:
    rows: list[list[Span]] = [[]]
    for name, meaning, action in buttons:
        style = clickable(action)
        spans = [(name, palette.accent + BOLD + style), (f" {meaning}", style)]
        if rows[-1] and line(*rows[-1], *spans).cell_length > width:
            rows.append([])
        rows[-1] += [*spans, ("   ", PLAIN)]
    return [line(*row).crop(0, width) for row in rows if row]
