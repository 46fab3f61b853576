"""The end of a transcript: what the run is doing or how it ended, and what can be done next."""

from __future__ import annotations

import time
from collections.abc import Sequence
from typing import TYPE_CHECKING

from textual.strip import Strip

from agentcli.events import ROOT, RunInfo, Status, Todo
from agentcli.text import count, duration
from agentcli.tui import labels
from agentcli.tui.actions import actions
from agentcli.tui.blocks import Reply
from agentcli.tui.buttons import Button, button_lines
from agentcli.tui.lines import BLANK, BOLD, PLAIN, STRUCK, fit, hang, indent, line, wrap
from agentcli.tui.themes import Palette

if TYPE_CHECKING:
    from agentcli.tui.app import ChatApp

TODO_LINES = 6
OFFERS = 6  # the tree has the others
RECEIPT_LINES = 8


def foot_lines(app: ChatApp, width: int, palette: Palette) -> list[Strip]:
    board = app.board
    if board.page or not (board.thread.loaded or board.thread is board.main):
        return [BLANK]
    run, rows = board.viewed, []
    if run:
        rows += _doing(app, run, width, palette) if run.status.live else _ended(run, width, palette)
        rows += _todo_lines(run.todo, width, palette, everything=board.thread.unfolded)
        offers = _chat_offers(app) if run.id == ROOT else actions(run)
        rows += indent(button_lines(offers, width - 2, palette), ("  ", PLAIN))
    for text in (*board.queued, *app.early):
        rows.append(fit(width, [(f"› {text[:width]}", palette.muted)], [("queued", PLAIN)]))
    if not rows and not board.thread.blocks:
        rows = _welcome(width, palette)
    return [BLANK, *rows, BLANK] if rows else [BLANK]


def _doing(app: ChatApp, run: RunInfo, width: int, palette: Palette) -> list[Strip]:
    clock = labels.elapsed(run) if run.id != ROOT else duration(time.time() - app.board.busy_since)
    clock = labels.state(run) or (clock if run.ticking_since else "")
    doing = "waiting for you" if app.board.asks(run.id) else run.activity or "working"
    words = " · ".join(filter(None, (doing if run.status is not Status.SLEEPING else "", clock)))
    return [fit(width, [labels.mark(run, palette), (words, palette.muted)])]


def _ended(run: RunInfo, width: int, palette: Palette) -> list[Strip]:
    if run.id == ROOT:
        return []
    head = [("Receipt", BOLD), (f" · {labels.summary(run)}", palette.muted)]
    rows = hang(labels.mark(run, palette), head, width)
    if run.status is not Status.COMPLETED:
        rows += hang(("  ", PLAIN), [(run.activity, palette.warning)], width)
    facts = labels.receipt_lines(run)
    if len(facts) > RECEIPT_LINES + 1:
        facts[RECEIPT_LINES:] = [f"… {count(len(facts) - RECEIPT_LINES, 'more line')}"]
    return rows + [fit(width, [(f"  {fact[:width]}", palette.muted)]) for fact in facts]


def _todo_lines(
    items: Sequence[Todo], width: int, palette: Palette, *, everything: bool
) -> list[Strip]:
    left = [number for number, item in enumerate(items) if item.status != "done"]
    if not left:
        return []
    start = max(0, min(left[0] - 1, len(items) - TODO_LINES))
    looks = {
        "done": (("  ✓ ", palette.success), palette.muted + STRUCK),
        "in_progress": (("  ● ", palette.accent), BOLD),
        "pending": (("  ○ ", palette.muted), PLAIN),
    }
    rows = [line((f"  To do · {len(items) - len(left)} of {len(items)} done", palette.muted))]
    for item in items if everything else items[start : start + TODO_LINES]:
        marker, style = looks[item.status]
        rows.append(fit(width, [marker, (item.text[:width], style)]))
    return rows


def _chat_offers(app: ChatApp) -> list[Button]:
    board, offers = app.board, []
    if cut_short := board.interrupted():
        offers.append(("F5", f"continue {count(len(cut_short), 'interrupted run')}", "f5"))
    if board.runs[ROOT].status is Status.FAILED:
        offers.append(("/continue", "try again", "/continue"))
    for run in (run for run in board.runs.values() if run.your_turn):
        offers.append((f"/open {run.id}", "a subtask waits for you", f"/open {run.id}"))
    for run in board.runs.values():
        if labels.unapplied(run) and run.parent:
            parent = board.runs[run.parent]
            if parent.race:
                offers.append((f"/race {parent.id}", "pick an attempt", f"/race {parent.id}"))
            else:
                offers.append((f"/diff {run.id}", "not applied yet", f"/diff {run.id}"))
    offers = list(dict.fromkeys(offers))[:OFFERS]
    answered = (
        board.main.blocks and isinstance(board.main.blocks[-1], Reply) and not board.answering
    )
    if answered and app.ready and app.session.mode == "plan":
        offers.append(("/go", "approve this plan and carry it out, in edit mode", "/go"))
    return offers


def _welcome(width: int, palette: Palette) -> list[Strip]:
    rows = [*wrap([("Ask about the code, or ask for a change.", BOLD)], width), BLANK]
    for key, meaning in (
        ("@path", "show the agent a file, a folder or an image"),
        ("!command", "run a command yourself"),
        ("/subagent GOAL", "hand a job to an agent in the background"),
        ("Shift+Tab", "choose what may run without asking"),
        ("F1", "all keys and commands"),
    ):
        rows += hang((f"{key:16}", palette.accent), [(meaning, palette.muted)], width)
    return rows
