"""The chat screen: its widgets, and how events and input reach them."""

from __future__ import annotations

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from textual import events
from textual.app import App, ComposeResult
from textual.containers import Container, Horizontal, Vertical
from textual.driver import Driver
from textual.widget import Widget
from textual.widgets import Static

from agentcli.config.options import Options
from agentcli.errors import AgentError
from agentcli.events import ROOT, Event, RunChanged, TextStreamed, ToolProgressed
from agentcli.text import count
from agentcli.tui import labels
from agentcli.tui.bars import Breadcrumb, StatusLine
from agentcli.tui.blocks import Block, Note
from agentcli.tui.board import Board
from agentcli.tui.commands import run_command
from agentcli.tui.composer import Composer, Menu
from agentcli.tui.inbox import Inbox
from agentcli.tui.keys import route
from agentcli.tui.opening import open_session, warm_up
from agentcli.tui.pace import Pace
from agentcli.tui.prompt import Prompt
from agentcli.tui.themes import Palette
from agentcli.tui.thread import Thread
from agentcli.tui.transcript import Transcript
from agentcli.tui.tree import RunTree

if TYPE_CHECKING:
    from agentcli.runtime.session import Session

WIDE = 100  # columns; on fewer, the side panel shows only while it has the focus
TALL = 30  # rows


