"""The prompt above the composer: one question at a time, from any run or from the app itself.

It never has Textual's focus. It is offered each key first, and takes one only while it is armed.
"""

import asyncio
import time
from functools import partial

from textual.strip import Strip
from textual.timer import Timer

from agentcli.events import Answer, Question, QuestionKind
from agentcli.text import count, one_line
from agentcli.tui import labels
from agentcli.tui.buttons import button_lines, clickable, key
from agentcli.tui.canvas import Sheet
from agentcli.tui.forms import Approval, Form, Query
from agentcli.tui.lazy import joined
from agentcli.tui.lines import BLANK, BOLD, PLAIN, line, wrap
from agentcli.tui.themes import Palette

PAUSE = 0.5  # seconds without a key before the prompt may take the keyboard
HOLD = 0.6  # seconds for which `y` waits, in case it is the start of "you missed a case"


class Prompt(Sheet):
    def __init__(self) -> None:
        super().__init__()
        self.armed = False  # it has the keyboard
        self.last_key = 0.0
        self._form: Form | None = None
        self._page = 1
        self._own: dict[int, tuple[Question, asyncio.Future[bool]]] = {}
        self._timer: Timer | None = None
        self._held: tuple[str, Answer, Timer] | None = None

    @property
    def question(self) -> Question | None:
        return self._form.question if self._form else None

    async def confirm(
        self, title: str, subject: str, reason: str = "", *, diff: str = "", at_once: bool = True
    ) -> bool:
        """Ask a question of the app's own, ahead of those of the runs."""
        number = min(self._own, default=0) - 1
        question = Question(number, "", QuestionKind.LIMIT, title, subject, reason, diff)
        answer = asyncio.get_running_loop().create_future()
        self._own[number] = question, answer
        self.show(question)
        if at_once:
            self.arm(True)
        try:
            return bool(await answer)
        finally:
            del self._own[number]
            self.chat.changed()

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
        self._form, self._top = self._form_of(question) if question else None, 0
        self.arm(False)
        self.arm_when_quiet()

    def arm(self, armed: bool) -> None:
        self._let_go()
        picking = self.chat.picker.pick is not None
        self.armed = armed and self.question is not None and not picking
        self.chat.composer.read_only = self.armed or picking  # which hides its cursor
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

    def take(self, name: str, text: str) -> bool:
        """Whether this key or paste was for the prompt."""
        form = self._form
        taken = bool(self.armed and form and self._press(form, name, text))
        if self.armed and form and not taken and text:
            begun = self._let_go() + form.give_back()
            self.arm(False)
            self.chat.composer.type(begun)
        self.arm_when_quiet()
        self.redraw()
        return taken

    def act(self, action: str) -> None:
        self.clicked(0, 0)
        if form := self._form:
            answer = form.answer_of(action)
            form.finish(answer) if answer else self._press(form, action, "")
        self.redraw()

    def clicked(self, x: int, y: int) -> None:
        self.chat.focus_pane(self.chat.composer)
        if not self.armed:
            self.arm(True)

    def _press(self, form: Form, name: str, text: str) -> bool:
        scroll = {"up": -1, "down": 1, "pageup": -self._page, "pagedown": self._page}
        scroll |= {"home": -self._top, "end": 1 << 30}
        if self._held:
            letter, held, _ = self._held
            if name in ("escape", "backspace"):
                self._let_go()
            elif name == "enter" or text == letter:
                form.finish(held)
            return not text or text == letter
        if text and (answer := form.answer_of(name.lower())):
            # Through the app's queue, so that it comes after any keys that are waiting there.
            release = partial(self.app.call_later, self._release)
            self._held = text, answer, self.set_timer(HOLD, release)
        elif not form.press(name, text):
            self._top += scroll.get(name, 0)
            return name in scroll
        return True

    def _release(self) -> None:
        if self._held and self._form:
            self._form.finish(self._held[1])

    def _let_go(self) -> str:
        """Forget the letter that is held, and return it."""
        if self._held is None:
            return ""
        (letter, _, timer), self._held = self._held, None
        timer.stop()
        return letter

    def _form_of(self, question: Question) -> Form:
        finish = partial(self._answer, question)
        if question.kind is QuestionKind.SPAWN:
            from agentcli.tui.spawn_form import SpawnApproval

            return SpawnApproval(question, finish, self.chat.session.config)
        forms = {QuestionKind.TOOL: Approval, QuestionKind.TEXT: Query}
        return forms.get(question.kind, Form)(question, finish)

    def _answer(self, question: Question, answer: Answer) -> None:
        if question.id in self._own:
            self._own[question.id][1].set_result(answer.approved)
        else:
            self.chat.board.questions.pop(question.id, None)
            self.chat.attempt(partial(self.chat.session.answer, question.id, answer))
        self.sync()

    def draw(self, width: int, palette: Palette) -> list[Strip]:
        if (form := self._form) is None or self.chat.picker.pick:
            return []
        board, inner, question = self.chat.board, width - 4, form.question
        body, foot = form.body(inner, palette), self._foot(form, inner, palette)
        asker = f"{labels.name(board.runs[question.run])} " if question.run in board.runs else ""
        title = one_line(asker + question.title, max(2, inner - 14))
        if title.endswith("…"):
            body = joined(wrap([(question.title, BOLD)], inner), body)
        room = max(2, self.app.size.height * 3 // 4 - 4 - len(foot))
        if len(body) == room + 1:  # its last line fits where word of that line would stand
            self._top, shown = 0, list(body)
        else:
            more = self._settle_view(form, len(body), room, palette)
            shown = [*body[self._top : self._top + room], more]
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
                for row in (*shown, *foot)
            ),
            line((f"╰{'─' * (width - 2)}╯", edge)),
        ]

    def _settle_view(self, form: Form, length: int, room: int, palette: Palette) -> Strip:
        """Keep the scroll within the body, and say what is out of sight."""
        if wanted := form.wanted:
            self._top, form.wanted = min(max(self._top, wanted.stop - room), wanted.start), None
        self._page = max(1, room - 1)
        self._top = max(0, min(self._top, length - room))
        if (below := length - self._top - room) > 0:
            style = palette.warning + BOLD + clickable("pagedown")
            return line((f"↓ {count(below, 'more line')} · PgDn", style))
        above = f"↑ {count(self._top, 'line')} above · PgUp", palette.muted + clickable("pageup")
        return line(above) if self._top else BLANK

    def _foot(self, form: Form, width: int, palette: Palette) -> list[Strip]:
        if self._held:
            letter, answer, _ = self._held
            keys = [(letter, "yes…" if answer.approved else "no…", "enter"), key("Enter", "now")]
            return button_lines([*keys, key("Esc", "wait")], width, palette)
        if self.armed:
            return form.foot(width, palette)
        writing = self.screen.focused in (self.chat.composer, None)
        return button_lines([("Tab" if writing else "Esc, Tab", "to answer", "")], width, palette)
