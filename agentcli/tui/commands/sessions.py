"""Commands on the session as a whole."""

from __future__ import annotations

import time
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from agentcli.errors import UsageError
from agentcli.events import ROOT, Spend
from agentcli.text import one_line
from agentcli.tui import clipboard, labels, opening
from agentcli.tui.blocks import Reasoning, Reply
from agentcli.tui.commands import all_commands, command, prompt_text
from agentcli.tui.help import help_lines
from agentcli.tui.menu import Choice
from agentcli.tui.picker import Pick, among

if TYPE_CHECKING:
    from agentcli.tui.app import ChatApp

MOST_HITS = 50


def _switch(app: ChatApp, resume: str | None, overrides: dict[str, Any]) -> None:
    # --trust spoke of one folder, as it was at the start.
    changes = {"resume": resume, "continue_last": False, "trust": False, "overrides": overrides}
    opening.switch(app, replace(app.options, folder=app.session.folder, **changes))


@command("compact", "[FOCUS]")
def compact(app: ChatApp, text: str) -> None:
    """Sum up earlier messages to free the context"""
    run = app.session.run(app.board.thread.run_id)
    app.session.compact(run.id, text)
    app.views.close_page()
    if labels.at_work(run) or (run.id != ROOT and not run.status.live):
        app.say(f"{labels.name(run)} will compact before its next step.")


@command("new")
def new(app: ChatApp, _text: str) -> None:
    """Save this session and start another"""
    _switch(app, None, app.options.overrides | {"mode": app.session.mode})


@command("resume", "[ID]")
def resume(app: ChatApp, text: str) -> None:
    """Take up an earlier session, or search for one"""
    if not text:
        app.attempt(lambda: _pick_session(app))
        return
    if app.session.id == text:
        raise UsageError("That is this session.")
    # The session has a model and a mode of its own.
    overrides = {k: v for k, v in app.options.overrides.items() if k not in ("model", "mode")}
    _switch(app, text, overrides)


async def _pick_session(app: ChatApp) -> None:
    from agentcli.store.database import SessionRow, Store
    from agentcli.store.search import search

    here = str(app.session.folder)
    async with Store.opened() as store:
        rows = [row for row in await store.sessions() if row.id != app.session.id]
    if not rows:
        raise UsageError("There is no earlier session.")
    rows.sort(key=lambda row: row.folder != here)

    def choice(row: SessionRow) -> Choice:
        when = time.strftime("%d %b %H:%M", time.localtime(row.updated_at))
        cost = labels.cost(Spend(cost_usd=row.cost_usd, unpriced=row.unpriced))
        where = "" if row.folder == here else f" · {labels.place(Path(row.folder))}"
        return Choice(row.id, row.title, f"{when} · {cost}{where}")

    async def by_what_was_said(query: str) -> list[Choice]:
        async with Store.opened() as store:
            hits = await search(store, query, rows, MOST_HITS)
        # A short title leaves room for the words that were found.
        return [
            Choice(
                h.session.id,
                one_line(h.session.title, app.size.width // 4),
                one_line(h.excerpt, 200),
            )
            for h in hits
        ]

    title, listed = "Resume · type to search what was said", among(list(map(choice, rows)))
    app.picker.open(Pick(title, listed, partial(resume, app), find_more=by_what_was_said))


@command("export", "[FILE]")
async def export(app: ChatApp, text: str) -> None:
    """Write the session to a Markdown or .json file"""
    name = text.strip("\"'") or f"agentcli-{app.session.id}-{time.strftime('%H%M%S')}.md"
    try:
        file = app.session.folder / Path(name).expanduser()
        words = await app.session.export("json" if file.suffix.lower() == ".json" else "markdown")
        with file.open("x", encoding="utf-8", errors="replace") as opened:
            opened.write(words)
    except (OSError, RuntimeError, ValueError) as error:
        why = getattr(error, "strerror", error)
        raise UsageError(f"{name} cannot be written: {why}. Name another file.") from None
    app.say(f"The session is in {labels.place(file)}.")


@command("copy")
def copy(app: ChatApp, _text: str) -> None:
    """Copy the last reply, as Markdown"""
    blocks = reversed(app.board.thread.blocks)
    replies = (b.text for b in blocks if isinstance(b, Reply) and not isinstance(b, Reasoning))
    if not (text := next(filter(None, replies), "")):
        raise UsageError("There is no reply to copy yet.")
    clipboard.copy(app, text)


@command("init", "[NOTES]")
def init(app: ChatApp, text: str) -> None:
    """Have the agent write the project's AGENTS.md"""
    app.views.open(ROOT)
    app.submit(prompt_text("init", text))


@command("help")
def show_help(app: ChatApp, _text: str) -> None:
    """List the keys and commands"""
    commands = list(all_commands(app).values())
    app.views.page("Help", lambda width, palette: help_lines(commands, width, palette))


@command("quit")
def leave(app: ChatApp, _text: str) -> None:
    """Save the session and leave"""
    opening.leave(app)
