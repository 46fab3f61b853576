"""The lines above and below: the breadcrumb and the status line."""

from pathlib import Path

from textual.strip import Strip
from textual.timer import Timer

from agentcli.events import ROOT
from agentcli.text import count, money
from agentcli.tui import labels
from agentcli.tui.canvas import Canvas
from agentcli.tui.lines import BOLD, PLAIN, Span, fit, line
from agentcli.tui.themes import Palette

CROWDED = 0.8  # of the context window
SETTLE = 1.0  # seconds after the last Shift+Tab at which its mode takes hold


class Breadcrumb(Canvas):
    def draw(self, width: int, palette: Palette) -> list[Strip]:
        board = self.chat.board
        runs = [run for run in board.lineage(board.thread.run_id) if run.id != ROOT][::-1]
        *steps, here = ["Chat", *map(labels.name, runs)]
        trail = [*((f" › {step}", palette.muted) for step in steps), (" › ", palette.muted)]
        trail.append((here, BOLD))
        folder = self.chat.session.folder if self.chat.ready else self.chat.options.folder
        home = Path.home()
        place = str("~" / folder.relative_to(home) if folder.is_relative_to(home) else folder)
        if len(place) > width - 12 - line(*trail).cell_length or runs:
            place = folder.name
        title = [(f"  {runs[-1].title}", palette.muted)] if runs else []
        name = ("agentcli", palette.accent + BOLD)
        return [fit(width, [name, (f" · {place}", palette.muted), *trail, *title])]

    def on_click(self) -> None:
        self.chat.go_up()


class StatusLine(Canvas):
    _hint = ""
    _mode = ""  # chosen, and not yet in force
    _settling: Timer | None = None

    def next_mode(self) -> None:
        """A mode that is only passed on the way to another must not approve what is waiting."""
        session = self.chat.session
        here = session.modes.index(self._mode or session.mode)
        self._mode = session.modes[(here + 1) % len(session.modes)]
        if self._settling:
            self._settling.stop()
        self._settling = self.set_timer(SETTLE, self.settle_mode)
        self.redraw()

    def settle_mode(self) -> None:
        if mode := self._mode:
            self._mode = ""
            self.chat.session.set_mode(mode)

    def flash(self, hint: str, seconds: float = 0) -> None:
        """Show this in place of the status for a moment."""
        self._hint = hint
        self.redraw()
        if hint:
            self.set_timer(seconds, lambda: self.flash(""))

    def draw(self, width: int, palette: Palette) -> list[Strip]:
        chat, board = self.chat, self.chat.board
        if self._hint:
            return [line((self._hint, palette.warning))]
        if (run := board.viewed) is None:
            return [fit(width, [("starting…", palette.muted)], [("F1 help", palette.muted)])]
        crowded = palette.warning if run.context_used >= CROWDED else palette.muted
        left: list[Span] = [
            (self._mode or chat.session.mode, palette.accent),
            (f" · {run.model} · ", palette.muted),
            (f"context {run.context_used:.0%}", crowded),
            (f" · {money(board.runs[ROOT].tree)}", palette.muted),
        ]
        right: list[Span] = []
        if not chat.side.display:
            if live := len(board.live_subagents()):
                right.append((f"{count(live, 'agent')} · ", PLAIN))
            if board.unread:
                right.append((f"inbox {board.unread} · ", palette.warning))
        if run.id != ROOT:
            keys = ["Esc back", "/stop"] if run.status.live else ["Esc back"]
        else:
            keys = ["Esc interrupt"] if board.busy else []
        keys += ["Tab agents"] if len(board.runs) > 1 and not chat.prompt.question else []
        keys.append("F1 help")
        while len(keys) > 1 and line(*left, *right).cell_length + len(" · ".join(keys)) >= width:
            keys.pop()
        return [fit(width, left, [*right, (" · ".join(keys), palette.muted)])]