class ChatApp(App[None], inherit_bindings=False):
    CSS_PATH = "app.tcss"
    AUTO_FOCUS = "Composer"
    ENABLE_COMMAND_PALETTE = False

    session: Session  # once `ready`

    def __init__(
        self,
        options: Options,
        palette: Palette,
        first_message: str | None = None,
        driver: type[Driver] | None = None,
    ) -> None:
        super().__init__(driver_class=driver)
        self.options, self.palette = options, palette
        self.register_theme(palette.theme)
        self.theme = palette.name
        self.ready = False
        self.failure: Exception | None = None
        self.board: Board = Board()
        self.board.main.queued += [first_message] if first_message else []
        self.pace = Pace(self._paint)
        self.transcript: Transcript = Transcript()
        self.prompt = Prompt()
        self.run_tree, self.inbox = RunTree(), Inbox()
        self.composer = Composer(Menu())
        self.side = Vertical(self.run_tree, Container(self.inbox, id="tray"), id="side")
        self.breadcrumb, self.status = Breadcrumb(), StatusLine()
        self._only_text = False
        self.quits_until = 0.0  # a second Ctrl+C before then quits
        self.leaving = False

    def compose(self) -> ComposeResult:
        yield Horizontal(
            Vertical(self.breadcrumb, self.transcript, id="main"), self.side, id="middle"
        )
        yield self.prompt
        yield self.composer.menu
        yield Horizontal(Static("›", id="marker"), self.composer, id="writing")
        yield self.status

    def on_mount(self) -> None:
        self.call_after_refresh(lambda: self.run_worker(self._open(), exit_on_error=False))

    async def _open(self) -> None:
        try:
            if (session := await open_session(self)) is None:
                return self.exit()
            self.session, board = session, self.board
            for run in session.runs():
                board.apply(RunChanged(run))
            board.notices.update((notice.id, notice) for notice in session.notices())
            board.main.load(await session.transcript(ROOT), "")
            session.subscribe(self._receive)
            session.start()
            if self.composer.text.endswith("\n"):
                # An Enter typed before the screen opened reaches it as a line feed.
                self.composer.submit()
            early, board.main.queued = board.main.queued, []
            self.ready = True
            for text in early:
                self.submit(text)
            self.changed()
            await warm_up()
            gc.freeze()
        except Exception as error:
            self._handle_exception(error)

    async def close_session(self) -> None:
        if hasattr(self, "session"):
            await self.session.close()

    def _handle_exception(self, error: Exception) -> None:
        """Leave without Textual's traceback. `run_chat` raises it once the session is saved."""
        self.failure = self.failure or error
        self.exit()

    # Input and events

    async def on_event(self, event: events.Event) -> None:
        typed = isinstance(event, events.Key | events.Paste) and not event.is_forwarded
        if typed and len(self.screen_stack) == 1:
            assert isinstance(event, events.Key | events.Paste)
            if await route(self, event):
                return
        await super().on_event(event)

    def on_resize(self, event: events.Resize) -> None:
        self.set_class(event.size.height < TALL, "-short")
        self._fold_side(event.size.width)

    def on_descendant_focus(self) -> None:
        self._fold_side(self.size.width)

    def _fold_side(self, width: int) -> None:
        self.side.display = width >= WIDE or self.focused in (self.run_tree, self.inbox)
        self.changed()

    def _receive(self, event: Event) -> None:
        self.board.apply(event)
        if not isinstance(event, TextStreamed | ToolProgressed):
            self.changed()
        elif event.run == self.board.thread.run_id:
            self.pace.soon()

    def changed(self) -> None:
        self._only_text = False
        self.pace.soon()

    def _paint(self, tick: bool) -> None:
        if not self.is_running:
            return
        try:
            with self._context():
                self.transcript.redraw()
                if tick or not self._only_text:
                    self._paint_all()
        except Exception as error:
            self._handle_exception(error)

    def _paint_all(self) -> None:
        self._only_text = True
        run = self.board.viewed
        if run and run.id != ROOT:
            for notice in self.board.read_notices(run.id):
                self.session.mark_read(notice)
        self.prompt.sync()
        for canvas in (self.breadcrumb, self.run_tree, self.inbox, self.status):
            canvas.redraw()
        self.composer.placeholder = labels.invitation(run)
        self.pace.keep_time(any(run.status.live for run in self.board.runs.values()))

    # What widgets and commands ask for

    def submit(self, text: str) -> None:
        self.transcript.jump(None)
        if not self.ready and text.strip() != "/quit":
            self.board.main.queued.append(text)
            return self.changed()
        try:
            if not run_command(self, text):
                self.session.send(text, self.board.thread.run_id)
        except AgentError as error:
            self.say(str(error), problem=True)
            if not self.composer.text:
                self.composer.write(text)

    @contextmanager
    def reporting(self) -> Iterator[None]:
        try:
            yield
        except AgentError as error:
            self.say(str(error), problem=True)

    def say(self, text: str, *, problem: bool = False) -> None:
        self.show(Note(text, problem=problem))

    def show(self, block: Block) -> None:
        self.board.thread.add(block)
        self.board.thread.top = None
        self.changed()

    def view(self, run_id: str) -> None:
        self.focus_pane(self.composer)
        self.screen.clear_selection()
        self.run_worker(self._view(run_id), group="view", exclusive=True)

    async def _view(self, run_id: str) -> None:
        thread = self.board.main
        if run_id != ROOT:
            thread = Thread(run_id, self.board.runs)
            thread.load(await self.session.transcript(run_id), self.session.streaming(run_id))
        self.board.thread = thread
        self.changed()

    def go_up(self) -> None:
        if (run := self.board.viewed) and run.parent:
            self.view(run.parent)

    def stop(self, run_id: str) -> None:
        with self.reporting():
            if run_id == ROOT:
                self.session.interrupt()
            else:
                self.session.stop(run_id)

    def use_palette(self, palette: Palette) -> None:
        self.palette = palette
        self.register_theme(palette.theme)
        self.theme = palette.name
        self.changed()

    def focus_pane(self, pane: Widget) -> None:
        if pane is not self.focused:
            self.screen.set_focus(pane)
            self._fold_side(self.size.width)
            self.prompt.arm_when_quiet()

    def leave(self) -> None:
        if self.board.live_subagents() and not self.leaving:
            self.leaving = True
            self.run_worker(self._ask_to_leave())
        else:
            self.exit()

    async def _ask_to_leave(self) -> None:
        live = self.board.live_subagents()
        title = f"Quit and stop {count(len(live), 'running agent')}?"
        subject = "\n".join(f"{labels.name(run)}: {run.title}" for run in live)
        reason = "What they have done is saved, and they can go on when you resume."
        if await self.prompt.confirm(title, subject, reason, at_once=True):
            self.exit()
        self.leaving = False
