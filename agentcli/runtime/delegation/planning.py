"""From an order to a plan. Every check is made here, before anyone is asked or anything starts."""

import math
from collections.abc import Sequence
from itertools import cycle, islice
from typing import TypeVar

from msgspec.structs import replace

from agentcli.config.schema import Scheduler
from agentcli.errors import ToolError, UsageError
from agentcli.events import RunKind
from agentcli.profiles.profile import Profile
from agentcli.runtime import roster
from agentcli.runtime.changes.straying import check_verify
from agentcli.runtime.delegation.order import Order
from agentcli.runtime.record import Plan
from agentcli.runtime.run import Run
from agentcli.text import listing, one_line
from agentcli.workspace.git import is_repository

Limit = TypeVar("Limit", int, float)

TITLE_WIDTH = 60
MAX_ATTEMPTS = 16
MAX_TEAM = 1_000  # agents in one team, nested ones included


def plan(parent: Run, order: Order) -> Plan:
    if not order.goal.strip():
        raise ToolError("The goal is empty. Say what the subagent is to do.")
    for name in ("max_turns", "max_cost", "max_seconds"):
        if (value := getattr(order, name)) is not None and not (0 < value < math.inf):
            most = getattr(parent.tree.config.limits, name)
            raise ToolError(
                f"{name} is {value}, but must be above 0. Give a number up to {most:g}, "
                "or leave it out."
            )
    named = (parent.tree.catalog.profiles.get(name) for name in (order.agent, *order.chain))
    if any(profile and profile.isolated for profile in named):
        order = replace(order, isolated=True)
    if order.isolated and not is_repository(top := parent.tree.recorder.top):
        raise ToolError(
            f"A worktree needs git, and {top} is not in a git repository. "
            "Run `git init` there, or work in the shared folder."
        )
    if order.isolated or parent.home:
        check_verify(parent, order.verify)
    if order.chain:
        stages = (order.agent, *order.chain)
        planned = _team(parent, order, " → ".join(stages), stages, sequential=True)
    else:
        planned = _named(parent, order, order.agent)
    verify = order.verify.strip()
    return replace(planned, isolated=order.isolated, verify=verify, verify_approved=order.by_person)


def plan_race(parent: Run, order: Order, attempts: int, models: Sequence[str]) -> Plan:
    """Each attempt has an even share of the one cap, so that none can starve the others."""
    if not 2 <= attempts <= MAX_ATTEMPTS:
        raise ToolError(f"A race has from 2 to {MAX_ATTEMPTS} attempts.")
    if len(models) > attempts:
        raise ToolError(f"{attempts} attempts are too few for {len(models)} models.")
    whole = plan(parent, order)
    cap = whole.max_cost if order.max_cost else min(whole.max_cost * attempts, parent.plan.max_cost)
    share = replace(order, isolated=True, max_cost=cap / attempts)
    chosen = islice(cycle(models or [order.model]), attempts)
    members = tuple(plan(parent, replace(share, model=model)) for model in chosen)
    team = _as_team(members, "race", cap)
    return replace(team, race=True, isolated=False, verify="")


def choose_models(parent: Run, profile: Profile, order: Order) -> tuple[str, ...]:
    """The model asked for, if any, then those of the profile."""
    models = parent.tree.models
    listed = [models.resolve(name).name for name in profile.models or ("main",)]
    if order.model is None:
        return tuple(dict.fromkeys(listed))
    chosen = {"main": models.main, "small": models.small}.get(order.model, order.model)
    if profile.models_fixed:
        valid = listed
    elif order.by_person:
        valid = [chosen]
    else:  # a model may not send the project's code to a provider that the user never named
        valid = [*listed, models.main, models.small, *models.names()]
    if chosen not in valid and chosen.replace(":", "/", 1) not in valid:
        choices = ", ".join(dict.fromkeys(valid))
        raise ToolError(f"{profile.name} cannot use the model {order.model!r}. Choose: {choices}.")
    fallbacks = listed if profile.models_fixed else []
    return tuple(dict.fromkeys([models.resolve(chosen).name, *fallbacks]))


