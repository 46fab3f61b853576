"""The user's own commands and skills, as slash commands."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from agentcli.text import one_line
from agentcli.tui.commands import Command, is_built_in, source

if TYPE_CHECKING:
    from agentcli.profiles.skills import Skill
    from agentcli.tui.app import ChatApp

_made: list[tuple[object, list[Command]]] = []  # for the open session's catalog


@source
def installed(app: ChatApp) -> list[Command]:
    catalog = app.session.catalog
    if not _made or _made[0][0] is not catalog:
        _made[:] = [(catalog, [_command(s) for s in catalog.skills.values() if s.for_person])]
    return _made[0][1]


def _command(skill: Skill) -> Command:
    name = f"{skill.file.program}:{skill.name}" if is_built_in(skill.name) else skill.name
    hint = one_line(skill.hint, 30)
    return Command(name, partial(_send, name), one_line(skill.description, 120), hint or "[TEXT]")


def _send(name: str, app: ChatApp, arguments: str) -> None:
    app.views.close_page()
    app.transcript.jump(None)
    text = f"/{name} {arguments}".strip()
    app.session.send(text, app.board.thread.run_id, app.composer.images_in(text))
