"""How a question reads and is answered. What is to be approved is shown whole."""

import time
from collections.abc import Callable

from rich.style import Style
from textual.strip import Strip

from agentcli.events import Answer, Question, QuestionKind
from agentcli.tui.buttons import Button, button_lines, clickable, key
from agentcli.tui.field import Field
from agentcli.tui.lazy import Lines, joined
from agentcli.tui.lines import (
    BLANK,
    BOLD,
    PLAIN,
    REVERSE,
    Span,
    hang,
    indent,
    revealed,
    shade,
    wrap,
)
from agentcli.tui.themes import Palette

SAME_WORD = 0.6  # seconds within which a letter after `n` makes a word of it, as in "now test it"


class Form:
    """Yes or no."""

    def __init__(self, question: Question, finish: Callable[[Answer], None]) -> None:
        self.question, self.finish = question, finish
        self.wanted: range | None = None  # lines of the body to bring into view
        self._body: tuple[tuple[int, Palette] | None, Lines] = None, []

    def body(self, width: int, palette: Palette) -> Lines:
        if self._body[0] != (width, palette):
            self._body = (width, palette), self.lay_out(width, palette)
        return self._body[1]

    def changed(self) -> None:
        self._body = None, []

    def lay_out(self, width: int, palette: Palette) -> Lines:
        question = self.question
        rows: Lines = []
        if question.subject and question.kind is QuestionKind.TOOL and not question.diff:
            command = wrap(whole(question.subject, PLAIN, palette), width - 2, words=False)
            rows = shade(indent(command, (" ", PLAIN)), width, palette.surface)
        elif question.subject:
            rows = wrap(whole(question.subject, PLAIN, palette), width)
        if question.reason:
            rows = joined(rows, wrap(whole(question.reason, palette.muted, palette), width))
        if question.diff:
            from agentcli.tui.code import diff_lines

            rows = joined(rows, diff_lines(question.diff, width, palette, reveal=True, names=True))
        return rows

    def foot(self, width: int, palette: Palette) -> list[Strip]:
        return button_lines([key("y", "yes"), key("n", "no")], width, palette)

    def answer_of(self, letter: str) -> Answer | None:
        """What this key alone would answer."""
        return {"y": Answer(True), "n": Answer(False)}.get(letter)

    def press(self, name: str, text: str) -> bool:
        if dismissed := name == "escape" and self.question.id < 0:
            self.finish(Answer(False))
        return dismissed

    def give_back(self) -> str:
        """Letters that it took, and that have turned out to begin a message."""
        return ""


class Approval(Form):
    """Yes, no with a reason, or always."""

    def __init__(self, question: Question, finish: Callable[[Answer], None]) -> None:
        super().__init__(question, finish)
        self._reason: Field | None = None
        self._always = ""  # the letter that asked to see the rule
        self._no, self._no_at = "", 0.0  # the letter that asked for a reason, until the next key

    @property
    def choosing(self) -> bool:
        return not (self._reason or self._always)

    def approval(self, *, save_rules: bool = False) -> Answer:
        return Answer(True, save_rules=save_rules)

    def buttons(self) -> list[Button]:
        always = [key("a", "always allow")] if self.question.rules else []
        return [key("y", "approve"), key("n", "refuse"), *always]

    def body(self, width: int, palette: Palette) -> Lines:
        if not self._always:
            return super().body(width, palette)
        rules = whole("\n".join(self.question.rules), BOLD, palette)
        head = hang(("Always allow in this project: ", PLAIN), rules, width, words=False)
        return joined([*head, BLANK], super().body(width, palette))

    def foot(self, width: int, palette: Palette) -> list[Strip]:
        if self.choosing:
            return button_lines(self.buttons(), width, palette)
        keys = [key("Enter", "refuse" if self._reason else "save and approve"), key("Esc", "back")]
        reason = self._reason.lines("Reason (optional): ", width, palette) if self._reason else []
        return reason + button_lines(keys, width, palette)

    def answer_of(self, letter: str) -> Answer | None:
        return self.approval() if letter == "y" and self.choosing else None

    def press(self, name: str, text: str) -> bool:
        if (
            self._no
            and len(text) == 1
            and text.isalpha()
            and time.monotonic() < self._no_at + SAME_WORD
        ):
            return False
        self._no = ""
        match name.lower():
            case "n" if self.choosing:
                self._reason, self._no, self._no_at = Field(), text, time.monotonic()
            case "a" if self.choosing and self.question.rules:
                self._always, self.wanted = text or "a", range(1)
            case "escape" if not self.choosing:
                self._reason, self._always = None, ""
            case "enter" if self._reason:
                self.finish(Answer(False, self._reason.text.strip()))
            case "enter" if self._always:
                self.finish(self.approval(save_rules=True))
            case _:
                return bool(self._reason and self._reason.press(name, text))
        return True

    def give_back(self) -> str:
        if self._no:
            self._reason = None
        letter, self._always, self._no = self._always + self._no, "", ""
        return letter


class Query(Form):
    """A model's own question: one of its options, or any words."""

    def __init__(self, question: Question, finish: Callable[[Answer], None]) -> None:
        super().__init__(question, finish)
        self._field = Field()
        self._cursor = 0  # options count from one, so that a stray Enter picks none

    def lay_out(self, width: int, palette: Palette) -> Lines:
        rows = [*super().lay_out(width, palette), *[BLANK] * bool(self.question.options)]
        for number, option in enumerate(self.question.options, 1):
            chosen, style = number == self._cursor, clickable(f"option {number}")
            marker = f"{'›' if chosen else ' '} {number} ", palette.accent + style
            lines = hang(marker, whole(option, style, palette), width)
            if chosen:
                self.wanted = range(len(rows), len(rows) + len(lines))
            rows += shade(lines, width, palette.selection) if chosen else lines
        return rows

    def foot(self, width: int, palette: Palette) -> list[Strip]:
        keys = [key("Enter", "send"), key("Ctrl+S", "skip")]
        if self.question.options:
            keys.insert(0, ("↑↓", "choose, or write a number or your own words", "down"))
        return self._field.lines("Answer: ", width, palette) + button_lines(keys, width, palette)

    def answer_of(self, letter: str) -> Answer | None:
        return None

    def press(self, name: str, text: str) -> bool:
        options = {str(number): each for number, each in enumerate(self.question.options, 1)}
        written = self._field.text.strip()
        match name.split():
            case ["up" | "down"] if options:
                self._cursor = (self._cursor + (1 if name == "down" else -1)) % (len(options) + 1)
                self.changed()
            case ["option", number]:
                self.finish(Answer(True, options[number]))
            case ["enter"] if written or self._cursor:
                self.finish(Answer(True, options.get(written or str(self._cursor), written)))
            case ["ctrl+s"]:
                self.finish(Answer(False))
            case _:
                return self._field.press(name, text)
        return True


def whole(text: str, style: Style, palette: Palette) -> list[Span]:
    return revealed(text, style, palette.warning + REVERSE)
