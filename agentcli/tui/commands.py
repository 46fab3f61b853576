"""Slash commands. Each is one function, and its docstring is its line in the help."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from agentcli.config.load import remember
from agentcli.config.schema import Scheduler
from agentcli.errors import UsageError
from agentcli.events import ROOT
from agentcli.text import money
from agentcli.tui import labels
from agentcli.tui.blocks import Drawn
from agentcli.tui.help import help_lines
from agentcli.tui.themes import load_palette, theme_files

if TYPE_CHECKING:
    from agentcli.tui.app import ChatApp

Function = Callable[["ChatApp", str], None]
Choices = Callable[["ChatApp"], Iterable[str]]

_CALL = re.compile(r"/([A-Za-z][\w-]*)(?:\s+(.*))?", re.DOTALL)  # so /etc/hosts is a message


@dataclass(frozen=True)
class Command:
    name: str
    arguments: str
    function: Function
    choices: Choices | None

    @property
    def summary(self) -> str:
        return self.function.__doc__ or ""


COMMANDS: dict[str, Command] = {}


def command(
    name: str, arguments: str = "", choices: Choices | None = None
) -> Callable[[Function], Function]:
    def register(function: Function) -> Function:
        COMMANDS[name] = Command(name, arguments, function, choices)
        return function

    return register


def run_command(app: ChatApp, text: str) -> bool:
    """Whether the text was a command. One that is wrong raises UsageError."""
    if not (call := _CALL.fullmatch(text.rstrip())):
        return False
    if (found := COMMANDS.get(call[1].lower())) is None:
        raise UsageError(
            f"There is no command /{call[1]}. There are /{', /'.join(COMMANDS)}. "
            "To send it as a message, put a space before it."
        )
    found.function(app, call[2] or "")
    return True


def completions(app: ChatApp, text: str) -> list[tuple[str, str]]:
    """The command lines that begin with this text. Those that need more end in a space."""
    if not (call := re.fullmatch(r"/([\w-]*)( \S*)?", text)):
        return []
    if not call[2]:
        return [
            (f"/{each.name}{' ' if each.arguments else ''}", each.summary)
            for each in COMMANDS.values()
            if each.name.startswith(call[1].lower())
        ]
    found = COMMANDS.get(call[1].lower())
    if not (found and found.choices and app.ready):
        return []
    choices = sorted(found.choices(app), key=lambda choice: choice != call[2][1:])
    return [(f"/{found.name} {c}", "") for c in choices if c.startswith(call[2][1:])]


def _amount(text: str) -> float:
    if not 0 < (amount := float(text.removeprefix("$"))) < math.inf:
        raise ValueError
    return amount


def _turns(text: str) -> int:
    if (turns := int(text)) < 1:
        raise ValueError
    return turns


# The keyword of Session.spawn, how to read its value, and what to call a valid one.
SPAWN_OPTIONS: dict[str, tuple[Callable[[str], Any], str]] = {
    "agent": (str, "the name of a profile or team"),
    "model": (str, "the name of a model"),
    "max-turns": (_turns, "a whole number above zero"),
    "max-cost": (_amount, "dollars above zero, such as 0.50"),
    "scheduler": (Scheduler, f"one of {', '.join(Scheduler)}"),
}
_VALUE = r"""(?:=|\s+)("[^"]*"|'[^']*'|(?!--)\S+)"""
_LEADING = re.compile(rf"--([\w-]+)(?:{_VALUE})?\s*")
_TRAILING = re.compile(rf"(?<=\s)--({'|'.join(SPAWN_OPTIONS)}){_VALUE}$")


def spawn_arguments(text: str) -> tuple[str, dict[str, Any]]:
    """Options stand before or after the goal, which is kept as typed. `--` ends them."""
    given, text = [], text.strip()
    while option := _LEADING.match(text):
        given.append(option.groups())
        text = text[option.end() :]
    if re.match(r"--(\s|$)", text):
        text = text[2:].lstrip()
    else:
        while option := _TRAILING.search(text):
            given.append(option.groups())
            text = text[: option.start()].rstrip()
    options = {}
    for name, value in given:
        if name not in SPAWN_OPTIONS:
            raise UsageError(f"/subagent has no --{name}. It has --{', --'.join(SPAWN_OPTIONS)}.")
        read, valid = SPAWN_OPTIONS[name]
        try:
            if not (value := (value or "").strip("\"'")):
                raise ValueError
            options[name.replace("-", "_")] = read(value)
        except ValueError:
            raise UsageError(f"--{name} takes {valid}.") from None
    if not text:
        raise UsageError("/subagent needs a goal, as in: /subagent find where totals are rounded")
    return text, options


@command("subagent", "GOAL")
def subagent(app: ChatApp, text: str) -> None:
    """Start an agent in the background"""
    goal, options = spawn_arguments(text)
    run = app.session.run(app.session.spawn(goal, **options))
    app.say(f"Started {labels.name(run)} on {run.model}, up to {money(run.max_cost)}: {goal}")


@command("stop", "[ID|all]", lambda app: [*(r.id for r in app.board.live_subagents()), "all"])
def stop(app: ChatApp, text: str) -> None:
    """Stop the agent in view, another, or all of them"""
    if text == "all":
        app.session.stop_all()
        return
    run = app.board.runs.get(text or app.board.thread.run_id)
    if run is None or not run.status.live:
        live = ", ".join(each.id for each in app.board.live_subagents())
        what = f"{text or 'This agent'} is not running."
        raise UsageError(f"{what} Use /stop with all, or one of: {live}." if live else what)
    app.stop(run.id)


@command("mode", "[NAME]", lambda app: app.session.modes)
def mode(app: ChatApp, text: str) -> None:
    """Choose what may run without asking"""
    if text:
        app.session.set_mode(text)
    app.say(f"The mode is {app.session.mode}. The modes are {', '.join(app.session.modes)}.")


@command("model", "[NAME]", lambda app: app.session.config.models)
def model(app: ChatApp, text: str) -> None:
    """Change the chat's model for this session"""
    if text:
        app.session.set_model(text)
    app.say(f"The chat's model is {app.session.run(ROOT).model}.")


@command("theme", "[NAME]", lambda _: theme_files())
def theme(app: ChatApp, text: str) -> None:
    """Change the colours, now and from now on"""
    if text:
        app.use_palette(load_palette(text))
        remember({"theme": app.palette.name})
    else:
        app.say(f"The theme is {app.palette.name}. The themes are {', '.join(theme_files())}.")


@command("help")
def show_help(app: ChatApp, _text: str) -> None:
    """List the keys and commands"""
    rows = [(f"/{each.name} {each.arguments}", each.summary) for each in COMMANDS.values()]
    rows.insert(1, ("", f"with --{', --'.join(SPAWN_OPTIONS)}"))
    app.show(Drawn(lambda width, palette: help_lines(rows, width, palette)))


@command("quit")
def leave(app: ChatApp, _text: str) -> None:
    """Save the session and leave"""
    app.leave()
