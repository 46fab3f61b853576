"""Puts each question of a session to a function, for as long as the question stands."""

import asyncio
import logging
from collections.abc import Awaitable, Callable

from agentcli.events import Answer, Event, Question, QuestionAsked, QuestionClosed
from agentcli.runtime.session import Session

log = logging.getLogger(__name__)


class Answering:
    def __init__(self, session: Session, decide: Callable[[Question], Awaitable[Answer]]) -> None:
        self.failure: Exception | None = None  # the first that `decide` raised
        self._session = session
        self._decide = decide
        self._tasks: dict[int, asyncio.Task[None]] = {}
        session.subscribe(self._on_event)

    def _on_event(self, event: Event) -> None:
        match event:
            case QuestionAsked(question):
                self._tasks[question.id] = asyncio.create_task(self._answer(question))
            case QuestionClosed(question_id):
                self._tasks.pop(question_id).cancel()

    async def _answer(self, question: Question) -> None:
        try:
            self._session.answer(question.id, await self._decide(question))
        except Exception as error:  # nobody is left to ask, so the run would wait for ever
            log.info("A question went unanswered", exc_info=True)
            self.failure = self.failure or error
            self._session.stop_all()

    def raise_failure(self) -> None:
        failure, self.failure = self.failure, None
        if failure:
            raise failure
