"""Several attempts at one goal, side by side."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from textual.strip import Strip

from agentcli.errors import UsageError
from agentcli.events import RunInfo
from agentcli.text import money, one_line
from agentcli.tui import labels
from agentcli.tui.actions import actions
from agentcli.tui.board import Board
from agentcli.tui.buttons import button_lines, clickable
from agentcli.tui.commands import command
from agentcli.tui.commands.arguments import RACE_OPTIONS, goal_and_options, named_run, refuse_images
from agentcli.tui.lines import BLANK, BOLD, PLAIN, Span, fit, line, wrap
from agentcli.tui.themes import Palette

if TYPE_CHECKING:
    from agentcli.tui.app import ChatApp

NARROWEST, WIDEST = 25, 44  # columns of one attempt
WHY_LINES = 4  # on why it ended; its own view has them all


@command("race", "[N GOAL]")
def race(app: ChatApp, text: str) -> None:
    """Try one goal several times in worktrees, and compare"""
    races = [run.id for run in app.board.runs.values() if run.race]
    if start := re.fullmatch(r"([0-9]{1,6})(\s.*|)", text, re.DOTALL):
        refuse_images(app, text)
        goal, options = goal_and_options("race", start[2], RACE_OPTIONS)
        models = options.pop("model", ())
        run_id = app.session.race(int(start[1]), goal, models=models, **options)
    elif text.lower() in races or (races and not text):
        run_id = named_run(app, text or races[-1]).id
    else:
        raise UsageError('Give a number and a goal, as in: /race 3 fix the cart --verify "pytest"')
    app.views.page("Race", lambda *view: _compared(app.board, run_id, *view), live=True)


def _compared(board: Board, race_id: str, width: int, palette: Palette) -> list[Strip]:
    whole = board.runs[race_id]
    spent = f" · {money(whole.tree)} of {money(whole.max_cost)}", palette.muted
    rows = wrap(
        [labels.mark(whole, palette), (one_line(whole.goal, 2 * width), BOLD), spent], width
    )
    attempts = [board.runs[each] for each in board.children.get(race_id, ())]
    across = max(1, min(len(attempts), (width + 2) // NARROWEST))
    column = min(WIDEST, (width + 2) // across)
    for first in range(0, len(attempts), across):
        cards = [_card(run, column - 3, palette) for run in attempts[first : first + across]]
        rows.append(BLANK)
        for y in range(max(map(len, cards))):
            cells = (card[y] if y < len(card) else BLANK for card in cards)
            row = Strip.join(cell.adjust_cell_length(column, PLAIN) for cell in cells)
            rows.append(row.crop(0, width))
    note = "Applying one attempt discards the others that have ended.", palette.muted
    return [*rows, BLANK, *wrap([note], width)]


def _card(run: RunInfo, width: int, palette: Palette) -> list[Strip]:
    verdict: Span = "not verified", palette.muted
    if run.status.live:
        verdict = labels.state(run) or run.activity or "working", palette.muted
    elif verify := run.receipt.verify:
        failed = "verify failed", palette.error
        verdict = ("passed", palette.success) if verify.passed else failed
    why = (
        []
        if run.status.live or not run.activity
        else wrap([(run.activity, palette.warning)], width)
    )
    tests = "changed tests" if run.receipt.tests_changed else "", palette.warning
    name = labels.name(run), BOLD + clickable(f"/open {run.id}")
    ending = "" if run.status.live else labels.state(run), palette.warning
    rows = [
        fit(width, [labels.mark(run, palette), name], [ending]),
        line(("─" * width, palette.border)),
        fit(width, [(run.model, PLAIN)]),
        fit(width, [verdict], [tests]),
        fit(width, [(labels.changes(run), PLAIN)]),
        fit(width, [(f"{money(run.tree)} · {labels.elapsed(run)}", PLAIN)]),
        *why[:WHY_LINES],
        BLANK,
    ]
    wanted = ("/diff", "/apply", "/stop")
    offers = [(name, run.id, action) for name, _, action in actions(run) if name in wanted]
    return rows + button_lines(offers, width, palette)
