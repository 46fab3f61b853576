"""How a run is named and summed up, the same in every part of the screen."""

import time
from pathlib import Path

from agentcli.events import ROOT, RunInfo, RunKind, Spend, Status, WorkState
from agentcli.text import count, duration, money
from agentcli.tui.lines import Span
from agentcli.tui.themes import Palette

# Each status has a shape of its own, and those that need explaining have a word as well.
_MARKS = {
    Status.QUEUED: ("○", "queued"),
    Status.RUNNING: ("●", ""),
    Status.WAITING: ("◌", ""),
    Status.SLEEPING: ("◔", "asleep"),
    Status.COMPLETED: ("✓", ""),
    Status.FAILED: ("✗", "failed"),
    Status.STALLED: ("✗", "stalled"),
    Status.TIMEOUT: ("✗", "timed out"),
    Status.CANCELLED: ("■", "stopped"),
    Status.BUDGET_EXCEEDED: ("$", "at its cap"),
    Status.INTERRUPTED: ("■", "interrupted"),
}
_LIMITS = {"tokens": ("#", "out of tokens"), "turns": ("#", "out of turns")}


def _look(run: RunInfo) -> tuple[str, str]:
    return _LIMITS.get(run.limit or "", _MARKS[run.status])


def name(run: RunInfo) -> str:
    return run.agent if run.id == ROOT else f"{run.id} {run.agent}"


def short_name(run: RunInfo) -> str:
    return run.agent if run.id == ROOT else run.id


def mark(run: RunInfo, palette: Palette) -> Span:
    symbol = _look(run)[0]
    styles = {"●": palette.accent, "✓": palette.success, "✗": palette.error}
    styles |= dict.fromkeys("$#", palette.warning)
    return f"{symbol} ", styles.get(symbol, palette.muted)


def at_work(run: RunInfo) -> bool:
    return run.status.live and not run.resting


def capped(run: RunInfo) -> bool:
    """Whether it needs a top-up. One that ran out of turns has them again when it goes on."""
    return run.status is Status.BUDGET_EXCEEDED and run.limit != "turns"


def has_clock(run: RunInfo) -> bool:
    """Whether what is shown of it changes by the second."""
    return run.status.live and bool(run.ticking_since or run.wake_at)


def changed_files(run: RunInfo) -> tuple[str, ...]:
    return run.worktree.files if run.worktree else run.receipt.files_changed


def unapplied(run: RunInfo) -> bool:
    return bool(run.worktree and run.worktree.unapplied and not run.status.live)


def changes(run: RunInfo) -> str:
    if not (files := changed_files(run)):
        unseen = run.status.live and run.worktree  # a worktree is measured as its run ends
        return "in a worktree" if unseen else "" if run.receipt.files_unpinned else "no changes"
    if (tree := run.worktree) is None:
        return f"{count(len(files), 'file')} changed"
    fate = "" if tree.state is WorkState.OPEN else f", {tree.state.value}"
    return f"{count(len(files), 'file')} +{tree.added} -{tree.removed}{fate}"


def cost(spend: Spend, places: int = 2) -> str:
    return "$?" if spend.unpriced else money(spend, places)


def place(path: Path) -> str:
    home = Path.home()
    return str("~" / path.relative_to(home) if path.is_relative_to(home) else path)


def state(run: RunInfo) -> str:
    if run.status is Status.SLEEPING and run.wake_at:
        return f"wakes in {duration(max(0, run.wake_at - time.time()))}"
    return _look(run)[1]


def elapsed(run: RunInfo) -> str:
    ticking = time.time() - run.ticking_since if run.ticking_since else 0
    return duration(run.seconds + max(0, ticking))


def invitation(run: RunInfo | None, *, queued: bool, held_back: int) -> str:
    """What writing in the composer would do."""
    if queued and run and run.id == ROOT:  # a subagent's may be from its parent
        return "Up takes back what is queued"
    if held_back and run and run.id == ROOT:
        return f"Write to go on. The chat has {count(held_back, 'result')} to read"
    if run is None or run.id == ROOT:
        return "Write to steer the next step" if run and at_work(run) else ""
    if run.kind is RunKind.SUBTASK and run.status.live:
        return f"Write to {run.id}. /done finishes this subtask"
    return f"Write to {'steer' if run.status.live else 'continue'} {run.id}"


def summary(run: RunInfo) -> str:
    """The receipt in one line."""
    receipt = run.receipt
    parts = [state(run), elapsed(run), money(run.tree), count(receipt.tool_calls, "tool call")]
    parts += [changes(run), "not applied" if unapplied(run) else ""]
    parts.append("shared changes" if receipt.files_unpinned else "")
    if receipt.verify:
        parts.append("verify passed" if receipt.verify.passed else "verify failed")
    parts.append("changed tests" if receipt.tests_changed else "")
    if receipt.citations:
        holding = sum(citation.holds for citation in receipt.citations)
        parts.append(f"{holding}/{len(receipt.citations)} citations hold")
    return " · ".join(filter(None, parts))


def receipt_lines(run: RunInfo) -> list[str]:
    spend, receipt = run.tree, run.receipt
    about = "about " if spend.estimated else ""
    tokens = f"{about}{spend.input_tokens:,} tokens in, {spend.output_tokens:,} out"
    cap = "" if spend.unpriced else f" · cap {money(run.max_cost)}"  # tokens bound it instead
    rows = [f"{run.model} · {count(spend.turns, 'turn')} · {tokens}{cap}"]
    if verify := receipt.verify:
        outcome = "passed" if verify.passed else "failed"
        rows.append(f"verify {verify.command} ({outcome}, after {count(verify.tries, 'run')})")
    rows += [f"changed a test: {path}" for path in receipt.tests_changed]
    if run.worktree and run.worktree.state is WorkState.OPEN:
        rows.append(f"worktree {run.worktree.path}")
    rows += [f"changed {path}" for path in changed_files(run)]
    rows += [f"it or another run changed {path}" for path in receipt.files_unpinned]
    for record in receipt.commands:
        ending = "ended early" if record.exit_code is None else f"exit {record.exit_code}"
        rows.append(f"ran {record.command} ({ending})")
    for citation in receipt.citations:
        verdict = citation.note or ("holds" if citation.holds else "unverified")
        rows.append(f"cited {citation.path}:{citation.line} ({verdict})")
    return rows
