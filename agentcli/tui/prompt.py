"""The prompt above the composer: one question at a time, from any run or from the app itself.

It never has Textual's focus. It is offered each key first, and takes one only while it is armed.
"""

import asyncio
import time
from enum import Enum, auto

from textual import events
from textual.strip import Strip
from textual.timer import Timer

from agentcli.events import Answer, Question, QuestionKind
from agentcli.text import count, one_line
from agentcli.tui import labels
from agentcli.tui.canvas import Sheet
from agentcli.tui.lines import BLANK, BOLD, PLAIN, Span, hang, line, wrap
from agentcli.tui.questions import question_lines, rule_lines
from agentcli.tui.themes import Palette

PAUSE = 0.5  # seconds without a key before the prompt may take the keyboard


class Step(Enum):
    CHOOSE = auto()
    WRITE = auto()  # the reason for a refusal, or a reply
    RULE = auto()  # confirm the rule that "always" would save


class Prompt(Sheet):
    def __init__(self) -> None:
        super().__init__()
        self.question: Question | None = None
        self.armed = False  # it has the keyboard
        self.last_key = 0.0
        self._step, self._written, self._top, self._page = Step.CHOOSE, "", 0, 1
        self._own: dict[int, tuple[Question, asyncio.Future[bool]]] = {}
        self._body: tuple[tuple[int, Palette] | None, list[Strip]] = None, []
        self._timer: Timer | None = None

    async def confirm(self, title: str, subject: str, reason: str, *, at_once: bool) -> bool:
        """Ask a question of the app's own, ahead of those of the runs."""
        number = min(self._own, default=0) - 1
        question = Question(number, "", QuestionKind.LIMIT, title, subject, reason)
        answer = asyncio.get_running_loop().create_future()
        self._own[number] = question, answer
        self.show(question)
        if at_once:
            self.arm(True)
        try:
            return bool(await answer)
        finally:
            del self._own[number]
            self.sync()

    def sync(self) -> None:
        """Stay on the present question while it is open, then go to the oldest."""
        own = {number: asked for number, (asked, answer) in self._own.items() if not answer.done()}
        waiting = own | self.chat.board.questions
        if self.question is None or self.question.id not in waiting:
            self.show(next(iter(waiting.values()), None))
        self.redraw()

    def show(self, question: Question | None) -> None:
        if question is self.question:
            return
        if self.armed:
            # A key already on its way was meant for the question that has just gone.
            self.last_key = time.monotonic()
        self.question = question
        text = question is not None and question.kind is QuestionKind.TEXT
        self._step, self._written, self._top = Step.WRITE if text else Step.CHOOSE, "", 0
        self._body = None, []
        self.arm(False)
        self.arm_when_quiet()

    def arm(self, armed: bool) -> None:
        self.armed = armed and self.question is not None
        self.chat.composer.read_only = self.armed  # which hides its cursor
        self.redraw()

    def arm_when_quiet(self) -> None:
        if self._timer:
            self._timer.stop()
        composer = self.chat.composer
        if self.question is None or self.armed:
            return
        if (wait := self.last_key + PAUSE - time.monotonic()) > 0:
            self._timer = self.set_timer(wait, self.arm_when_quiet)
        elif self.screen.focused in (composer, None) and not composer.text:
            self.arm(True)

    def take(self, event: events.Key | events.Paste) -> bool:
        """Whether this key or paste was for the prompt."""
        self.last_key = time.monotonic()
        if isinstance(event, events.Paste):
            key, text = "paste", event.text
        else:
            key, text = event.key, event.character or "" if event.is_printable else ""
        taken = self.armed and self.question is not None and self._press(self.question, key, text)
        if self.armed and not taken and text:
            self.arm(False)
        self.arm_when_quiet()
        self.redraw()
        return taken

    def _press(self, question: Question, key: str, text: str) -> bool:
        replying = question.kind is QuestionKind.TEXT
        scroll = {"up": -1, "down": 1, "pageup": -self._page, "pagedown": self._page}
        match self._step, key.lower():
            case _, name if name in scroll:
                self._top += scroll[name]
            case Step.CHOOSE, "y":
                self._answer(question, Answer(True))
            case Step.CHOOSE, "n" if question.kind is QuestionKind.LIMIT:
                self._answer(question, Answer(False))
            case Step.CHOOSE, "escape" if question.id < 0:
                self._answer(question, Answer(False))
            case Step.CHOOSE, "n":
                self._step = Step.WRITE
            case Step.CHOOSE, "a" if question.rules:
                self._step, self._written, self._top = Step.RULE, text, 0
            case Step.RULE, "enter":
                self._answer(question, Answer(True, save_rules=True))
            case Step.RULE, _ if text:
                # It was the start of a message after all, such as "add a test".
                self.chat.composer.paste(self._written)
                self._step, self._written = Step.CHOOSE, ""
                return False
            case Step.RULE | Step.WRITE, "escape" if not replying:
                self._step, self._written = Step.CHOOSE, ""
            case Step.WRITE, "enter" if self._written.strip() or not replying:
                options = {str(n): option for n, option in enumerate(question.options, 1)}
                written = self._written.strip()
                self._answer(question, Answer(replying, options.get(written, written)))
            case Step.WRITE, "backspace":
                self._written = self._written[:-1]
            case Step.WRITE, _ if text:
                self._written += text.replace("\r\n", "\n").replace("\r", "\n")
            case _:
                return False
        return True

    def _answer(self, question: Question, answer: Answer) -> None:
        if question.id in self._own:
            self._own[question.id][1].set_result(answer.approved)
        else:
            self.chat.board.questions.pop(question.id, None)
            self.chat.session.answer(question.id, answer)
        self.sync()

    def on_click(self) -> None:
        self.chat.focus_pane(self.chat.composer)
        self.arm(True)

    def draw(self, width: int, palette: Palette) -> list[Strip]:
        if (question := self.question) is None:
            return []
        board, inner = self.chat.board, width - 4
        if self._body[0] != (inner, palette):
            self._body = (inner, palette), question_lines(question, inner, palette)
        body, foot = self._body[1], self._foot(question, inner, palette)
        if self._step is Step.RULE:
            body = [*rule_lines(question, inner, palette), BLANK, *body]
        asker = f"{labels.name(board.runs[question.run])} " if question.run in board.runs else ""
        title = one_line(asker + question.title, max(2, inner - 14))
        if title.endswith("…"):
            body = wrap([(question.title, BOLD)], inner) + body
        room = max(2, self.app.size.height * 3 // 4 - 4 - len(foot))
        self._page = max(1, room - 1)
        self._top = max(0, min(self._top, len(body) - room))
        below = len(body) - self._top - room
        more = BLANK
        if below > 0:
            more = line((f"↓ {count(below, 'more line')} · PgDn", palette.warning + BOLD))
        elif self._top:
            more = line((f"↑ {count(self._top, 'line')} above · PgUp", palette.muted))
        others = len(board.questions) - (question.id in board.questions)
        edge = palette.warning if self.armed else palette.border
        waiting = f" {others} more " if others else ""
        head = line(("╭─", edge), (f" {title} ", BOLD))
        rule = "─" * (width - head.cell_length - len(waiting) - 2)
        left, right = line(("│ ", edge)), line((" │", edge))
        return [
            Strip.join([head, line((rule, edge), (waiting, palette.warning), ("─╮", edge))]),
            *(
                Strip.join([left, row.adjust_cell_length(inner, PLAIN), right])
                for row in (*body[self._top : self._top + room], more, *foot)
            ),
            line((f"╰{'─' * (width - 2)}╯", edge)),
        ]

    def _foot(self, question: Question, width: int, palette: Palette) -> list[Strip]:
        def keys(*pairs: tuple[str, str]) -> list[Strip]:
            spans: list[Span] = []
            for key, meaning in pairs:
                spans += [(key, palette.accent + BOLD), (f" {meaning}   ", PLAIN)]
            return wrap(spans, width)

        if not self.armed:
            writing = self.screen.focused in (self.chat.composer, None)
            return keys(("Tab" if writing else "Esc, Tab", "to answer"))
        if self._step is Step.RULE:
            return keys(("Enter", "save and approve"), ("Esc", "back"))
        if self._step is Step.WRITE:
            replying = question.kind is QuestionKind.TEXT
            label = ("Answer: " if replying else "Reason (optional): "), palette.muted
            written = [(self._written[-1000:], PLAIN), ("▏", palette.accent)]
            send = "send a number or your own words" if question.options else "send"
            pairs = [("Enter", send)] if replying else [("Enter", "refuse"), ("Esc", "back")]
            return hang(label, written, width)[-3:] + keys(*pairs)
        if question.kind is QuestionKind.LIMIT:
            return keys(("y", "yes"), ("n", "no"))
        always = [("a", "always allow")] if question.rules else []
        return keys(("y", "approve"), ("n", "refuse"), *always)
