"""Where each key goes, and what the keys do that work everywhere.

Textual queues a key for the widget with the focus and runs bindings later, so keys that arrive
together can overtake each other. Here each key has had its effect before the next is looked at.
"""

from __future__ import annotations

import time
from collections.abc import Callable
from importlib import import_module
from typing import TYPE_CHECKING

from textual import events

from agentcli.tui.commands import run_command
from agentcli.tui.completion import offer_commands
from agentcli.tui.listing import Listing
from agentcli.tui.opening import LEAVING, leave
from agentcli.tui.sending import SHELL, take_back

if TYPE_CHECKING:
    from agentcli.tui.app import ChatApp

Action = Callable[["ChatApp"], object]


async def route(app: ChatApp, event: events.Key | events.Paste) -> bool:
    """Offer it to the picker, the prompt, the pane with the focus, and then the app."""
    app.prompt.last_key = time.monotonic()
    if isinstance(event, events.Paste):
        name, text = "paste", event.text
    else:
        name, text = event.key, event.character or "" if event.is_printable else ""
    if app.picker.pick:
        app.picker.press(name, text)
        return True
    if app.prompt.take(name, text):
        return True
    if name != "shift+tab":
        app.status.settle_mode()
    if isinstance(app.focused, Listing) and app.focused.press(name):
        return True
    if text or app.focused is None:
        app.focus_pane(app.composer)
    if isinstance(event, events.Paste):
        await app.composer.paste(text)
        return True
    return (app.focused is app.composer and await app.composer.press(event)) or press(app, name)


def press(app: ChatApp, name: str) -> bool:
    if action := KEYS.get(name):
        app.attempt(lambda: action(app))
    return action is not None


def escape(app: ChatApp) -> None:
    if app.focused is not app.composer:
        app.focus_pane(app.composer)
    elif not (app.workers.cancel_group(app, SHELL) or app.views.up()):
        interrupt(app)


def interrupt(app: ChatApp) -> None:
    if app.board.busy:
        app.session.interrupt()
    if app.board.thread is app.board.main:
        take_back(app)


def cancel(app: ChatApp) -> None:
    """Do the mildest thing that there is to do, and quit when pressed again."""
    if selected := app.screen.get_selected_text():
        from agentcli.tui.clipboard import copy

        copy(app, selected)
        app.screen.clear_selection()
    elif app.composer.text:
        app.composer.replace_draft("")
    elif any(w.group == LEAVING for w in app.workers) or app.status.again("Ctrl+C", "quit"):
        leave(app)
    elif not app.workers.cancel_group(app, SHELL):
        interrupt(app)


def stop_all(app: ChatApp) -> None:
    if (app.board.busy or app.board.live_subagents()) and app.status.again("Ctrl+X", "stop all"):
        app.session.stop_all()


def next_pane(app: ChatApp) -> None:
    panes = [app.composer, app.run_tree, app.inbox, app.composer]
    here = panes.index(app.focused) if app.focused in panes else 0
    to_prompt = here == 0 and app.prompt.question is not None and not app.prompt.armed
    app.prompt.arm(to_prompt)
    if not to_prompt:
        app.focus_pane(panes[here + 1])


def unfold(app: ChatApp) -> None:
    app.board.thread.toggle_folds()
    app.transcript.redraw()


def _command(text: str) -> Action:
    return lambda app: app.ready and run_command(app, text)


def _later(module: str, function: str) -> Action:
    """For what the first frame does not need."""
    return lambda app: getattr(import_module(f"agentcli.tui.{module}"), function)(app)


KEYS: dict[str, Action] = {
    "escape": escape,
    "ctrl+c": cancel,
    "ctrl+d": leave,
    "ctrl+x": stop_all,
    "tab": next_pane,
    "shift+tab": lambda app: app.status.next_mode() if app.ready else None,
    "f1": lambda app: run_command(app, "/help"),
    "f5": _command("/continue all"),
    "ctrl+t": _command("/timeline"),
    "ctrl+f": _later("search", "search"),
    "ctrl+g": _later("editor", "edit_draft"),
    "ctrl+p": offer_commands,
    "ctrl+o": unfold,
    "pageup": lambda app: app.transcript.scroll_pages(-1),
    "pagedown": lambda app: app.transcript.scroll_pages(1),
    "ctrl+home": lambda app: app.transcript.jump((0, 0)),
    "ctrl+end": lambda app: app.transcript.jump(None),
}
