"""The lines above and below: the breadcrumb and the status line."""

from pathlib import Path

from textual.strip import Strip
from textual.timer import Timer

from agentcli.events import ROOT, RunInfo, RunKind
from agentcli.text import count, money
from agentcli.tui import labels
from agentcli.tui.buttons import Button, clickable, key
from agentcli.tui.canvas import Canvas
from agentcli.tui.lines import BOLD, Span, fit, line
from agentcli.tui.themes import Palette

CROWDED = 0.8  # of the context window
SETTLE = 1.0  # seconds after the last Shift+Tab at which its mode takes hold
FLASH = 2.0  # seconds for which a hint shows, and within which a key counts as pressed again


class Breadcrumb(Canvas):
    def draw(self, width: int, palette: Palette) -> list[Strip]:
        board = self.chat.board
        runs = [run for run in board.lineage(board.thread.run_id) if run.id != ROOT][::-1]
        steps = [("Chat", f"/open {ROOT}"), *((_crumb(run), f"/open {run.id}") for run in runs)]
        steps += [(board.page.title, "")] if board.page else []
        trail: list[Span] = []
        for step in steps:
            style = BOLD if step is steps[-1] else palette.muted + clickable(step[1])
            trail += [(" › ", palette.muted), (step[0], style)]
        folder = self.chat.session.folder if self.chat.ready else self.chat.options.folder
        place = labels.place(folder)
        if len(place) > width - 12 - line(*trail).cell_length or runs:
            place = Path(folder).name
        title = [(f"  {runs[-1].title}", palette.muted)] if runs and not board.page else []
        name = ("agentcli", palette.accent + BOLD)
        return [fit(width, [name, (f" · {place}", palette.muted), *trail, *title])]


class StatusLine(Canvas):
    _hint = ""
    _mode = ""  # chosen, and not yet in force
    _settling: Timer | None = None
    _flashing: Timer | None = None

    def next_mode(self) -> None:
        """A mode that is only passed on the way to another must not approve what is waiting."""
        session = self.chat.session
        modes = list(session.modes)
        self._mode = modes[(modes.index(self._mode or session.mode) + 1) % len(modes)]
        if self._settling:
            self._settling.stop()
        self._settling = self.set_timer(SETTLE, self.settle_mode)
        self.redraw()

    def settle_mode(self) -> None:
        if mode := self._mode:
            self._mode = ""
            self.chat.session.set_mode(mode)

    def flash(self, hint: str) -> None:
        """Show this in place of the status for a moment."""
        self._hint = hint
        self.redraw()
        if self._flashing:
            self._flashing.stop()
        self._flashing = self.set_timer(FLASH, lambda: self.flash("")) if hint else None

    def again(self, name: str, effect: str) -> bool:
        """Whether this is a key's second press. The first only says what a second would do."""
        hint = f"Press {name} again to {effect}"
        second = self._hint == hint
        self.flash("" if second else hint)
        return second

    def draw(self, width: int, palette: Palette) -> list[Strip]:
        chat, board, muted = self.chat, self.chat.board, palette.muted
        if self._hint:
            return [line((self._hint, palette.warning))]
        if (run := board.viewed) is None or not chat.ready:
            return [fit(width, [("starting…", muted)], [("F1 help", muted)])]
        crowded = palette.warning if run.context_used >= CROWDED else muted
        effort = f" {chat.session.effort}" if run.id == ROOT and chat.session.effort else ""
        left = _dotted(
            [
                (self._mode or chat.session.mode, palette.accent + clickable("/mode")),
                (run.model + effort, muted + clickable("/model")),
                (f"context {run.context_used:.0%}", crowded + clickable("/context")),
                (money(board.runs[ROOT].tree), muted + clickable("/cost")),
            ],
            palette,
        )
        counts: list[Span] = []
        if not chat.side.display:
            if live := len(board.live_subagents()):
                counts.append((count(live, "agent"), clickable("tab")))
            if board.unread:
                counts.append((f"inbox {board.unread}", palette.warning + clickable("tab")))
        keys = self._useful_keys(run)
        hints = [(f"{name} {what}", muted + clickable(action)) for name, what, action in keys]
        while hints[1:] and line(*left, *_dotted(counts + hints, palette)).cell_length > width - 3:
            hints.pop()
        return [fit(width, left, _dotted(counts + hints, palette))]

    def _useful_keys(self, run: RunInfo) -> list[Button]:
        """Those at the end give way first."""
        chat, board = self.chat, self.chat.board
        away = run.id != ROOT or board.page or chat.focused in (chat.run_tree, chat.inbox)
        onward = "inbox" if chat.focused is chat.run_tree else "agents"
        tab = len(board.runs) > 1 and not chat.prompt.question and chat.focused is not chat.inbox
        keys = [
            (away or board.answering, "Esc", "back" if away else "interrupt"),
            (tab, "Tab", onward),
            (board.live_subagents(), "Ctrl+X", "stop all"),
            (True, "F1", "help"),
        ]
        return [key(name, what) for useful, name, what in keys if useful]


def _crumb(run: RunInfo) -> str:
    return f"{run.id} subtask" if run.kind is RunKind.SUBTASK else labels.name(run)


def _dotted(spans: list[Span], palette: Palette) -> list[Span]:
    return [each for span in spans for each in ((" · ", palette.muted), span)][1:]
