"""What the word before the cursor could become: a command, its argument, or an `@path`."""

from __future__ import annotations

import asyncio
import re
import time
from typing import TYPE_CHECKING

from agentcli.tui.commands import all_commands
from agentcli.tui.fuzzy import Index
from agentcli.tui.menu import Choice
from agentcli.tui.picker import Pick, among

if TYPE_CHECKING:
    from agentcli.tui.app import ChatApp

FRESH = 10  # seconds for which a list of the project's files is used again

COMMAND = re.compile(r"/([\w:-]*)( \S*)?")
MENTION = re.compile(r"(?<![^\s(])@(\S{0,200})\Z")


def command_choices(app: ChatApp, text: str) -> list[Choice]:
    """Whole command lines. Those that can take more end in a space."""
    if not (call := COMMAND.fullmatch(text)):
        return []
    name, commands = call[1].lower(), all_commands(app)
    if not call[2]:
        found = [each for each in commands.values() if each.name.startswith(name)]
        return [
            Choice(f"/{each.name}{' ' if each.arguments else ''}", each.usage, each.summary)
            for each in sorted(found, key=lambda each: each.name != name)
        ]
    command, typed = commands.get(name), call[2][1:]
    if not (command and command.choices and app.ready):
        return []
    words = sorted(command.choices(app), key=lambda word: word != typed)
    return [Choice(f"/{name} {word}", word) for word in words if word.startswith(typed)]


def offer_commands(app: ChatApp) -> None:
    """The palette. A command that needs more words takes the draft for them."""
    commands = all_commands(app)

    def chosen(name: str) -> None:
        if commands[name].needs_more:
            app.composer.write(f"/{name} {app.composer.message}")
        else:
            app.submit(f"/{name}")

    choices = [Choice(name, name, each.summary) for name, each in commands.items()]
    app.picker.open(Pick("Commands", among(choices), chosen))


class Files:
    def __init__(self) -> None:
        self._index = Index(())
        self._listed_at = -float("inf")

    def choices(self, app: ChatApp, query: str) -> list[Choice]:
        if app.ready and time.monotonic() > self._listed_at + FRESH:
            self._listed_at = time.monotonic()
            app.attempt(lambda: self._list(app))
        return [Choice(_mention(path), path) for path in self._index.find(query)]

    async def _list(self, app: ChatApp) -> None:
        self._index = await asyncio.to_thread(_indexed, await app.session.files())
        app.composer.suggest()


def _indexed(paths: list[str]) -> Index:
    folders = {path.rpartition("/")[0] + "/" for path in paths} - {"/"}
    return Index(sorted(sorted([*paths, *folders]), key=len))


def _mention(path: str) -> str:
    return f'@"{path}" ' if re.search(r"[\s'`]|[.,;:!?)]$", path) else f"@{path} "
