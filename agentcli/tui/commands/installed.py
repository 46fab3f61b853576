"""The user's own commands and skills, as slash commands."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from agentcli.text import one_line
from agentcli.tui.commands import ALIASES, Command, built_in
from agentcli.tui.sending import send

if TYPE_CHECKING:
    from agentcli.profiles.catalog import Catalog
    from agentcli.profiles.skills import Skill
    from agentcli.tui.app import ChatApp


def installed(catalog: Catalog) -> dict[str, Command]:
    commands = (_command(skill) for skill in catalog.skills.values() if skill.for_person)
    return {each.name: each for each in commands}


def _command(skill: Skill) -> Command:
    taken = skill.name in built_in() or skill.name in ALIASES
    name = f"{skill.file.program}:{skill.name}" if taken else skill.name
    hint = one_line(skill.hint, 30)
    return Command(name, partial(_send, name), one_line(skill.description, 120), hint or "[TEXT]")


def _send(name: str, app: ChatApp, arguments: str) -> None:
    send(app, f"/{name} {arguments}".strip())
