"""The spawns of one reply pass the gate together, and share one question."""

from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

from agentcli.errors import AgentError
from agentcli.events import Answer, Question, QuestionKind, SpawnRow
from agentcli.policy.action import Decision
from agentcli.runtime import roster
from agentcli.runtime.delegation.launch import Spawn, check_count
from agentcli.runtime.delegation.planning import plan
from agentcli.runtime.delegation.verdicts import judge
from agentcli.runtime.permission import nobody_to_ask, refused
from agentcli.runtime.record import Plan
from agentcli.runtime.run import Run
from agentcli.text import count, money


async def approve(run: Run, spawns: Sequence[Spawn]) -> None:
    """Leaves each spawn either with the plan that may start, or with a refusal."""
    if any(spawn.plan.verify for spawn in spawns) and run.tree.gate.wants_sandbox(run.scope):
        await run.sandbox.problem()  # the gate has to know whether `verify` will run in one
    asking = _screen(run, spawns)
    if not asking:
        return
    rows = {key: _row(run, key, spawn.plan) for key, spawn in enumerate(asking)}
    agents = sum(len(spawn.plan.agents) for spawn in asking)
    rules = {rule: None for spawn in asking for rule in judge(run, spawn.plan).rules}
    question = Question(
        0,
        run.id,
        QuestionKind.SPAWN,
        f"wants to start {count(agents, 'subagent')}",
        rules=tuple(rules),
        rows=tuple(rows.values()),
    )
    answer = await run.tree.desk.ask(
        run, question, lambda: all(judge(run, s.plan).decision != Decision.ASK for s in asking)
    )
    kept = rows if answer.rows is None else {row.key: row for row in answer.rows}
    for key, spawn in enumerate(asking):
        try:
            if not answer.approved or key not in kept:
                raise refused(answer.text)
            _amend(run, spawn, rows[key], kept[key], answer)
            judge(run, spawn.plan).raise_if_denied()
        except AgentError as error:
            spawn.refusal = error


def _screen(run: Run, spawns: Sequence[Spawn]) -> list[Spawn]:
    """Refuse what needs no question, and return what does."""
    asking, agents = [], 0
    for spawn in spawns:
        try:
            verdict = judge(run, spawn.plan)
            verdict.raise_if_denied()
            check_count(run, agents + len(spawn.plan.agents))
            if verdict.decision is Decision.ASK:
                if not run.tree.interactive:
                    raise nobody_to_ask(verdict)
                asking.append(spawn)
            agents += len(spawn.plan.agents)
        except AgentError as error:
            spawn.refusal = error
    return asking


def _row(run: Run, key: int, planned: Plan) -> SpawnRow:
    agents = planned.agents
    tools = {name: None for agent in agents for name in roster.planned_tools(run, agent)}
    return SpawnRow(
        key,
        planned.agent,
        planned.goal,
        ", ".join({agent.models[0]: None for agent in agents}),
        roster.worth_naming(tools),
        planned.max_cost,
        tuple(f"{a.agent} on {a.models[0]}, up to {money(a.max_cost)}" for a in agents)
        if planned.members
        else (),
        planned.context,
        planned.verify,
        planned.isolated,
    )


def _amend(run: Run, spawn: Spawn, shown: SpawnRow, kept: SpawnRow, answer: Answer) -> None:
    changes: dict[str, Any] = {
        name: getattr(kept, name)
        for name in ("goal", "model", "max_cost")
        if getattr(kept, name) != getattr(shown, name)
    }
    if changes:
        # What the model asked for was narrowed already; only the person's own values may widen.
        first = spawn.plan.agents[0]
        narrowed = {
            name: getattr(spawn.plan if name == "max_cost" else first, name)
            for name in ("max_turns", "max_cost", "max_seconds")
            if getattr(spawn.order, name) is not None
        }
        edited = plan(run, replace(spawn.order, by_person=True, **(narrowed | changes)))
        inherited = {"read_only": True} if run.plan.read_only else {}
        spawn.plan = _throughout(edited, by_person=False, **inherited)
        told = "; ".join(f"{name} is now: {value}" for name, value in changes.items())
        spawn.remark = f"The user edited this spawn: {told}"
    spawn.plan = replace(spawn.plan, verify_approved=True)
    if answer.allow_edits:
        spawn.plan = _throughout(spawn.plan, may_edit=True)


def _throughout(planned: Plan, **changes: bool) -> Plan:
    members = tuple(_throughout(member, **changes) for member in planned.members)
    return replace(planned, members=members, **changes)