def _named(parent: Run, order: Order, name: str) -> Plan:
    choices = parent.tree.catalog.spawnable(parent.profile)
    try:
        found = parent.tree.catalog.find(name)
    except UsageError as error:
        known = name in parent.tree.catalog.profiles or name in parent.tree.catalog.teams
        fault = error if known else f"There is no profile or team named {name!r}."
        raise ToolError(f"{fault} Choose: {listing([*choices], 40)}.") from None
    if not order.by_person and found.name not in choices:
        raise ToolError(f"You may not spawn {found.name}. Choose: {listing([*choices], 40)}.")
    if isinstance(found, Profile):
        return _agent(parent, order, found)
    return _team(parent, order, found.name, found.members, sequential=found.mode == "sequential")


def _agent(parent: Run, order: Order, profile: Profile) -> Plan:
    config, limits = parent.tree.config, parent.tree.config.limits

    roster.check_names(profile.denied_tools, f"{profile.source}: deny_tools", parent.tree.added)

    def limit(asked: Limit | None, own: Limit | None, default: Limit) -> Limit:
        most = min(own or default, default)
        return most if asked is None else asked if order.by_person else min(asked, most)

    return Plan(
        kind=order.kind,
        agent=profile.name,
        goal=order.goal,
        title=one_line(order.description or order.goal, TITLE_WIDTH),
        context=order.context,
        models=choose_models(parent, profile, order),
        tools=_narrowed(parent, profile, order),
        read_only=profile.read_only or (parent.plan.read_only and not order.by_person),
        may_edit=parent.plan.may_edit,
        by_person=order.by_person,
        max_turns=limit(order.max_turns, profile.max_turns, limits.max_turns),
        max_cost=min(
            limit(order.max_cost, profile.max_cost, limits.max_cost), parent.plan.max_cost
        ),
        max_tokens=limits.max_tokens,
        max_seconds=limit(order.max_seconds, profile.max_seconds, limits.max_seconds),
        scheduler=_scheduler(config.scheduler, order),
    )


def _scheduler(sessions: Scheduler, order: Order) -> Scheduler:
    """A model may not keep alive a process that was told to exit, or to schedule nothing."""
    if order.scheduler is Scheduler.DEFAULT:
        return sessions
    if order.by_person:
        return order.scheduler
    return max(order.scheduler, sessions, key=list(Scheduler).index)


def _narrowed(parent: Run, profile: Profile, order: Order) -> tuple[str, ...] | None:
    inherited = parent.plan.tools
    if order.tools is None:
        return inherited
    own = roster.effective_tools(profile, parent.tree.config, parent.tree.gate)
    own += roster.added_tools(parent.tree, profile)
    valid = [name for name in own if inherited is None or name in inherited]
    if unknown := [name for name in order.tools if name not in valid]:
        raise ToolError(
            f"{profile.name} does not have {', '.join(unknown)}, and a spawn can only narrow its "
            f"tools. Choose from: {', '.join(valid)}."
        )
    return order.tools


def _team(parent: Run, order: Order, name: str, names: Sequence[str], *, sequential: bool) -> Plan:
    if order.kind is RunKind.SUBTASK:
        raise ToolError(f"A subtask needs one profile, and {name} is a team.")
    members: list[Plan] = []
    size = 0
    for member in names:
        members.append(_named(parent, order, member))
        if (size := size + len(members[-1].agents)) > MAX_TEAM:
            raise ToolError(f"The team {name} has more than {MAX_TEAM:,} agents. Split it.")
    total = sum(member.max_cost for member in members)
    cap = min(order.max_cost or total, total, parent.plan.max_cost)
    return replace(_as_team(members, name, cap), sequential=sequential)


def _as_team(members: Sequence[Plan], name: str, cap: float) -> Plan:
    return replace(
        members[0],
        kind=RunKind.TEAM,
        agent=name,
        models=(),
        members=tuple(members),
        sequential=False,
        max_cost=cap,
        max_tokens=sum(member.max_tokens for member in members),
        max_seconds=None,
    )
