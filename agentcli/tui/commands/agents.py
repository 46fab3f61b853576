"""Commands that start, watch, steer and stop agents."""

from __future__ import annotations

from typing import TYPE_CHECKING

from agentcli.errors import UsageError
from agentcli.events import ROOT, RunInfo, RunKind, Status
from agentcli.text import count, dollars, money
from agentcli.tui import labels
from agentcli.tui.commands import command, prompt_text
from agentcli.tui.commands.arguments import (
    any_run,
    goal_and_options,
    named_run,
    refuse_images,
    runs_that,
)
from agentcli.tui.menu import Choice
from agentcli.tui.picker import Pick, among

if TYPE_CHECKING:
    from agentcli.tui.app import ChatApp


def _open_subtask(run: RunInfo) -> bool:
    return run.kind is RunKind.SUBTASK and run.status.live


def _say_started(app: ChatApp, run_id: str, goal: str, **options: object) -> None:
    run = app.session.run(run_id)
    where = f" on {run.model}" if run.model else ""
    where += " in a worktree" if options.get("worktree") else ""
    where += f", to pass `{options['verify']}`" if "verify" in options else ""
    app.say(f"Started {labels.name(run)}{where}, up to {money(run.max_cost)}: {goal}")


@command("subagent", "GOAL")
def subagent(app: ChatApp, text: str) -> None:
    """Start an agent in the background"""
    refuse_images(app, text)
    goal, options = goal_and_options("subagent", text)
    _say_started(app, app.session.spawn(goal, **options), goal, **options)


@command("subtask", "GOAL")
def subtask(app: ChatApp, text: str) -> None:
    """Open a side thread to converse in"""
    refuse_images(app, text)
    goal, options = goal_and_options("subtask", text)
    app.views.open(app.session.spawn(goal, kind=RunKind.SUBTASK, **options))


@command("done", "[ID]", runs_that(_open_subtask))
def done(app: ChatApp, text: str) -> None:
    """Finish a subtask, and send its summary back"""
    run = named_run(app, text)
    if not text and len(threads := list(filter(_open_subtask, app.board.runs.values()))) == 1:
        run = run if run.kind is RunKind.SUBTASK else threads[0]
    app.session.finish_subtask(run.id)
    app.views.open(run.parent or ROOT)


@command("review", "[FOCUS]")
def review(app: ChatApp, text: str) -> None:
    """Have a reviewer look at the uncommitted changes"""
    run_id = app.session.spawn(prompt_text("review", text), agent="reviewer")
    _say_started(app, run_id, "review the current diff")


@command("agents")
def agents(app: ChatApp, _text: str) -> None:
    """List the profiles and teams, and pick one to start"""
    catalog = app.session.catalog
    choices = [
        Choice(f"/subagent --agent {name} ", name, " ".join(each.problems) or each.description)
        for name, each in catalog.profiles.items()
        if name != app.board.runs[ROOT].agent
    ]
    for name, team in catalog.teams.items():
        about = " ".join(team.problems) or f"{team.mode} team: {', '.join(team.members)}"
        choices.append(Choice(f"/subagent --agent {name} ", name, about))
    app.picker.open(Pick("Profiles and teams", among(choices), app.composer.replace_draft))


@command("open", "ID", any_run)
def open_run(app: ChatApp, text: str) -> None:
    """Watch an agent's transcript"""
    app.views.open(named_run(app, text).id)


@command("steer", "ID MESSAGE")
def steer(app: ChatApp, text: str) -> None:
    """Write to an agent without leaving this view"""
    if len(words := text.split(maxsplit=1)) < 2:
        raise UsageError("Name an agent and a message, as in: /steer a1 skip the tests")
    run = named_run(app, words[0])
    app.session.send(words[1], run.id, app.composer.images_in(text))
    app.say(f"To {labels.name(run)}: {words[1]}")


@command("stop", "[ID|all]", runs_that(lambda run: run.status.live, "all"))
def stop(app: ChatApp, text: str) -> None:
    """Stop the agent in view, another, or all of them"""
    if text == "all":
        app.session.stop_all()
        return
    if not (run := named_run(app, text)).status.live:
        live = ", ".join(each.id for each in app.board.live_subagents())
        what = f"{text or 'This agent'} is not running."
        raise UsageError(f"{what} Use /stop with all, or one of: {live}." if live else what)
    if run.id == ROOT:
        app.session.interrupt()
    else:
        app.session.stop(run.id)


@command("continue", "[ID|all]", runs_that(lambda run: not run.status.live, "all"))
def go_on(app: ChatApp, text: str) -> None:
    """Let an agent go on, or all that were interrupted"""
    if text != "all":
        if (run := named_run(app, text)).status.live:
            raise UsageError(f"{labels.name(run)} is still at work.")
        if run.status is Status.COMPLETED:
            raise UsageError(f"{labels.name(run)} has finished. To ask it for more, use /steer.")
        app.session.continue_run(run.id)
        return
    if not (runs := app.session.continue_interrupted()):
        raise UsageError("No run is interrupted.")
    app.say(f"{count(len(runs), 'run')} went on.")


@command("topup", "[ID] [USD]", runs_that(labels.capped))
async def top_up(app: ChatApp, text: str) -> None:
    """Raise an agent's cap, and let it go on"""
    words = text.split()
    run = named_run(app, words.pop(0) if words and words[0][0].isalpha() else "")
    if run.id == ROOT:
        raise UsageError("Name a subagent. The chat asks by itself when it reaches its cap.")
    try:
        extra = dollars(" ".join(words)) if words else 0
    except ValueError:
        raise UsageError("A top-up is dollars above zero, as in: /topup a1 0.50") from None
    if not extra:
        extra, more = _usual_top_up(run, app.session.config.limits.max_cost)
        title = f"Let {labels.name(run)} go on with {more}?"
        other = (
            "" if run.limit in ("tokens", "turns") else f"For another amount: /topup {run.id} USD"
        )
        if not await app.prompt.confirm(title, run.activity, other):
            return
    app.session.continue_run(run.id, extra)
    if run.limit == "tokens":
        app.say(f"{labels.name(run)} may use {extra / run.max_cost:.0%} more tokens.")
    elif extra:
        app.say(f"The cap of {labels.name(run)} is now {money(run.max_cost + extra)}.")


def _usual_top_up(run: RunInfo, most: float) -> tuple[float, str]:
    """In dollars, and in words. A cap on tokens grows by the same share as that on dollars."""
    extra = min(most, run.max_cost)
    if run.limit == "turns":
        return 0, "as many turns again"
    if run.limit == "tokens":
        return extra, f"{extra / run.max_cost:.0%} more tokens"
    return extra, f"up to {money(extra)} more"
