"""Opening a session from a program, and following one prompt to its end."""

import asyncio
import inspect
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import asynccontextmanager
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

from agentcli.api.answering import Answering
from agentcli.config.options import Options
from agentcli.errors import AgentError, UsageError
from agentcli.events import ROOT, Answer, Event, Question, QuestionKind, Status
from agentcli.runtime.session import Session

Decision = bool | str | Answer
Approver = Callable[[Question], Decision | Awaitable[Decision]]


@asynccontextmanager
async def open_session(
    folder: str | PathLike[str] = ".",
    *,
    approve: Approver | None = None,
    yes: bool = False,
    trust: bool = False,
    resume: str | None = None,
    add_dirs: Iterable[str | PathLike[str]] = (),
    **settings: Any,
) -> AsyncIterator[Session]:
    """Open a session in `folder`, and save and close it at the end of the block.

    `settings` are keys of config.yaml, and win over it. `approve` is given every question;
    without it, whatever would ask is refused.
    """
    if resume is not None and not resume.strip():
        raise UsageError("`resume` is empty. Give a session's id, or None for a new session.")
    if isinstance(add_dirs, str | PathLike):
        add_dirs = [add_dirs]
    options = Options(
        folder=_folder(folder),
        overrides=settings,
        add_dirs=tuple(map(_folder, add_dirs)),
        yes=yes,
        trust=trust,
        resume=resume,
    )
    session = await Session.open(options, interactive=approve is not None)
    answering = Answering(session, partial(_decide, approve)) if approve else None
    try:
        session.start()
        yield session
    finally:
        await session.close()
        if answering:
            answering.raise_failure()


async def ask(session: Session, prompt: str) -> str:
    """Send a prompt and return the answer, once every subagent has reported or gone to sleep.

    Raises AgentError if the chat failed, was stopped or reached a limit.
    """
    session.send(prompt)
    await session.settled(wakes=False)
    root = session.run(ROOT)
    if root.status is not Status.COMPLETED and not root.status.live:
        raise AgentError(f"The chat ended as {root.status}. {root.activity}")
    return root.result


async def stream(session: Session, prompt: str) -> AsyncIterator[Event]:
    """Like `ask`, but yields every event of every run on the way."""
    events: asyncio.Queue[Event | None] = asyncio.Queue()
    unsubscribe = session.subscribe(events.put_nowait)
    asking = asyncio.create_task(ask(session, prompt))
    asking.add_done_callback(lambda _: events.put_nowait(None))
    try:
        while event := await events.get():
            yield event
        await asking
    finally:
        unsubscribe()
        if not asking.cancel() and not asking.cancelled():
            asking.exception()  # a reader that left early is not told how it ended


async def _decide(approve: Approver, question: Question) -> Answer:
    given = approve(question)
    decision = await given if inspect.isawaitable(given) else given
    if isinstance(decision, Answer):
        return decision
    if isinstance(decision, str):
        return Answer(approved=question.kind is QuestionKind.TEXT, text=decision)
    if not isinstance(decision, bool):
        raise UsageError(f"`approve` returned {decision!r}. Return a bool, a str or an Answer.")
    # Or `lambda question: True` would raise the cap each time, and nothing would bound the bill.
    return Answer(approved=decision and question.kind is not QuestionKind.LIMIT)


def _folder(given: str | PathLike[str]) -> Path:
    folder = Path(given).expanduser().resolve()
    if not folder.is_dir():
        raise UsageError(f"{folder} is not a folder.")
    return folder
