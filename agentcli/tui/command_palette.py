"""Textual's command palette, filled with the slash commands."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, ClassVar, cast

from rich.text import Text
from textual.await_complete import AwaitComplete
from textual.binding import Binding, BindingType
from textual.command import CommandPalette, DiscoveryHit, Hit, Hits, Provider

from agentcli.text import one_line
from agentcli.tui.commands import Command, all_commands

if TYPE_CHECKING:
    from agentcli.tui.app import ChatApp


def show_palette(app: ChatApp) -> None:
    app.push_screen(Sturdy([Commands]))


class Sturdy(CommandPalette):
    """Textual's raises on a page key while its list is empty, and when it is closed twice."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("ctrl+c,ctrl+d", "escape", priority=True)]

    def _action_command_list(self, action: str) -> None:
        with suppress(KeyError):
            super()._action_command_list(action)

    def dismiss(self, result: None = None) -> AwaitComplete:
        return super().dismiss() if self.app.screen is self else AwaitComplete()


class Commands(Provider):
    async def discover(self) -> Hits:
        for command, label in self._labelled():
            yield DiscoveryHit(label, partial(self._run, command), command.name)

    async def search(self, query: str) -> Hits:
        matcher = self.matcher(query)
        for command, label in self._labelled():
            described = query.casefold() in command.summary.casefold()
            if score := matcher.match(f"/{command.name}") or described / 100:
                yield Hit(score, label, partial(self._run, command), command.name)

    def _labelled(self) -> Iterator[tuple[Command, Text]]:
        """As Text, since Textual would read a string as markup."""
        for command in all_commands(cast("ChatApp", self.app)).values():
            summary = one_line(command.summary, 100), "not bold dim"
            yield command, Text.assemble(f"/{command.name:12} ", summary)

    def _run(self, command: Command) -> None:
        app = cast("ChatApp", self.app)
        if command.arguments[:1] in ("", "["):
            app.submit(f"/{command.name}")
        else:
            app.composer.write(f"/{command.name} {app.composer.message}")
