"""Slash commands. Each is one function, and its docstring is its line in the help.

Every module in this package is found by itself, so a new command needs no edit elsewhere.
"""

from __future__ import annotations

import pkgutil
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from importlib import import_module, resources
from typing import TYPE_CHECKING, TypeVar

from agentcli.config.check import suggest
from agentcli.errors import UsageError

if TYPE_CHECKING:
    from agentcli.tui.app import ChatApp

Function = Callable[["ChatApp", str], object]  # may be async
Choices = Callable[["ChatApp"], Iterable[str]]
F = TypeVar("F", bound=Function)

ALIASES = {"exit": "quit", "clear": "new"}  # what other agents call them

_CALL = re.compile(r"/(\w[\w:-]*)(?:\s+(.*))?", re.DOTALL)  # so /etc/hosts is a message


@dataclass(frozen=True)
class Command:
    name: str
    function: Function
    summary: str
    arguments: str = ""  # in brackets when they can be left out
    choices: Choices | None = None

    @property
    def needs_more(self) -> bool:
        return self.arguments[:1] not in ("", "[")

    @property
    def usage(self) -> str:
        return f"/{self.name} {self.arguments}".strip()


_commands: dict[str, Command] = {}


def command(name: str, arguments: str = "", choices: Choices | None = None) -> Callable[[F], F]:
    def register(function: F) -> F:
        _commands[name] = Command(name, function, function.__doc__ or "", arguments, choices)
        return function

    return register


@cache
def built_in() -> dict[str, Command]:
    for module in pkgutil.iter_modules(__path__):
        import_module(f"{__name__}.{module.name}")
    return _commands


def all_commands(app: ChatApp) -> dict[str, Command]:
    """The user's own follow, once a session is open."""
    from agentcli.tui.commands.installed import installed

    return built_in() | (installed(app.session.catalog) if app.ready else {})


def run_command(app: ChatApp, text: str) -> bool:
    """Whether the text was a command. One that is wrong raises UsageError."""
    if not (call := _CALL.fullmatch(text.rstrip())):
        return False
    name, commands = call[1].lower(), all_commands(app)
    if (found := commands.get(name) or commands.get(ALIASES.get(name, ""))) is None:
        raise UsageError(
            f"There is no command /{call[1]}. {suggest(name, commands)} "
            "To send it as a message, put a space before it."
        )
    rest = found.function(app, call[2] or "")
    app.attempt(lambda: rest)
    return True


def prompt_text(name: str, addition: str = "") -> str:
    text = resources.files("agentcli.tui").joinpath(f"prompts/{name}.md").read_text("utf-8")
    return f"{text}\n{addition}".strip()
