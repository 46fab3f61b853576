"""The prefix of a run's requests. It holds nothing that changes, so provider caches hit."""

from __future__ import annotations

import platform
import zlib
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from agentcli.events import RunKind
from agentcli.profiles.catalog import BUILT_IN
from agentcli.runtime import roster
from agentcli.runtime.context import library, skills
from agentcli.tools.tool import Effect

if TYPE_CHECKING:
    from agentcli.models.model import ToolSpec
    from agentcli.runtime.run import Run
    from agentcli.tools.tool import Tool

NO_EDITS = {
    "plan": "Plan mode: change nothing. Investigate, then answer with an ordered plan.",
    "ask": "Ask mode: change nothing and spawn nothing. Read what you need, and answer.",
}


@dataclass(frozen=True, slots=True)
class Briefing:
    system: str
    tools: dict[str, Tool]
    specs: tuple[ToolSpec, ...]
    checksum: int
    bytes: int


def briefing(run: Run) -> Briefing:
    """Siblings of one profile share theirs."""
    plan = run.plan
    small = run.models[0].small_window  # it can change once the server has been asked
    key = (plan.agent, plan.kind, plan.tools, small, plan.scheduler, run.depth, bool(run.home))
    if key not in run.tree.briefings:
        tools = roster.run_tools(run)
        system, specs = _system(run, tools), tuple(tool.spec for tool in tools.values())
        sent = msgspec.json.encode((system, specs))
        run.tree.briefings[key] = Briefing(system, tools, specs, zlib.crc32(sent), len(sent))
    return run.tree.briefings[key]


def mention_mode(run: Run) -> None:
    """A mode that forbids edits is told in the history, so that the prefix stays as it is."""
    mode, told = run.tree.gate.mode, run.record.told_mode
    if mode != told and not run.plan.read_only:
        if mode in NO_EDITS:
            run.history.note(NO_EDITS[mode])
        elif told in NO_EDITS:
            run.history.note(f"The mode is now {mode}, no longer {told}.")
    run.record.told_mode = mode


@cache
def text(name: str) -> str:
    return (Path(__file__).with_name("prompts") / f"{name}.md").read_text("utf-8").strip()


def _system(run: Run, tools: dict[str, Tool]) -> str:
    if run.plan.kind is RunKind.WRAPPER:
        return text("wrapper")
    profile, tree = run.profile, run.tree
    if run.models[0].small_window:
        own = "" if profile.source == BUILT_IN else profile.prompt()
        parts = [text("short"), own, tree.instructions]
    else:
        parts, can_look_up = [profile.prompt(), *skills.preloaded(run)], "look_up" in tools
        if "edit_file" in tools or "write_file" in tools:
            parts.append(text("coding"))
        if any(tool.effect is Effect.SPAWN for tool in tools.values()):
            agents = tree.catalog.spawnable(profile).values()
            listed = library.listed([*agents], "agent", can_look_up=can_look_up)
            parts.append("\n".join([text("delegating"), *listed]))
        if "use_skill" in tools:
            usable = library.usable_skills(tree.catalog)
            listed = library.listed(usable, "skill", can_look_up=can_look_up)
            parts.append("\n".join(["# Skills", *listed]))
        if run.plan.kind in (RunKind.SUBAGENT, RunKind.SUBTASK):
            parts.append(text(run.plan.kind))
        folder = "`.`, a private copy of the project" if run.home else tree.folder
        parts += [text("ground").format(folder=folder, system=platform.system())]
        parts.append(tree.instructions)
    return "\n\n".join(filter(None, parts))
