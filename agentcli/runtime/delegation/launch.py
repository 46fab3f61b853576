"""The one way that a run comes to be, and how a tool call waits for one."""

import asyncio
import time
from dataclasses import dataclass

from msgspec.structs import replace

from agentcli.errors import AgentError, ToolError
from agentcli.events import Event, MessageAdded, RunKind, TextStreamed, ToolStarted
from agentcli.messages import Role
from agentcli.runtime import lifecycle
from agentcli.runtime.call import Call
from agentcli.runtime.delegation.order import Order
from agentcli.runtime.delegation.parent_tools import standing, wait_for
from agentcli.runtime.history import as_text
from agentcli.runtime.inbox import Letter
from agentcli.runtime.record import Plan, Record
from agentcli.runtime.reporting import reports
from agentcli.runtime.run import Run
from agentcli.text import money
from agentcli.tools.tool import Result

FORK_BYTES_PER_TOKEN = 2  # of the child's window: about half of it


@dataclass(slots=True)
class Spawn:
    """An order on its way through approval."""

    order: Order
    plan: Plan
    refusal: AgentError | None = None
    remark: str = ""


def launch(parent: Run, plan: Plan, background: str = "") -> Run:
    """`background` is the parent's history, for a run that forks it."""
    tree = parent.tree
    if parent.plan.kind is not RunKind.TEAM and plan.kind is not RunKind.WRAPPER:
        if not plan.by_person:
            check_count(parent, len(plan.agents))
        for above in parent.lineage:
            above.spawned += len(plan.agents)
    record = Record(number=len(tree.runs), parent=parent.id, plan=plan, started_at=time.time())
    record.turn = -1 if plan.by_person else parent.record.turn
    record.conversing = plan.kind is RunKind.SUBTASK
    run = Run(tree, record)
    if plan.kind is RunKind.TEAM:
        record.background = background
    else:
        if background:
            run.inbox.post(Letter(role=Role.NOTE, text=background))
        context = f"\n\n## Context\n{plan.context}" if plan.context else ""
        text, typed = plan.goal + context, plan.goal if plan.by_person and context else None
        run.inbox.post(Letter(role=Role.USER, text=text, typed=typed, by_person=plan.by_person))
    if parent.plan.kind is RunKind.TEAM:
        run.relay = parent.relay
    lifecycle.start(run)
    return run


def check_count(parent: Run, agents: int) -> None:
    most = parent.tree.config.limits.max_agents
    if parent.tree.root.spawned + agents > most:
        raise ToolError(
            f"Refused: at most {most} subagents may be spawned for one prompt "
            "(limits.max_agents). Do this work yourself."
        )


async def delegate(call: Call, spawn: Spawn) -> Result:
    if spawn.refusal:
        raise spawn.refusal
    order = spawn.order
    child = launch(call.run, spawn.plan, _fork(call.run, spawn.plan) if order.fork_context else "")
    child.record.origin = call.run.history.length, call.request.id
    child.save()
    if order.wait:
        child.relay = lambda event: _show_progress(call, order, event)
        try:
            await wait_for(call, child)
        except asyncio.CancelledError:
            if not call.run.parent:  # a subagent stops all of its descendants as it ends
                lifecycle.stop_branch(child, "The user interrupted the turn that waited for it.")
            raise
        finally:
            for run in (child, *child.descendants()):
                run.relay = None
        result = standing(call, child)
    else:
        result = Result(_started(child), f"{child.id} started · up to {money(child.plan.max_cost)}")
    return replace(result, text=f"{spawn.remark}\n{result.text}".lstrip())


def _started(child: Run) -> str:
    if child.plan.kind is RunKind.SUBTASK:
        return (
            f"Subtask {reports.name(child)} is open, and the user converses with it there. "
            "Its summary comes to you when they finish it. End your turn."
        )
    return (
        f"Started {reports.name(child)}, capped at {money(child.plan.max_cost)}. Its result will "
        f"come to you by itself, and streams to /tasks/{child.id}/output.md meanwhile. "
        "Do not poll: do other work, or end your turn to wait."
    )


def _show_progress(call: Call, order: Order, event: Event) -> None:
    match order.progress, event:
        case _, ToolStarted(run=run, title=title):
            call.progress(f"{run}: {title}\n")
        case "text", TextStreamed(text=text, reasoning=False):
            call.progress(text)
        case "text" | "messages", MessageAdded(message=said) if said.role is Role.ASSISTANT:
            if said.text:
                call.progress("\n" if order.progress == "text" else f"{said.text}\n")


def _fork(parent: Run, plan: Plan) -> str:
    """The parent's history up to the reply that spawns, less its middle if it would not fit."""
    context = parent.history.context
    end = max(index for index, message in enumerate(context) if message.role is Role.ASSISTANT)
    text = "\n\n".join(as_text(context[:end]))
    models = (parent.tree.models.resolve(agent.models[0]) for agent in plan.agents)
    room = min(map(parent.tree.window, models)) * FORK_BYTES_PER_TOKEN
    if len(text) > room:
        text = f"{text[: room // 4]}\n[… left out for room …]\n{text[-room * 3 // 4 :]}"
    return (
        "[agentcli] Your parent's conversation so far, for background. Your own goal follows it."
        f"\n<conversation>\n{text}\n</conversation>"
    )
