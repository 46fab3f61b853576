"""The gate's verdict on several actions that are approved as one."""

from collections.abc import Iterable

from msgspec.structs import replace

from agentcli.policy.action import Access, Action, Decision, Verdict
from agentcli.runtime.record import Plan
from agentcli.runtime.run import Run

SEVERITY = (Decision.ALLOW, Decision.ASK, Decision.DENY)


def judge(parent: Run, plan: Plan) -> Verdict:
    """Every vocabulary is judged as spawn_agent."""
    spawns = (
        Action("spawn_agent", Access.SPAWN, a.agent, read_only=a.read_only) for a in plan.agents
    )
    return strictest(parent, spawns)


def strictest(run: Run, actions: Iterable[Action]) -> Verdict:
    verdicts = [run.tree.gate.judge(action, run.scope) for action in actions]
    rules = {rule: None for verdict in verdicts for rule in verdict.rules}
    worst = max(verdicts, key=lambda verdict: SEVERITY.index(verdict.decision))
    return replace(worst, rules=tuple(rules))
