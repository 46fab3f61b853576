"""A short text that is edited in place, in a prompt or a picker."""

import re

from textual.strip import Strip

from agentcli.tui.lines import PLAIN, REVERSE, hang
from agentcli.tui.themes import Palette

REACH = 1_000  # characters on either side of the cursor that are laid out


class Field:
    def __init__(self, text: str = "", *, secret: bool = False) -> None:
        self._before, self._after, self._secret = text, "", secret

    @property
    def text(self) -> str:
        return self._before + self._after

    def press(self, key: str, text: str) -> bool:
        before, after = self._before, self._after
        match key:
            case _ if text:
                before += re.sub(r"\r\n?", "\n", text)
            case "left":
                before, after = before[:-1], before[-1:] + after
            case "right":
                before, after = before + after[:1], after[1:]
            case "home" | "ctrl+a":
                before, after = "", self.text
            case "end" | "ctrl+e":
                before, after = self.text, ""
            case "backspace":
                before = before[:-1]
            case "delete":
                after = after[1:]
            case "ctrl+w" | "alt+backspace" | "ctrl+backspace":
                before = before[: before.rstrip().rfind(" ") + 1]
            case "ctrl+u":
                before = ""
            case "ctrl+k":
                after = ""
            case _:
                return False
        self._before, self._after = before, after
        return True

    def lines(
        self, label: str, width: int, palette: Palette, *, height: int = 3, active: bool = True
    ) -> list[Strip]:
        """The lines around the cursor."""
        before, after = (
            "•" * len(part) if self._secret else part.replace("\n", "⏎")
            for part in (self._before[-REACH:], self._after[:REACH])
        )
        marker = label, palette.accent if active else palette.muted
        start = [(before, PLAIN), (after[:1] or " ", REVERSE if active else PLAIN)]
        cursor = len(hang(marker, start, width, words=False)) if active else 0
        rows = hang(marker, [*start, (after[1:], PLAIN)], width, words=False)
        return rows[max(0, cursor - height) :][:height]
