"""Choosing from a list by typing part of a name. While it is open, it has the keyboard."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from functools import partial

from textual.strip import Strip

from agentcli.tui.buttons import button_lines, key
from agentcli.tui.field import Field
from agentcli.tui.lines import BOLD, fit, line, shade
from agentcli.tui.menu import HEIGHT, Choice, Menu
from agentcli.tui.themes import Palette

LULL = 0.1  # seconds without a key before a slow search begins


@dataclass(frozen=True)
class Pick:
    title: str
    find: Callable[[str], Sequence[Choice]] | None  # None asks for text, and has no list
    chosen: Callable[[str], object]  # may be async
    current: str = ""  # the value that the cursor starts on
    preview: Callable[[str], object] | None = None
    cancelled: Callable[[], object] | None = None
    secret: bool = False
    find_more: Callable[[str], Awaitable[Sequence[Choice]]] | None = None  # listed below the rest


def among(choices: Sequence[Choice]) -> Callable[[str], list[Choice]]:
    def find(query: str) -> list[Choice]:
        query = query.casefold().strip()
        found = (each for each in choices if _has(f"{each.label} {each.about}".casefold(), query))
        return sorted(found, key=lambda each: not each.label.casefold().startswith(query))

    return find


def _has(text: str, query: str) -> bool:
    return all(word in text for word in query.split())


class Picker(Menu):
    def __init__(self) -> None:
        super().__init__()
        self.pick: Pick | None = None
        self.heading = 2
        self._field = Field()

    def open(self, pick: Pick) -> None:
        self.cancel()
        self.pick, self._field = pick, Field(secret=pick.secret)
        self.chat.focus_pane(self.chat.composer)
        self.chat.composer.menu.offer([])
        self.chat.prompt.arm(False)
        self.offer(pick.find("") if pick.find else [])
        values = [choice.value for choice in self.choices]
        self.cursor = values.index(pick.current) if pick.current in values else 0
        self.redraw()

    def choose(self) -> None:
        if (pick := self.pick) and (self.current or not pick.find):
            value = self.current.value if self.current else self._field.text
            self._close()
            self.chat.attempt(partial(pick.chosen, value))

    def cancel(self) -> None:
        if pick := self.pick:
            self._close()
            if pick.cancelled:
                pick.cancelled()

    def move(self, step: int) -> None:
        super().move(step)
        if self.pick and self.pick.preview and self.current:
            self.pick.preview(self.current.value)

    def press(self, name: str, text: str) -> None:
        steps = {"up": -1, "down": 1, "tab": 1, "ctrl+r": 1, "ctrl+f": 1}
        steps["pageup"] = -min(HEIGHT, self.cursor)
        steps["pagedown"] = min(HEIGHT, len(self.choices) - 1 - self.cursor)
        if name == "enter":
            self.choose()
        elif name in ("escape", "ctrl+c", "ctrl+d"):
            self.cancel()
        elif name in steps:
            self.move(steps[name])
        elif self._field.press(name, text) and self.pick and self.pick.find:
            self.offer(self.pick.find(self._field.text))
            self.move(0)
            if self.pick.find_more:
                self.chat.attempt(partial(self._find_more, self.pick, self._field.text))
        self.redraw()

    async def _find_more(self, pick: Pick, query: str) -> None:
        def wanted() -> bool:
            return self.pick is pick and self._field.text == query

        await asyncio.sleep(LULL)
        more = await pick.find_more(query) if pick.find_more and query.strip() and wanted() else ()
        if more and wanted():
            listed = {choice.value for choice in self.choices}
            self.choices = [*self.choices, *(each for each in more if each.value not in listed)]
            self.redraw()

    def act(self, action: str) -> None:
        self.press(action, "")

    def _close(self) -> None:
        self.pick, self.choices = None, []
        self.redraw()
        self.chat.prompt.arm(False)
        self.chat.prompt.arm_when_quiet()

    def draw(self, width: int, palette: Palette) -> list[Strip]:
        if (pick := self.pick) is None:
            return []
        keys = [key("Enter", "choose" if pick.find else "save"), key("Esc", "close")]
        hints = button_lines(keys, width, palette)[0]
        room = max(0, width - hints.cell_length)
        head = Strip.join([fit(room, [(f" {pick.title}", BOLD)]), hints])
        top = [head, *self._field.lines(" > ", width, palette, height=1)]
        if pick.find and not self.choices:
            empty = "Nothing matches." if self._field.text else "Type to search."
            top.append(line((f"  {empty}", palette.muted)))
        return shade(top, width, palette.surface) + super().draw(width, palette)
