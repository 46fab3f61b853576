"""Commands that show, apply and take back what agents changed."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING

from agentcli.errors import UsageError
from agentcli.events import ROOT, WorkState
from agentcli.text import count, listing, one_line
from agentcli.tui import labels
from agentcli.tui.actions import actions
from agentcli.tui.buttons import Button, button_lines
from agentcli.tui.commands import command
from agentcli.tui.commands.arguments import named_run, runs_that
from agentcli.tui.lazy import Lines, joined
from agentcli.tui.lines import BLANK, BOLD, PLAIN, wrap
from agentcli.tui.menu import Choice
from agentcli.tui.picker import Pick, among
from agentcli.tui.themes import Palette

if TYPE_CHECKING:
    from agentcli.tui.app import ChatApp

Target = str | int | None  # as Session.work takes it

_targets = runs_that(labels.changed_files, "turn", "all")
_unapplied = runs_that(labels.unapplied)


@command("diff", "[ID|turn|all]", _targets)
async def diff(app: ChatApp, text: str) -> None:
    """Show the latest changes, or an agent's or a turn's"""
    await _with_target(app, text, _show)


@command("undo", "[ID|turn|all]", _targets)
async def undo(app: ChatApp, text: str) -> None:
    """Take back the latest changes, or an agent's or a turn's"""
    await _with_target(app, text, _undo)


@command("rewind")
async def rewind(app: ChatApp, _text: str) -> None:
    """Take the files and the chat back to before a prompt"""
    await _pick_turn(app, "Rewind to before", _rewind)


@command("redo")
async def redo(app: ChatApp, _text: str) -> None:
    """Take back the last undo or rewind"""
    await _tell(app, await app.session.work.redo())


@command("apply", "[ID]", _unapplied)
async def apply(app: ChatApp, text: str) -> None:
    """Bring a worktree's changes into the project"""
    app.say(await app.session.work.apply(named_run(app, text).id))


@command("discard", "[ID]", _unapplied)
async def discard(app: ChatApp, text: str) -> None:
    """Throw a worktree's changes away"""
    app.say(await app.session.work.discard(named_run(app, text).id))


async def _with_target(
    app: ChatApp, text: str, job: Callable[[ChatApp, Target], Awaitable[None]]
) -> None:
    if text == "turn":
        await _pick_turn(app, "Which turn?", job)
    elif text or app.board.thread.run_id != ROOT:
        await job(app, ROOT if text == "all" else named_run(app, text).id)
    else:
        await job(app, None)


async def _pick_turn(
    app: ChatApp, title: str, job: Callable[[ChatApp, int], Awaitable[None]]
) -> None:
    choices = [
        Choice(str(turn.position), one_line(turn.text, 200), count(turn.files, "file"))
        for turn in reversed(await app.session.work.turns())
    ]
    if not choices:
        raise UsageError("The chat has no prompt yet.")
    app.picker.open(Pick(title, among(choices), lambda position: job(app, int(position))))


async def _show(app: ChatApp, target: Target) -> None:
    from agentcli.tui.code import diff_lines

    found = await app.session.work.diff(target)
    run = app.board.runs.get(str(target))
    offers: list[Button] = []
    if run and run.parent:
        offers = [each for each in actions(run) if each[0] in ("/apply", "/discard", "/undo")]
        if app.board.runs[run.parent].race:
            offers.append(("/race", "all attempts", f"/race {run.parent}"))
    elif target is None and found.files:
        offers = [("/undo", "take these back", "/undo"), ("/diff all", "the session", "/diff all")]

    def draw(width: int, palette: Palette) -> Lines:
        size = f"{count(len(found.files), 'file')} changed" if found.files else "No changes"
        whose = f" · {labels.name(run)}" if run and run.parent else ""
        rows = wrap([(size, BOLD), (whose, PLAIN)], width)
        rows += wrap([(found.caveat, palette.warning)], width) if found.caveat else []
        rows += [*button_lines(offers, width, palette), BLANK]
        if not found.text:
            return rows
        return joined(rows, diff_lines(found.text, width, palette, reveal=True, names=True))

    app.views.page("Diff", draw, text=found.text)


async def _undo(app: ChatApp, target: Target) -> None:
    work, run = app.session.work, app.board.runs.get(str(target))
    if run and run.worktree and run.worktree.state is not WorkState.APPLIED:
        raise UsageError(f"Nothing of {run.id} is in the project. /discard drops its worktree.")
    shown = await work.diff(target)
    if shown.files:
        title = f"Undo these changes to {count(len(shown.files), 'file')}?"
        reason = f"{shown.caveat} Later edits by others are kept, and /redo takes it back.".strip()
        if not await app.prompt.confirm(title, listing(shown.files), reason, diff=shown.text):
            return
        if await work.diff(target) != shown:
            raise UsageError("Agents changed more meanwhile, so nothing was undone. Ask again.")
    app.say(await work.undo(target))


async def _rewind(app: ChatApp, position: int) -> None:
    work = app.session.work
    turns = [turn for turn in await work.turns() if turn.position >= position]
    files = {name: None for t in turns if t.files for name in (await work.diff(t.position)).files}
    changed = f"They changed {listing(list(files))}." if files else "They changed no file."
    subject = f"{count(len(turns), 'prompt')} will leave the conversation. {changed}"
    reason = "All that agents changed since is put back, subagents included. /redo takes it back."
    if await app.prompt.confirm(
        f"Rewind to before: {one_line(turns[0].text, 40)}", subject, reason
    ):
        await _tell(app, await work.rewind(position))
        if not app.composer.text:
            app.composer.write(turns[0].text)


async def _tell(app: ChatApp, said: str) -> None:
    if not app.board.main.loaded:  # the conversation itself has changed
        await app.views.load(app.board.main)
        app.views.open(ROOT)
    app.say(said)
