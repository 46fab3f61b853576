"""Where the person writes, and the menu of commands above it."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, cast

from textual import events
from textual.binding import Binding
from textual.strip import Strip
from textual.widgets import TextArea

from agentcli.text import count, plain
from agentcli.tui.canvas import Sheet
from agentcli.tui.commands import completions
from agentcli.tui.history import History
from agentcli.tui.lines import fit, shade
from agentcli.tui.themes import Palette

if TYPE_CHECKING:
    from agentcli.tui.app import ChatApp

FOLD_LINES, FOLD_CHARACTERS = 20, 4_000  # a longer paste shows as a label until it is sent
MAX_HEIGHT = 8
MENU_HEIGHT = 8

_LABEL = re.compile(r"\[paste \d+: [\d,]+ lines?\]")
_EDITING = {each.key: each.action for each in Binding.make_bindings(TextArea.BINDINGS)}


class Menu(Sheet):
    def __init__(self) -> None:
        super().__init__()
        self.choices: list[tuple[str, str]] = []  # a whole command line, and what it does
        self.cursor = 0

    def offer(self, choices: list[tuple[str, str]]) -> None:
        if choices != self.choices:
            self.choices, self.cursor = choices, 0
            self.redraw()

    def move(self, step: int) -> None:
        self.cursor = (self.cursor + step) % len(self.choices)
        self.redraw()

    def draw(self, width: int, palette: Palette) -> list[Strip]:
        rows = []
        for number, (text, meaning) in enumerate(self.choices):
            chosen = number == self.cursor
            name = f"{'›' if chosen else ' '} {text:13} ", palette.accent
            row = fit(width, [name, (meaning, palette.muted)])
            rows += shade([row], width, palette.selection if chosen else palette.surface)
        return rows[max(0, self.cursor + 1 - MENU_HEIGHT) :][:MENU_HEIGHT]


class Composer(TextArea):
    def __init__(self, menu: Menu) -> None:
        super().__init__(compact=True, highlight_cursor_line=False, show_cursor=False)
        self.cursor_blink = False  # no timer runs while idle
        self.match_cursor_bracket = False
        self.disable_messages(self.Changed, self.SelectionChanged)
        self.menu = menu
        self._sent = History()
        self._pastes: dict[str, str] = {}

    @property
    def chat(self) -> ChatApp:
        return cast("ChatApp", self.app)

    @property
    def message(self) -> str:
        return _LABEL.sub(lambda label: self._pastes.get(label[0], label[0]), self.text)

    def write(self, text: str) -> None:
        self.load_text(self._folded(text))
        self.move_cursor(self.document.end)
        self._fit()

    def submit(self) -> None:
        if text := self.message.strip("\n") if self.text.strip() else "":
            self.write("")
            self._sent.add(text)
            self.chat.submit(text)

    def paste(self, text: str) -> None:
        self._type(self._folded(re.sub(r"\r\n?", "\n", text)))

    async def press(self, event: events.Key) -> bool:
        """Whether the key was for the composer."""
        menu = self.menu
        match key := event.key:
            case _ if event.is_printable:
                self._type(event.character or "")
            case "enter" | "tab" if menu.choices:
                choice = menu.choices[menu.cursor][0]
                # A half-typed argument is only completed: `/stop a1` must not stop a10.
                picked = self.text.endswith(" ") or " " not in choice
                sure = picked or choice.strip() == self.text
                self.write(choice)
                if key == "enter" and sure:
                    self.submit()
            case "up" | "down" if menu.choices:
                menu.move(-1 if key == "up" else 1)
            case "escape" if menu.choices:
                menu.offer([])
            case "enter" if self.text.endswith("\\") and self.cursor_at_end_of_text:
                self.action_delete_left()
                self._type("\n")
            case "enter":
                self.submit()
            case "shift+enter" | "alt+enter" | "ctrl+j":
                self._type("\n")
            case "up" if self.navigator.is_first_wrapped_line(self.cursor_location):
                self._recall(1)
            case "down" if self.navigator.is_last_wrapped_line(self.cursor_location):
                self._recall(-1)
            case "ctrl+d" if not self.text:
                return False
            case "ctrl+c" if not self.selected_text:
                return False
            case _ if key in _EDITING and not key.startswith("page"):
                await self.run_action(_EDITING[key])
                self._fit()
            case _:
                return False
        return True

    def on_click(self) -> None:
        self.chat.prompt.arm(False)

    def on_resize(self) -> None:
        self.styles.height = min(self.wrapped_document.height, MAX_HEIGHT)

    def _fit(self) -> None:
        self.menu.offer(completions(self.chat, self.text))
        self.on_resize()

    def clear_draft(self) -> None:
        """Empty the composer. The Up key brings the text back."""
        self._sent.add(self.message)
        self.write("")

    def _recall(self, back: int) -> None:
        if (text := self._sent.step(back, self.message)) is not None:
            self.write(text)
            self.menu.offer([])  # it would take the next Up

    def _type(self, text: str) -> None:
        self.replace(text, *self.selection, maintain_selection_offset=False)
        self._fit()

    def _folded(self, text: str) -> str:
        lines = text.count("\n") + (not text.endswith("\n"))
        # The editor cannot show control characters, and a label keeps them intact.
        if lines <= FOLD_LINES and len(text) <= FOLD_CHARACTERS and _editable(text):
            return text
        label = f"[paste {len(self._pastes) + 1}: {count(lines, 'line')}]"
        self._pastes[label] = text
        return label


def _editable(text: str) -> bool:
    return plain(text) == text and not re.search("[\u2028\u2029]", text)
