"""Commands that choose the mode, the model, its key and the theme."""

from __future__ import annotations

import os
from contextlib import suppress
from typing import TYPE_CHECKING

from msgspec.structs import asdict, replace
from textual.strip import Strip

from agentcli.config.layers import remember
from agentcli.errors import UsageError
from agentcli.events import ROOT
from agentcli.tui.commands import command, prompt_text
from agentcli.tui.lines import BLANK, BOLD, PLAIN, hang, line, wrap
from agentcli.tui.menu import Choice
from agentcli.tui.picker import Pick, among
from agentcli.tui.themes import Palette, load_palette, theme_files

if TYPE_CHECKING:
    from agentcli.models.model import Model
    from agentcli.tui.app import ChatApp

DEFAULT = "default"


@command("mode", "[NAME]", lambda app: app.session.modes)
def mode(app: ChatApp, text: str) -> None:
    """Choose what may run without asking"""
    if text:
        app.session.set_mode(text)
        app.say(f"The mode is {app.session.mode}.")
        return
    choices = [Choice(name, name, allows) for name, allows in app.session.modes.items()]
    app.picker.open(Pick("Mode", among(choices), lambda name: mode(app, name), app.session.mode))


@command("go", "[MODE]", lambda app: [m for m in app.session.modes if m not in ("plan", "ask")])
def carry_out(app: ChatApp, text: str) -> None:
    """Approve the plan and carry it out, in edit mode or another"""
    if app.session.mode != "plan" or app.board.answering or not app.board.main.spoken:
        raise UsageError("There is no finished plan. Ask for one in plan mode (Shift+Tab).")
    app.session.set_mode(text or "edit")
    app.views.open(ROOT)
    app.submit(prompt_text("go"))


@command("model", "[NAME]", lambda app: [each.name for each in app.session.model_choices()])
def model(app: ChatApp, text: str) -> None:
    """Change the chat's model for this session"""
    if text:
        app.session.set_model(text)
        app.options = replace(app.options, overrides=app.options.overrides | {"model": text})
        app.say(f"The chat's model is {app.session.run(ROOT).model}.")
        return
    listed = among([Choice(m.name, m.name, _terms(m)) for m in app.session.model_choices()])

    def find(query: str) -> list[Choice]:
        typed = Choice(query.strip(), query.strip(), "any provider/model that litellm knows")
        return listed(query) or [typed]

    title = "Model · dollars a million tokens"
    app.picker.open(Pick(title, find, lambda name: model(app, name), app.session.run(ROOT).model))


def _terms(model: Model) -> str:
    if (price := model.price) is None:
        cost = "price unknown"
    else:
        cost = f"${price.input:,.2f} in, ${price.output:,.2f} out" if price.output else "free"
    return f"{cost} · {model.context_tokens // 1000:,}k context"


def _efforts(_: ChatApp) -> list[str]:
    from agentcli.runtime.session import EFFORTS

    return [DEFAULT, *EFFORTS]


@command("effort", "[LEVEL]", _efforts)
def effort(app: ChatApp, text: str) -> None:
    """Choose how hard the chat's model thinks"""
    if text:
        app.session.set_effort(None if text == DEFAULT else text)
        app.say(f"The effort is {app.session.effort or 'left to the provider'}.")
        return
    choices = among([Choice(level, level) for level in _efforts(app)])
    now = app.session.effort or DEFAULT
    app.picker.open(Pick("Effort", choices, lambda level: effort(app, level), now))


@command("login")
def login(app: ChatApp, text: str) -> None:
    """Save or replace a provider's key"""
    from agentcli.models.keys import find_key, save_key
    from agentcli.models.providers import PROVIDERS

    def save(variable: str, key: str) -> None:
        save_key(variable, key := key.strip().strip("\"'"))
        words = f"The key is saved as {variable}. /model lists the models."
        if os.environ.get(variable):
            os.environ[variable] = key
            words += f" Unset {variable} in your shell, or it wins again at the next start."
        app.say(words)

    def ask(variable: str) -> None:
        title = f"Paste the key for {variable}"
        app.picker.open(Pick(title, None, lambda key: save(variable, key), secret=True))

    owners = {m.key_variable: m.name for m in app.session.model_choices() if m.key_variable}
    owners |= {provider.key_variable: provider.label for provider in PROVIDERS}
    choices = [
        Choice(variable, name, variable + (" · has a key" if find_key(variable) else ""))
        for variable, name in owners.items()
    ]
    app.picker.open(Pick("Whose key?", among(choices), ask))


@command("permissions")
def permissions(app: ChatApp, _text: str) -> None:
    """List the rules in force"""

    def draw(width: int, palette: Palette) -> list[Strip]:
        now = app.session.mode
        rows = wrap([(f"Mode {now}", BOLD), (f" · {app.session.modes[now]}", PLAIN)], width)
        for kind, rules in reversed(asdict(app.session.permissions()).items()):
            rows += [BLANK, line((kind.capitalize(), BOLD))]
            words = "\n".join(rules) or "no rules", PLAIN if rules else palette.muted
            rows += hang(("  ", PLAIN), [words], width, words=False)
        note = "Deny beats ask beats allow. Add rules under `permissions:` in config.yaml."
        return [*rows, BLANK, *wrap([(note, palette.muted)], width)]

    app.views.page("Permissions", draw, live=True)


@command("theme", "[NAME]", lambda _: theme_files())
def theme(app: ChatApp, text: str) -> None:
    """Change the colours, with a preview"""
    if app.no_color:
        raise UsageError("NO_COLOR is set, so there are no colours to change.")
    before = app.palette

    def preview(name: str) -> None:
        with suppress(UsageError):  # Enter says what is wrong with it
            app.use_palette(load_palette(name))

    def choose(name: str) -> None:
        app.use_palette(before)
        app.use_palette(load_palette(name))
        remember({"theme": app.palette.name})

    if text:
        choose(text)
        return
    choices = among([Choice(name, name) for name in theme_files()])
    app.picker.open(
        Pick("Theme", choices, choose, before.name, preview, lambda: app.use_palette(before))
    )
