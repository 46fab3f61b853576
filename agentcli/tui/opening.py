"""Opening, changing and leaving sessions."""

from __future__ import annotations

import asyncio
import gc
import time
from collections.abc import Callable
from importlib import import_module
from typing import TYPE_CHECKING

from agentcli.config.layers import remember
from agentcli.config.options import Options
from agentcli.errors import AgentError, NoModelError
from agentcli.events import ROOT, RunChanged
from agentcli.text import count
from agentcli.tui import labels
from agentcli.tui.board import Board
from agentcli.tui.completion import Files
from agentcli.tui.prompt import PAUSE
from agentcli.tui.sending import SHELL

if TYPE_CHECKING:
    from agentcli.runtime.session import Session
    from agentcli.tui.app import ChatApp

LEAVING = "leaving"  # the group of the worker that asks before agents are stopped


async def begin(app: ChatApp) -> None:
    gc.freeze()
    gc.enable()
    # In threads, so that the composer keeps echoing.
    await asyncio.to_thread(import_module, "agentcli.runtime.session")
    try:
        session = await _open(app, app.options)
    except AgentError as error:
        app.failure, session = error, None
    if session is None:
        app.exit()
        return
    await _attach(app, session)
    if app.composer.text.endswith("\n"):
        # An Enter typed before the screen opened reaches it as a line feed.
        app.composer.submit()
    _send_early(app)
    await asyncio.to_thread(import_module, "agentcli.tui.markdown")
    gc.freeze()


def switch(app: ChatApp, options: Options) -> None:
    """Go to another session. If that cannot be opened, this one goes on."""

    async def change() -> None:
        try:
            if session := await _open(app, options):
                app.workers.cancel_group(app, SHELL)
                old, spoken = app.session, app.board.spoken
                try:
                    await old.close()
                finally:
                    app.board, app.composer.files = Board(), Files()
                    await _attach(app, session)
                if spoken:
                    app.say(f"The other session is saved. To go back: /resume {old.id}")
        finally:
            _send_early(app)

    def start() -> None:
        app.ready = False
        app.attempt(change)

    _after_asking(app, "Leave this session", start)


def leave(app: ChatApp) -> None:
    """Asked for twice, it needs no answer."""
    if any(worker.group == LEAVING for worker in app.workers):
        app.exit()
        return
    _after_asking(app, "Quit", app.exit)


def _after_asking(app: ChatApp, verb: str, then: Callable[[], None]) -> None:
    if not (live := app.board.live_subagents()):
        then()
        return

    async def ask() -> None:
        title = f"{verb} and stop {count(len(live), 'running agent')}?"
        subject = "\n".join(f"{labels.name(run)}: {run.title}" for run in live)
        reason = "What they have done is saved, and they can go on when you resume."
        if await app.prompt.confirm(title, subject, reason):
            then()

    app.attempt(ask, LEAVING)


async def _attach(app: ChatApp, session: Session) -> None:
    app.session, board = session, app.board
    for run in session.runs():
        board.apply(RunChanged(run))
    board.notices.update((notice.id, notice) for notice in session.notices())
    said = board.main.blocks
    board.main.load(await session.transcript(ROOT), "")
    board.main.blocks += said
    session.subscribe(app.receive)
    session.start()
    if notice := session.catalog.fault_notice():
        app.say(notice, problem=True)


def _send_early(app: ChatApp) -> None:
    early, app.early, app.ready = app.early, [], True
    for text in early:
        app.submit(text)
    app.composer.suggest()
    app.changed()


async def _open(app: ChatApp, options: Options) -> Session | None:
    """None when the person leaves the first-run screen without choosing."""
    from agentcli.runtime.session import Session
    from agentcli.tui.trust import ask_for_trust, folder_of

    if not options.trust:
        await ask_for_trust(app, await folder_of(options))
    while True:
        try:
            return await Session.open(options, interactive=True)
        except NoModelError:
            from agentcli.tui.first_run import FirstRun

            while (wait := app.prompt.last_key + PAUSE - time.monotonic()) > 0:
                await asyncio.sleep(wait)
            if (settings := await app.push_screen_wait(FirstRun())) is None:
                return None
            remember(settings)
