"""What waits to enter a run's history. Each letter enters it exactly once.

A letter is marked delivered with no `await` between that and the message that carries it, so
the two are committed together.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from agentcli.events import MessageQueued
from agentcli.messages import Image, Message, Role

if TYPE_CHECKING:
    from agentcli.runtime.run import Run

MIN_SHARE = 200  # bytes of a result that are shown however many arrive together
_FENCE = re.compile(r"<(?=\s*/?\s*subagent_words)", re.IGNORECASE)


class Letter(Struct, frozen=True, kw_only=True, omit_defaults=True):
    id: int = 0
    to: str = ""
    role: Role
    text: str
    images: tuple[Image, ...] = ()
    by_person: bool = False
    typed: str | None = None  # the part of `text` that the person wrote, where that is not all
    quiet: bool = False  # it waits for the next step, and is no reason to take one
    summary: str = ""  # of a job's end, for the screen and for the run's parent
    sender: str = ""  # the run that a REPORT is from
    heading: str = ""  # the runtime's lines above a REPORT's text
    final: bool = False  # a result, not an alert
    cut_short: bool = False  # its sender was interrupted, and takes it back by going on

    @property
    def persons_words(self) -> str:
        """Only in these is `/name` a command and `@path` a mention."""
        if not self.by_person:
            return ""
        return self.text if self.typed is None else self.typed


class Inbox:
    def __init__(self, run: Run) -> None:
        self.letters: dict[int, Letter] = {}
        self.at_start: set[int] = set()  # the letters that its run's task was started for
        self._run = run

    def __bool__(self) -> bool:
        return any(not letter.quiet for letter in self.letters.values())

    @property
    def has_message(self) -> bool:
        """From the person or the parent."""
        return any(letter.role is Role.USER for letter in self.letters.values())

    def show_unread(self) -> None:
        """After a resume, so that no message reaches the model with the person unaware of it."""
        for letter in self.letters.values():
            if letter.role is Role.USER:
                self._run.emit(MessageQueued(self._run.id, letter.text))

    def post(self, letter: Letter) -> None:
        run = self._run
        letter = replace(letter, id=next(run.tree.letter_ids), to=run.id)
        self.letters[letter.id] = letter
        run.tree.journal.save_letter(letter.id, run.id, letter)
        run.changed.fire()

    def take(self, sender: str | None = None) -> list[Letter]:
        """Remove all letters, or one run's. The caller must add them to the history at once."""
        taken = [letter for letter in self.letters.values() if sender in (None, letter.sender)]
        for letter in taken:
            self._remove(letter)
        return taken

    def take_back(self) -> list[Letter]:
        """Remove the person's messages, but not a goal, nor one on which a turn is beginning."""
        run, last = self._run, self._run.history.context[-1:]
        answered = all(each.role is Role.ASSISTANT and not each.calls for each in last)
        messages = [letter for letter in self.letters.values() if letter.role is Role.USER]
        started = any(letter.id in self.at_start for letter in messages)
        beginning = run.task and not run.ending and (answered or started)
        if beginning or (run.parent and not run.history.length):
            messages = messages[1:]
        taken = [letter for letter in messages if letter.by_person]
        for letter in taken:
            self._remove(letter)
        return taken

    def withdraw(self, sender: str) -> None:
        """An interrupted run goes on, so word of its interruption is out of date."""
        for letter in list(self.letters.values()):
            if letter.cut_short and letter.sender == sender:
                self._remove(letter)

    def _remove(self, letter: Letter) -> None:
        del self.letters[letter.id]
        self._run.tree.journal.save_letter(letter.id, self._run.id, None)

    def drain(self) -> list[Letter]:
        run = self._run
        reports = [letter for letter in self.letters.values() if letter.role is Role.REPORT]
        allowance = run.tree.budget.allowance(run) if reports else 0
        if letters := self.take():
            run.polled.clear()
        if results := [letter for letter in reports if letter.final]:
            text = render(results, allowance)
            run.history.add(Message(Role.REPORT, text, reports=results_in(results)))
        if alerts := [letter for letter in reports if not letter.final]:
            said = "\n".join(f"{letter.sender} alerts: {letter.text}" for letter in alerts)
            run.history.add(Message(Role.REPORT, render(alerts, allowance // 4), summary=said))
        for letter in letters:
            if letter.by_person:
                run.record.turn = -1 if run.parent else run.history.length
            if letter.role is not Role.REPORT:
                run.history.add(
                    Message(letter.role, letter.text, letter.images, summary=letter.summary)
                )
        return letters


def results_in(letters: Sequence[Letter]) -> tuple[str, ...]:
    return tuple(letter.sender for letter in letters if letter.final)


def render(letters: Sequence[Letter], allowance: int) -> str:
    """Share the allowance: short texts come whole, and the long ones split what is left."""
    room = allowance - sum(len(letter.heading) for letter in letters)
    sizes = sorted(len(letter.text.encode()) for letter in letters)
    share = room
    for index, size in enumerate(sizes):
        share = room // (len(sizes) - index)
        if size > share:
            break
        room -= size
    return "\n\n".join(_render(letter, max(share, MIN_SHARE)) for letter in letters)


def _render(letter: Letter, limit: int) -> str:
    text, cut = _FENCE.sub("&lt;", letter.text), ""
    if (size := len(letter.text.encode())) > limit:
        text = text.encode()[:limit].decode(errors="ignore")
        cut = f"\n[Cut at {limit:,} of {size:,} bytes."
        cut += f" All of it: read_file /tasks/{letter.sender}/output.md]" if letter.final else "]"
    return f"{letter.heading}\n<subagent_words>\n{text}\n</subagent_words>{cut}"
