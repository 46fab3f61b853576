"""The gate's verdict on several actions that are approved as one."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from msgspec.structs import replace

from agentcli.policy.action import Access, Action, Decision, Verdict

if TYPE_CHECKING:
    from agentcli.runtime.record import Plan
    from agentcli.runtime.run import Run

SEVERITY = (Decision.ALLOW, Decision.ASK, Decision.DENY)


def judge(parent: Run, plan: Plan) -> Verdict:
    """Every vocabulary is judged as spawn_agent."""
    spawns = (
        Action("spawn_agent", Access.SPAWN, a.agent, read_only=a.read_only) for a in plan.agents
    )
    sandbox = parent.sandbox.temporary  # should it turn out not to work, the run asks by itself
    commands = {each.verify for each in (plan, *plan.members) if each.verify}
    checks = (Action("bash", Access.COMMAND, command, sandbox=sandbox) for command in commands)
    return strictest(parent, [*spawns, *checks])


def strictest(run: Run, actions: Iterable[Action]) -> Verdict:
    verdicts = [run.tree.gate.judge(action, run.scope) for action in actions]
    rules = {rule: None for verdict in verdicts for rule in verdict.rules}
    worst = max(verdicts, key=lambda verdict: SEVERITY.index(verdict.decision))
    return replace(worst, rules=tuple(rules))
