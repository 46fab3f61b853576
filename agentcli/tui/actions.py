"""What can be done with a run now. The tree, the inbox and the run's own view all offer these."""

from __future__ import annotations

from typing import TYPE_CHECKING

from agentcli.events import ROOT, RunInfo, RunKind, Status, WorkState
from agentcli.tui import labels
from agentcli.tui.buttons import Button
from agentcli.tui.menu import Choice
from agentcli.tui.picker import Pick, among

if TYPE_CHECKING:
    from agentcli.tui.app import ChatApp


def actions(run: RunInfo) -> list[Button]:
    live, wrapper = run.status.live, run.kind is RunKind.WRAPPER
    ended = not (live or wrapper or run.id == ROOT)
    changed = bool(labels.changed_files(run))
    in_project = changed and (not run.worktree or run.worktree.state is WorkState.APPLIED)
    offers = [
        (run.race, "race", "compare the attempts"),
        (changed or (live and bool(run.worktree)), "diff", "its changes"),
        (labels.unapplied(run), "apply", "bring them in"),
        (labels.unapplied(run), "discard", "drop them"),
        (ended and in_project, "undo", "take them back"),
        (live and run.kind is RunKind.SUBTASK, "done", "finish and sum up"),
        (live, "stop", "end it"),
        (ended and labels.capped(run), "topup", "raise its cap"),
        (ended and run.status is not Status.COMPLETED, "continue", "let it go on"),
        (True, "receipt", "all that it did"),
    ]
    return [(f"/{name}", what, f"/{name} {run.id}") for when, name, what in offers if when]


def offer_actions(app: ChatApp, run: RunInfo) -> None:
    verb = "steer" if run.status.live else "continue"
    choices = [Choice(f"/open {run.id}", "open", f"watch it, and write to {verb} it")]
    choices += [Choice(action, name[1:], what) for name, what, action in actions(run)]
    app.picker.open(Pick(f"{labels.name(run)}: {run.title}", among(choices), app.submit))
