"""The chat screen: its widgets, and how events and input reach them."""

from __future__ import annotations

import inspect
import os
from collections.abc import Awaitable, Callable, Iterator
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
from agentcli.events import Event, TextStreamed, ToolProgressed
from agentcli.tui import labels, opening, sending
from agentcli.tui.attention import Attention
from agentcli.tui.bars import Breadcrumb, StatusLine
from agentcli.tui.blocks import Note
from agentcli.tui.board import Board
from agentcli.tui.composer import Composer
from agentcli.tui.inbox import Inbox
from agentcli.tui.keys import route
from agentcli.tui.pace import Pace
from agentcli.tui.picker import Picker
from agentcli.tui.prompt import Prompt
from agentcli.tui.themes import Palette, built_in_palette
from agentcli.tui.transcript import Transcript
from agentcli.tui.tree import RunTree
from agentcli.tui.views import Views

if TYPE_CHECKING:
    from agentcli.runtime.session import Session

WIDE = 100  # columns; on fewer, the side panel shows only while it has the focus
TALL = 30  # rows


class ChatApp(App[None], inherit_bindings=False):
    CSS_PATH = "app.tcss"
    AUTO_FOCUS = "Composer"
    ENABLE_COMMAND_PALETTE = False  # Ctrl+P opens the picker instead

    session: Session  # once `ready`
    palette: Palette

    def __init__(
        self,
        options: Options,
        palette: Palette,
        first_message: str | None = None,
        driver: type[Driver] | None = None,
    ) -> None:
        # Without `ansi_color`, Textual answers NO_COLOR with shades of grey.
        super().__init__(driver_class=driver, ansi_color="NO_COLOR" in os.environ or None)
        self.options = options
        self.use_palette(palette)
        self.ready: bool = False
        self.early = [first_message] if first_message else []  # sent while no session was open
        self.failure: Exception | None = None
        self.board: Board = Board()
        self.pace, self.views, self.attention = Pace(self._paint), Views(self), Attention(self)
        self.transcript: Transcript = Transcript()
        self.prompt, self.picker, self.composer = Prompt(), Picker(), Composer(self)
        self.run_tree, self.inbox = RunTree(), Inbox()
        self.side = Vertical(self.run_tree, Container(self.inbox, id="tray"), id="side")
        self.breadcrumb = Breadcrumb()
        self.status: StatusLine = StatusLine()
        self._only_text = False

    def compose(self) -> ComposeResult:
        yield Horizontal(
            Vertical(self.breadcrumb, self.transcript, id="main"), self.side, id="middle"
        )
        yield from (self.prompt, self.picker, self.composer.menu)
        yield Horizontal(Static("›", id="marker"), self.composer, id="writing")
        yield self.status

    def on_mount(self) -> None:
        self.call_after_refresh(self.attempt, lambda: opening.begin(self))

    async def close_session(self) -> None:
        try:
            if hasattr(self, "session"):
                await self.session.close()
        finally:
            self.composer.keep_draft()

    def _handle_exception(self, error: Exception) -> None:
        """Leave without Textual's traceback. `run_chat` raises it once the session is saved."""
        self.failure = self.failure or error
        self.exit()

    # Input and events

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.Key | events.Paste):
            screens = len(self.screen_stack)  # none once the app is closing
            if not screens or (
                screens == 1 and not event.is_forwarded and await route(self, event)
            ):
                return
        await super().on_event(event)

    def on_resize(self, event: events.Resize) -> None:
        self.set_class(event.size.height < TALL, "-short")
        self._fold_side(event.size.width)

    def on_descendant_focus(self) -> None:
        self._fold_side(self.size.width)

    def _fold_side(self, width: int) -> None:
        if self.screen_stack:
            self.side.display = width >= WIDE or self.focused in (self.run_tree, self.inbox)
            self.changed()

    def receive(self, event: Event) -> None:
        if isinstance(event, TextStreamed | ToolProgressed):
            if event.run == self.board.shown.run_id:
                self.pace.soon()
        else:
            self.attention.heed(event)
            self.changed()
        self.board.apply(event)

    def changed(self) -> None:
        self._only_text = False
        self.pace.soon()

    def _paint(self, tick: bool) -> None:
        if not self.is_running:
            return
        try:
            with self._context():
                if tick or not self._only_text:
                    self._paint_all()
                self.transcript.redraw()
        except Exception as error:
            self._handle_exception(error)

    def _paint_all(self) -> None:
        self._only_text = True
        self.views.keep_up()
        sending.return_stranded(self)
        self.prompt.sync()
        for canvas in (self.breadcrumb, self.run_tree, self.inbox, self.status):
            canvas.redraw()
        for sheet in (self.picker, self.composer.menu):
            sheet.redraw()
        queued = self.board.queued and not self.prompt.question  # which would get the Up key
        self.composer.placeholder = labels.invitation(
            self.board.viewed, queued=bool(queued), held_back=self.board.held_back
        )
        self.pace.keep_time(any(map(labels.has_clock, self.board.runs.values())))

    # What widgets and commands ask for

    def submit(self, text: str) -> None:
        sending.submit(self, text)

    @contextmanager
    def reporting(self) -> Iterator[None]:
        try:
            yield
        except AgentError as error:
            self.say(str(error), problem=True)

    def attempt(self, job: Callable[[], object], group: str = "default") -> None:
        """Do it now or, if it is async, in a worker. Its refusal is shown in the transcript."""
        with self.reporting():
            if inspect.isawaitable(rest := job()):
                self.run_worker(self._finish(rest), group=group, exit_on_error=False)

    async def _finish(self, rest: Awaitable[object]) -> None:
        try:
            with self.reporting():
                await rest
        except Exception as error:
            self._handle_exception(error)

    def say(self, text: str, *, problem: bool = False) -> None:
        self.views.add(Note(text, problem=problem))

    def use_palette(self, palette: Palette) -> None:
        self.palette = built_in_palette("terminal") if self.no_color else palette
        self.register_theme(self.palette.theme)
        if self.is_running:
            self.theme = self.palette.name
            self.changed()
        else:  # setting it in the usual way would parse every style sheet twice
            self.set_reactive(App.theme, self.palette.name)
            self.stylesheet.set_variables(self.get_css_variables())
            self._refresh_truecolor_filter(self.ansi_theme)
            self.set_class(self.current_theme.dark, "-dark-mode", update=False)
            self.set_class(not self.current_theme.dark, "-light-mode", update=False)

    def focus_pane(self, pane: Widget) -> None:
        if pane is not self.focused:
            pane.screen.set_focus(pane)
            self._fold_side(self.size.width)
            self.prompt.arm_when_quiet()
