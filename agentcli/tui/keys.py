"""Where each key goes, and what the keys do that work everywhere.

Textual queues a key for the widget with the focus and runs bindings later, so keys that arrive
together can overtake each other. Here each key has had its effect before the next is looked at.
"""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from textual import events

from agentcli.events import ROOT
from agentcli.tui.commands import show_help
from agentcli.tui.listing import Listing

if TYPE_CHECKING:
    from agentcli.tui.app import ChatApp

AGAIN = 2.0  # seconds within which a second Ctrl+C quits


async def route(app: ChatApp, event: events.Key | events.Paste) -> bool:
    """Offer it to the prompt, the pane with the focus, and then the app. False if none took it."""
    if app.prompt.take(event):
        return True
    if isinstance(event, events.Paste) or event.key != "shift+tab":
        app.status.settle_mode()
    pane = app.focused
    if isinstance(event, events.Paste) or event.is_printable or pane is None:
        app.focus_pane(pane := app.composer)
    if isinstance(event, events.Paste):
        app.composer.paste(event.text)
        return True
    if pane.press(event.key) if isinstance(pane, Listing) else await app.composer.press(event):
        return True
    if action := KEYS.get(event.key):
        action(app)
    return action is not None


def escape(app: ChatApp) -> None:
    if app.focused is not app.composer:
        app.focus_pane(app.composer)
    elif app.board.thread.run_id != ROOT:
        app.go_up()
    elif app.board.busy:
        app.session.interrupt()


def cancel(app: ChatApp) -> None:
    """Do the mildest thing that there is to do, and quit when pressed again."""
    if selected := app.screen.get_selected_text():
        app.copy_to_clipboard(selected)
        app.screen.clear_selection()
        app.status.flash("Copied", AGAIN)
    elif app.composer.text:
        app.composer.clear_draft()
    elif app.leaving or time.monotonic() < app.quits_until:
        app.leave()
    else:
        app.quits_until = time.monotonic() + AGAIN
        if app.board.busy:
            app.session.interrupt()
        app.status.flash("Press Ctrl+C again to quit", AGAIN)


def next_pane(app: ChatApp) -> None:
    panes = [app.composer, app.run_tree, app.inbox, app.composer]
    here = panes.index(app.focused) if app.focused in panes else 0
    to_prompt = here == 0 and app.prompt.question is not None and not app.prompt.armed
    app.prompt.arm(to_prompt)
    if not to_prompt:
        app.focus_pane(panes[here + 1])


def next_mode(app: ChatApp) -> None:
    if app.ready:
        app.status.next_mode()


def unfold(app: ChatApp) -> None:
    app.board.thread.toggle_folds()
    app.transcript.redraw()


KEYS: dict[str, Callable[[ChatApp], None]] = {
    "escape": escape,
    "ctrl+c": cancel,
    "ctrl+d": lambda app: app.leave(),
    "tab": next_pane,
    "shift+tab": next_mode,
    "f1": lambda app: show_help(app, ""),
    "ctrl+o": unfold,
    "pageup": lambda app: app.transcript.scroll_pages(-1),
    "pagedown": lambda app: app.transcript.scroll_pages(1),
    "ctrl+home": lambda app: app.transcript.jump((0, 0)),
    "ctrl+end": lambda app: app.transcript.jump(None),
}
