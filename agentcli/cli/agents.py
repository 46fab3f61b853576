"""`agentcli agents`: every profile and team, and what would surprise its author at run time."""

import re
from collections.abc import Iterator

import msgspec

from agentcli.cli.streams import out, out_json
from agentcli.cli.trust import tell_held_back
from agentcli.config.check import suggest
from agentcli.config.installed import one_look
from agentcli.config.load import load_config
from agentcli.config.options import Options
from agentcli.errors import UsageError
from agentcli.models.client import Models
from agentcli.policy.gate import Gate
from agentcli.profiles.catalog import BUILT_IN, Catalog, load_catalog
from agentcli.profiles.instructions import project_instructions
from agentcli.profiles.profile import Profile, Team
from agentcli.profiles.skills import Skill
from agentcli.runtime.roster import TOOLS, effective_tools, is_known
from agentcli.text import one_line


class Listing(msgspec.Struct, kw_only=True):
    name: str
    kind: str
    source: str
    description: str
    model: str | None = None
    wanted_model: str | None = None  # what another program's file names, where it was mapped
    fallbacks: tuple[str, ...] = ()
    tools: list[str] = []
    rules: list[str] = []
    ignored: tuple[str, ...] = ()
    mode: str | None = None
    members: tuple[str, ...] = ()
    problems: list[str]
    can_run: bool


def list_agents(options: Options, *, as_json: bool) -> None:
    with one_look():
        config = load_config(options)
        tell_held_back(options.folder)
        catalog, gate = load_catalog(config, options.folder), Gate(config, options)
        try:
            project_instructions(options.folder, catalog.faults)
        except UsageError as error:
            catalog.faults.append(str(error))
    models = Models(config, announce=lambda _: None)
    listings = []
    for profile in catalog.profiles.values():
        listing = _listing(profile)
        listing.model, listing.fallbacks = (*profile.models, "main")[0], profile.models[1:]
        listing.tools = effective_tools(profile, config, gate)
        listing.problems += _unknown_names(profile, catalog)
        listing.problems += _unknown_models(profile, models)
        if profile.file:
            listing.wanted_model, listing.ignored = profile.wanted_model or None, profile.ignored
            listing.rules = _rules(profile)
        elif profile.source != BUILT_IN:
            listing.problems += _stale_docs(profile, listing.tools)
        listings.append(listing)
    for team in catalog.teams.values():
        listings.append(
            msgspec.structs.replace(_listing(team), mode=team.mode, members=team.members)
        )
    listings += map(_skill, catalog.skills.values())
    if left_out := catalog.faults + catalog.remarks:
        source = "other programs' files"
        listings.append(
            Listing(
                name="Left out",
                kind="left_out",
                source=source,
                description="",
                problems=left_out,
                can_run=False,
            )
        )
    if as_json:
        out_json(msgspec.to_builtins(listings))
    else:
        out("\n\n".join("\n  ".join(_lines(listing)) for listing in listings))


def _listing(agent: Profile | Team) -> Listing:
    return Listing(
        name=agent.name,
        kind="team" if isinstance(agent, Team) else "profile",
        source=agent.source,
        description=agent.description,
        problems=list(agent.problems),
        can_run=not agent.broken,
    )


def _skill(skill: Skill) -> Listing:
    return Listing(
        name=f"/{skill.name}" if skill.for_person else skill.name,
        kind=skill.file.kind,
        source=skill.file.path,
        description=skill.description,
        rules=_rules(skill),
        ignored=skill.ignored,
        problems=list(skill.problems),
        can_run=True,
    )


def _rules(owner: Profile | Skill) -> list[str]:
    limits = ["read-only"] if isinstance(owner, Profile) and owner.read_only else []
    return limits + [f"{verdict} {rule}" for verdict, rule in owner.rules]


def _unknown_names(profile: Profile, catalog: Catalog) -> Iterator[str]:
    for name in (*(profile.tools or ()), *profile.denied_tools):
        if not is_known(name):
            yield f"There is no tool `{name}`. {suggest(name, TOOLS)}"
    for name in profile.skills:
        if not (skill := catalog.skills.get(name.lower())) or not skill.for_model:
            yield f"`skills` names `{name}`, which is no skill that a model may use."
    for name in profile.spawns or ():
        agents = catalog.profiles | catalog.teams
        if name != "*" and name not in agents:
            yield f"`spawns` names `{name}`, which does not exist. {suggest(name, agents)}"


def _unknown_models(profile: Profile, models: Models) -> Iterator[str]:
    for name in profile.models:
        try:
            if name not in ("main", "small", *models.names()) and not models.resolve(name).price:
                yield f"The model `{name}` is neither under models: nor known to litellm."
        except UsageError as error:
            yield str(error)


def _stale_docs(profile: Profile, tools: list[str]) -> Iterator[str]:
    for name in TOOLS:
        # `grep` and `task` are everyday words too, so they count only when written as a tool.
        mention = rf"\b{name}\b" if "_" in name else rf"`{name}[`(]|\b{name}(\(| tool\b)"
        if name not in tools and re.search(mention, profile.instructions):
            yield f"Its instructions name `{name}`, a tool that it does not have."


def _lines(listing: Listing) -> Iterator[str]:
    yield f"{listing.name} ({listing.source})" + (
        "" if listing.can_run or listing.kind == "left_out" else " cannot run"
    )
    if listing.description:
        yield one_line(listing.description, 200)
    if listing.members:
        yield f"{listing.mode} team: {', '.join(listing.members)}"
    elif listing.model and listing.can_run:
        mapped = f"{listing.wanted_model} → " if listing.wanted_model else ""
        yield f"model: {mapped}{', then '.join((listing.model, *listing.fallbacks))}"
        yield f"tools: {', '.join(listing.tools) or 'none'}"
    if listing.rules:
        yield f"rules: {'; '.join(listing.rules)}"
    if listing.ignored:
        yield f"not used: {', '.join(listing.ignored)}"
    yield from (f"! {problem}" for problem in listing.problems)
