"""Commands that show where the money, the context and the time went."""

from __future__ import annotations

import time
from typing import TYPE_CHECKING

from textual.strip import Strip

from agentcli.events import ROOT, RunInfo, Spend
from agentcli.text import duration, money
from agentcli.tui import labels
from agentcli.tui.actions import actions
from agentcli.tui.board import Board
from agentcli.tui.buttons import button_lines, clickable
from agentcli.tui.commands import command
from agentcli.tui.commands.arguments import any_run, named_run
from agentcli.tui.lazy import Lazy, Lines, joined
from agentcli.tui.lines import BLANK, BOLD, PLAIN, Span, fit, line, wrap
from agentcli.tui.table import Row, table
from agentcli.tui.themes import Palette

if TYPE_CHECKING:
    from agentcli.tui.app import ChatApp

GAUGE = 20  # cells
STEPS = (1, 2, 5, 10, 30, 60, 120, 300, 600, 1_800, 3_600, 10_800, 21_600, 86_400)  # seconds


@command("cost")
def cost(app: ChatApp, _text: str) -> None:
    """Show spending by model and by run"""

    def draw(width: int, palette: Palette) -> Lines:
        stats, board = app.session.stats(), app.board
        total, cap = stats.total, money(board.runs[ROOT].max_cost)
        notes = [f" of {cap}", f"cache hit rate {_cached(total)}"]
        notes += ["partly estimated"] if total.estimated else []
        if stats.saved_usd >= 0.00005:
            notes.append(f"delegation saved about {money(stats.saved_usd, 4)}")
        head = wrap([(money(total, 4), BOLD), (" · ".join(notes), PLAIN)], width)
        heads = ["turns", "in", "cached", "out", "cost"]
        dearest = sorted(stats.models.items(), key=lambda item: -item[1].cost_usd)
        models: list[Row] = [([(name, PLAIN)], _spent(spend)) for name, spend in dearest]
        runs: list[Row] = [
            (_named(run, branch, palette), [*_spent(run.own), _branch_cost(board, run)])
            for run, branch in board.in_order()
        ]
        by_model = table(["By model", *heads], models, width, palette)
        by_run = table(["By run", *heads, "branch"], runs, width, palette)
        return joined([*head, BLANK], by_model, [BLANK], by_run)

    app.views.page("Cost", draw, live=True)


@command("context", "[ID]", any_run)
async def context(app: ChatApp, text: str) -> None:
    """Show what fills the model's window"""
    run = named_run(app, text)
    use = await app.session.context(run.id)

    def draw(width: int, palette: Palette) -> Lines:
        rows: list[Row] = []
        for name, tokens in [*use.parts.items(), ("free", max(0, use.window - use.tokens))]:
            filled = min(GAUGE, -(-tokens * GAUGE // use.window))
            gauge = [("━" * filled, palette.accent), ("─" * (GAUGE - filled), palette.border)]
            share = f"{tokens / use.window:.0%}"
            rows.append(([(f"{name:20}", PLAIN), *gauge], [f"{tokens:,}", share]))
        head = f"About {use.tokens:,} of {use.window:,} tokens", BOLD
        return joined(
            [*wrap([head, (f" · {labels.name(run)} on {run.model}", PLAIN)], width), BLANK],
            table(["Part", "tokens", "share"], rows, min(width, 64), palette),
            [BLANK, *wrap([("/compact sums up the earlier messages.", palette.muted)], width)],
        )

    app.views.page("Context", draw)


@command("timeline")
def timeline(app: ChatApp, _text: str) -> None:
    """Draw the runs as bars over time"""
    app.views.page("Timeline", lambda *view: _timeline(app.board, *view), live=True)


@command("receipt", "[ID]", any_run)
def receipt(app: ChatApp, text: str) -> None:
    """Show all that an agent was seen to do"""
    run_id = named_run(app, text).id

    def draw(width: int, palette: Palette) -> Lines:
        run = app.board.runs[run_id]
        head = [labels.mark(run, palette), (labels.name(run), BOLD)]
        rows = wrap([*head, (f" · {labels.summary(run)}", PLAIN)], width)
        for words, style in ((run.goal, palette.muted), (run.activity, palette.warning)):
            rows += wrap([(words, style)], width) if words else []
        rows += [BLANK, *wrap([("\n".join(labels.receipt_lines(run)), PLAIN)], width), BLANK]
        if (verify := run.receipt.verify) and verify.output.strip():
            rows.append(line(("The end of verify's output", BOLD)))
            rows += [*wrap([(verify.output.strip(), palette.muted)], width, words=False), BLANK]
        offers = [each for each in actions(run) if each[0] != "/receipt"]
        return rows + button_lines(offers, width, palette)

    app.views.page("Receipt", draw, live=True)


def _timeline(board: Board, width: int, palette: Palette) -> Lines:
    runs, now = board.in_order(), time.time()
    ends = {run.id: now if run.status.live else run.ended_at or run.started_at for run, _ in runs}
    start = board.runs[ROOT].started_at
    span = max(max(ends.values()) - start, 1)
    ends[ROOT] = start + span
    names = min(44, width // 3)
    cells = max(4, width - names - 17)

    def row(number: int) -> Strip:
        run, branch = runs[number]
        first = min(cells - 1, max(0, int((run.started_at - start) / span * cells)))
        length = max(1, min(cells, round((ends[run.id] - start) / span * cells)) - first)
        ink = "━" if labels.at_work(run) or not run.status.live else "┄"
        style = palette.border if run.id == ROOT else labels.mark(run, palette)[1]
        bar = [(" " * (first + 1), PLAIN), (ink * length, style)]
        figures = f"{duration(ends[run.id] - run.started_at)} {labels.cost(run.tree):>8}"
        name = fit(names, _named(run, branch, palette))
        whole = Strip.join([name, fit(width - names, bar, [(figures, palette.muted)])])
        return whole.apply_style(clickable(f"/open {run.id}"))

    step = next((each for each in STEPS if each / span * cells >= 10), int(span))
    axis = ""
    for moment in range(0, int(span * (cells - 6) / cells) + 1, step):
        axis = axis.ljust(names + 1 + int(moment / span * cells)) + f"╷{duration(moment)}"
    return joined([line((axis, palette.muted))], Lazy(len(runs), row))


def _named(run: RunInfo, branch: str, palette: Palette) -> list[Span]:
    name = labels.name(run), clickable(f"/open {run.id}")
    title = "" if run.id == ROOT else f" {run.title}"
    return [(branch, palette.border), labels.mark(run, palette), name, (title, palette.muted)]


def _spent(spend: Spend) -> list[str]:
    tokens = f"{spend.input_tokens:,}", _cached(spend), f"{spend.output_tokens:,}"
    return [str(spend.turns), *tokens, money(spend, 4)]


def _branch_cost(board: Board, run: RunInfo) -> str:
    return labels.cost(run.tree, 4) if run.id in board.children else ""


def _cached(spend: Spend) -> str:
    return f"{spend.cached_tokens / max(1, spend.input_tokens):.0%}"
