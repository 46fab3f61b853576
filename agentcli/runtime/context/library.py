"""How a model learns of agents and skills: in its prompt while they are few, else by asking."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from agentcli.profiles.catalog import BUILT_IN
from agentcli.profiles.skills import Skill
from agentcli.text import count, one_line
from agentcli.tools.tool import Effect, Result, tool

if TYPE_CHECKING:
    from agentcli.profiles.catalog import Catalog
    from agentcli.profiles.profile import Profile, Team
    from agentcli.runtime.call import Call

    Item = Profile | Team | Skill

ALLOWANCE = 3_000  # bytes of the prompt for the user's agents, and as many for skills
MAX_MATCHES = 10


@tool(Effect.READ)
async def look_up(call: Call, query: str) -> Result:
    """Find agents and skills that fit a task."""
    items: list[Item] = []
    if "use_skill" in call.tools:
        items += usable_skills(call.run.tree.catalog)
    if call.run.profile.toolset or "spawn_agent" in call.tools:
        items += call.run.tree.catalog.spawnable(call.run.profile).values()
    lines = [
        f"{'skill' if isinstance(item, Skill) else 'agent'} {item.name}: "
        + one_line(item.description, 300)
        for item in _ranked(items, query)[:MAX_MATCHES]
    ]
    text = "\n".join(lines) or "Nothing matches. Try other words, or go on without."
    return Result(text, f"{len(lines)} found")


def usable_skills(catalog: Catalog) -> list[Skill]:
    return [skill for skill in catalog.skills.values() if skill.for_model]


def needs_look_up(catalog: Catalog, *, spawns: bool, uses_skills: bool) -> bool:
    agents: list[Item] = [*catalog.profiles.values(), *catalog.teams.values()] if spawns else []
    return not (_fit(agents) and (not uses_skills or _fit(usable_skills(catalog))))


def listed(items: Sequence[Item], noun: str, *, can_look_up: bool) -> list[str]:
    """Past the allowance, other programs' give way first: to their names, then to a count."""
    if _fit(items):
        return [*map(_line, items)]
    shown = [item for item in items if not getattr(item, "file", None)]
    if not _fit(shown):
        shown = [item for item in shown if _is_built_in(item)]
    taken = {item.name for item in shown}
    names = [item.name for item in items if item.name not in taken]
    rest = f"Installed: {count(len(names), noun)}"
    rest += ", to find with look_up" if can_look_up else ""
    if sum(len(name.encode()) + 2 for name in names) <= ALLOWANCE // 2:
        return [*map(_line, shown), f"{rest} ({', '.join(names)})."]
    return [*map(_line, shown), f"{rest}."]


def _fit(items: Iterable[Item]) -> bool:
    room = ALLOWANCE
    sizes = (len(_line(item).encode()) + 1 for item in items if not _is_built_in(item))
    return all((room := room - size) >= 0 for size in sizes)


def _is_built_in(item: Item) -> bool:
    return not isinstance(item, Skill) and item.source == BUILT_IN


def _line(item: Item) -> str:
    return f"- {item.name}: {one_line(item.description, 200)}"


def _ranked(items: list[Item], query: str) -> list[Item]:
    """A rare word counts for more than a common one, and one in the name for three times that."""
    texts = [(item.name.lower(), item.description.lower()) for item in items]
    scores = [100.0 * (name == query.strip().lower()) for name, _ in texts]
    for word in [*dict.fromkeys(re.findall(r"\w[\w+#]*", query.lower()))][:20]:
        # Its first letters stand for a long word, so that `testing` finds `tests`.
        stem = re.sub(r"(?<=\w{4})(?:ing|ers?|ed|e?s)$", "", word)
        has = re.compile(rf"(?<![^\W_]){re.escape(stem)}" + (r"(?!\w)" if len(stem) < 4 else ""))
        hits = [3 * bool(has.search(name)) + bool(has.search(about)) for name, about in texts]
        weight = math.log(1 + len(items) / (sum(map(bool, hits)) or 1))
        scores = [score + hit * weight for score, hit in zip(scores, hits, strict=True)]
    order = sorted(range(len(items)), key=lambda index: -scores[index])
    return [items[index] for index in order if scores[index]]
