"""The person's inbox: questions that block a run, and notices that do not."""

from __future__ import annotations

import asyncio
import itertools
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from msgspec.structs import replace

from agentcli.events import (
    Answer,
    Event,
    Notice,
    NoticeKind,
    NoticePosted,
    Question,
    QuestionAsked,
    QuestionClosed,
)

if TYPE_CHECKING:
    from agentcli.runtime.run import Run
    from agentcli.store.journal import Journal


@dataclass(frozen=True, slots=True)
class _Open:
    question: Question
    answer: asyncio.Future[Answer]
    moot: Callable[[], bool] | None


class Desk:
    def __init__(self, journal: Journal, emit: Callable[[Event], None]) -> None:
        self.notices: dict[int, Notice] = {}
        self.cap_lock = asyncio.Lock()
        self.cap_refused = False  # until the person writes again
        self._journal = journal
        self._emit = emit
        self._open: dict[int, _Open] = {}
        self._question_ids = itertools.count(1)
        self._alerts: dict[tuple[str, str, str], int] = {}

    @property
    def questions(self) -> list[Question]:
        return [entry.question for entry in self._open.values() if not entry.answer.done()]

    async def ask(
        self,
        run: Run,
        question: Question,
        moot: Callable[[], bool] | None = None,
        call_id: str = "",
    ) -> Answer:
        """`moot` says whether a new rule or mode has settled the question meanwhile.

        A moot question counts as approved, so the asker must judge its action again. `call_id`
        is the call that asks, if it has not begun and so can ask again after a resume.
        """
        question = replace(question, id=next(self._question_ids))
        answer = asyncio.get_running_loop().create_future()
        async with run.held.asking(call_id), run.pace.waiting("needs you"):
            if moot and moot():  # while the question was being stored
                return Answer(approved=True)
            self._open[question.id] = _Open(question, answer, moot)
            try:
                self._emit(QuestionAsked(question))
                return await answer  # type: ignore[no-any-return]
            finally:
                del self._open[question.id]
                self._emit(QuestionClosed(question.id))

    def answer(self, question_id: int, answer: Answer) -> Question | None:
        """None if the question has been withdrawn or answered already."""
        entry = self._open.get(question_id)
        if entry is None or entry.answer.done():
            return None
        entry.answer.set_result(answer)
        return entry.question

    def reconsider(self) -> None:
        for question_id, entry in self._open.items():
            if entry.moot and entry.moot():
                self.answer(question_id, Answer(approved=True))

    def post(self, kind: NoticeKind, run: Run, text: str, severity: str = "info") -> Notice:
        """A repeat of an alert raises the count of the first."""
        repeated = self._alerts.get((run.id, severity, _gist(text)))
        if kind is NoticeKind.ALERT and repeated:
            first = self.notices[repeated]
            return self._save(replace(first, count=first.count + 1, at=time.time()))
        return self._save(Notice(len(self.notices) + 1, kind, run.id, text, time.time(), severity))

    def mark_read(self, notice_id: int) -> None:
        if (notice := self.notices.get(notice_id)) and not notice.read:
            self._save(replace(notice, read=True))

    def keep(self, notice: Notice) -> None:
        self.notices[notice.id] = notice
        if notice.kind is NoticeKind.ALERT:
            self._alerts[notice.run, notice.severity, _gist(notice.text)] = notice.id

    def all_clear(self, run: Run, since: float) -> None:
        """An alert that was not repeated in a whole wake is over: its next time is news."""
        self._alerts = {
            key: number
            for key, number in self._alerts.items()
            if key[0] != run.id or self.notices[number].at >= since
        }

    def _save(self, notice: Notice) -> Notice:
        self.keep(notice)
        self._journal.save_notice(notice)
        self._emit(NoticePosted(notice))
        return notice


def _gist(text: str) -> str:
    return " ".join(text.casefold().split())
