"""Where the person writes."""

from __future__ import annotations

import asyncio
import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from textual import events
from textual.binding import Binding
from textual.widgets import TextArea

from agentcli.config.schema import Config
from agentcli.messages import Image, Message
from agentcli.text import count, one_line, plain
from agentcli.tui.commands import all_commands
from agentcli.tui.completion import MENTION, Files, command_choices
from agentcli.tui.history import History
from agentcli.tui.menu import Choice, Menu
from agentcli.tui.picker import Pick
from agentcli.tui.sending import take_back

if TYPE_CHECKING:
    from agentcli.tui.app import ChatApp

FOLD_LINES, FOLD_CHARACTERS = 20, 4_000  # a longer paste shows as a label until it is sent
MAX_HEIGHT = 8

_LABEL = re.compile(r"\[paste \d+: [\d,]+ lines?\]")
_EDITING = {
    each.key: each.action
    for each in Binding.make_bindings(TextArea.BINDINGS)
    if not re.fullmatch(r"page\w+|f\d", each.key)
}


class Composer(TextArea):
    def __init__(self, chat: ChatApp) -> None:
        super().__init__(compact=True, highlight_cursor_line=False, show_cursor=False)
        self.cursor_blink = False  # no timer runs while idle
        self.match_cursor_bracket = False
        self.disable_messages(self.Changed, self.SelectionChanged)
        self.chat = chat
        self.menu, self.files = Menu(), Files()
        self._sent = History()
        self._pastes: dict[str, str] = {}
        self._images: dict[str, Image] = {}

    @property
    def message(self) -> str:
        return _LABEL.sub(lambda label: self._pastes.get(label[0], label[0]), self.text)

    def images_in(self, text: str) -> list[Image]:
        return [image for label, image in self._images.items() if label in text]

    def write(self, text: str) -> None:
        self.load_text(self._folded(text))
        self.move_cursor(self.document.end)
        self._fit()

    def submit(self) -> None:
        if text := self.message.strip("\n") if self.text.strip() else "":
            self.write("")
            self._remember(text)
            self.chat.submit(text)

    async def paste(self, text: str) -> None:
        from agentcli.tui.images import dropped

        if not self.text.startswith(("/", "!")) and (file := dropped(text)):
            await self._add_image(file)
            return
        self.type(self._folded(re.sub(r"\r\n?", "\n", text)))
        if not self.text.startswith("/"):
            self.menu.offer([])  # a paste that ends in @name is not asking for a file

    def type(self, text: str) -> None:
        self.replace(text, *self.selection, maintain_selection_offset=False)
        self._fit()

    async def press(self, event: events.Key) -> bool:
        """Whether the key was for the composer."""
        menu = self.menu
        match key := event.key:
            case _ if event.is_printable:
                self.type(event.character or "")
            case "enter" | "tab" if menu.choices:
                self.complete(send=key == "enter")
            case "up" | "down" if menu.choices:
                menu.move(-1 if key == "up" else 1)
            case "escape" if menu.choices:
                menu.offer([])
            case "enter" if self.text.endswith("\\") and self.cursor_at_end_of_text:
                self.action_delete_left()
                self.type("\n")
            case "enter":
                self.submit()
            case "shift+enter" | "alt+enter" | "ctrl+j":
                self.type("\n")
            case "up" if self.navigator.is_first_wrapped_line(self.cursor_location):
                self._go_back()
            case "down" if self.navigator.is_last_wrapped_line(self.cursor_location):
                self._recall(self._sent.step(-1, self.message))
            case "ctrl+r":
                self.chat.picker.open(Pick("Earlier messages", self._earlier, self.replace_draft))
            case "ctrl+v":
                await self._add_image(None)
            case "ctrl+d" if not self.text:
                return False
            case "ctrl+c" | "ctrl+x" if not self.selected_text:
                return False
            case _ if key in _EDITING:
                await self.run_action(_EDITING[key])
                self._fit()
            case _:
                return False
        return True

    def suggest(self) -> None:
        if mention := self._mention():
            self.menu.offer(self.files.choices(self.chat, mention[1]))
        else:
            self.menu.offer(command_choices(self.chat, self.text))

    def complete(self, *, send: bool) -> None:
        """Take the menu's choice. With `send`, also send it if nothing is left to say."""
        if (choice := self.menu.current) is None:
            return
        if mention := self._mention():
            whole = choice.value.strip() == mention[0] and self.cursor_at_end_of_text
            if not (whole and send):
                start = self.cursor_location[0], mention.start()
                self.selection = self.selection._replace(start=start)
                self.type(choice.value)
        else:
            # A half-typed argument is only completed: `/stop a1` must not stop a10.
            named = all_commands(self.chat).get(choice.value.strip("/ "))
            needs_nothing = named is not None and not named.needs_more
            whole = needs_nothing or self.text.endswith(" ") or choice.value.strip() == self.text
            self.write(choice.value.strip() if send and whole else choice.value)
        if send and whole:
            self.submit()

    def keep_draft(self) -> None:
        """For the Up key, here or in a later session."""
        if self.text.strip():
            self._remember(self.message)

    def replace_draft(self, text: str) -> None:
        self.keep_draft()
        self._recall(text)

    def restore(self, messages: Sequence[Message]) -> None:
        """Put messages that were sent before the draft, with their images."""
        text = "\n\n".join(filter(None, [*(each.text for each in messages), self.message]))
        for image in (image for each in messages for image in each.images):
            # After a resume, the label in the text stands for nothing yet.
            if image not in self.images_in(text) and (label := self._label(image)) not in text:
                text += f" {label}"
        self._recall(text)

    def on_click(self) -> None:
        self.chat.picker.cancel()
        self.chat.prompt.arm(False)

    def on_resize(self) -> None:
        self.styles.height = min(self.wrapped_document.height, MAX_HEIGHT)

    def _fit(self) -> None:
        self.suggest()
        self.on_resize()

    def _mention(self) -> re.Match[str] | None:
        row, column = self.cursor_location
        return MENTION.search(self.document[row], max(0, column - 201), column)

    def _go_back(self) -> None:
        if take_back(self.chat):
            return
        if self.chat.board.queued:  # a copy from the history would pass for it, and go twice
            self.chat.status.flash("What is queued cannot be taken back now")
        else:
            self._recall(self._sent.step(1, self.message))

    def _remember(self, text: str) -> None:
        from agentcli.models.keys import key_variables, secrets

        session = self.chat.session if self.chat.ready else None
        config = session.config if session else Config()
        self._sent.add(text, secrets(config, key_variables(config)), session.id if session else "")

    def _recall(self, text: str | None) -> None:
        if text is not None:
            self.write(text)
            self.menu.offer([])  # it would take the next Up

    def _earlier(self, query: str) -> list[Choice]:
        return [Choice(text, one_line(text, 250)) for text in self._sent.search(query)]

    async def _add_image(self, file: Path | None) -> None:
        """Keys wait for this, so that an Enter straight after it sends the image too."""
        from agentcli.tui import images

        with self.chat.reporting():
            self.type(f"{self._label(await asyncio.to_thread(images.read, file))} ")

    def _label(self, image: Image) -> str:
        label = f"[image {len(self._images) + 1}]"
        self._images[label] = image
        return label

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
