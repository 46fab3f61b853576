"""What the transcript shows: the chat, another run, or a page such as the timeline."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from agentcli.events import ROOT
from agentcli.tui.blocks import Block, Drawn
from agentcli.tui.lazy import Lines
from agentcli.tui.themes import Palette
from agentcli.tui.thread import Thread

if TYPE_CHECKING:
    from agentcli.tui.app import ChatApp


class Views:
    def __init__(self, app: ChatApp) -> None:
        self._app = app
        self._live: Block | None = None

    def open(self, run_id: str) -> None:
        """The composer writes to that run from this moment, before its messages are read."""
        app, board = self._app, self._app.board
        app.focus_pane(app.composer)
        self.close_page()
        if run_id in board.runs and board.runs[run_id].race:
            app.submit(f"/race {run_id}")
        if run_id != board.thread.run_id:
            board.thread = board.main if run_id == ROOT else Thread(run_id, board.runs)
            if run_id != ROOT:
                app.attempt(lambda: self.load(board.thread))

    def up(self) -> bool:
        """Whether there was a level to go up to."""
        board = self._app.board
        if board.page:
            self.close_page()
        elif (run := board.viewed) and run.parent:
            self.open(run.parent)
        else:
            return False
        return True

    def page(
        self,
        title: str,
        draw: Callable[[int, Palette], Lines],
        *,
        live: bool = False,
        text: str = "",
    ) -> None:
        """A `live` page is drawn again whenever the session changes. `text` is for search."""
        self.close_page()
        block, page = Drawn(draw, text), Thread("", {}, title)
        page.add(block)
        page.top = 0, 0
        self._app.board.page, self._live = page, block if live else None

    def close_page(self) -> None:
        self._app.board.page = self._live = None
        self._app.transcript.screen.clear_selection()
        self._app.changed()

    def add(self, block: Block) -> None:
        self.close_page()
        self._app.board.thread.add(block)
        self._app.board.thread.top = None

    def keep_up(self) -> None:
        """What is in view has been read."""
        if self._live:
            self._live.changed()
        if (run := self._app.board.viewed) and run.id != ROOT:
            for notice in self._app.board.read_notices(run.id):
                self._app.session.mark_read(notice)

    async def load(self, thread: Thread) -> None:
        session = self._app.session
        messages = await session.transcript(thread.run_id)
        thread.load(messages, session.streaming(thread.run_id))
        self._app.changed()
