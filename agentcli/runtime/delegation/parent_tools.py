"""The tools with which a run starts, watches, steers and stops its subagents."""

from typing import Annotated, Literal

from msgspec import Meta

from agentcli.config.schema import Scheduler
from agentcli.errors import ToolError
from agentcli.events import RunKind, Status
from agentcli.messages import Role
from agentcli.runtime import lifecycle
from agentcli.runtime.call import Call
from agentcli.runtime.changes import isolation
from agentcli.runtime.delegation.order import Order
from agentcli.runtime.delegation.verdicts import judge
from agentcli.runtime.inbox import Letter, render, results_in
from agentcli.runtime.reporting import reports
from agentcli.runtime.run import Run
from agentcli.runtime.schedule import left_for_later
from agentcli.text import count, local_time, one_line
from agentcli.tools.tool import Effect, Result, tool


@tool(Effect.SPAWN)
async def spawn_agent(
    call: Call,
    goal: Annotated[str, Meta(description="All it will know: the task, and what to report")],
    agent: Annotated[str, Meta(description="Profile or team; default general")] = "general",
    description: Annotated[str, Meta(description="3-5 words")] = "",
    context: str = "",
    fork_context: Annotated[bool, Meta(description="Give it your history")] = False,
    wait: bool = False,
    chain: Annotated[tuple[str, ...], Meta(description="Profiles to run after it, in turn")] = (),
    model: str | None = None,
    tools: Annotated[tuple[str, ...] | None, Meta(description="Only these")] = None,
    isolation: Literal["shared", "worktree"] = "shared",
    verify: Annotated[str, Meta(description="A command that must pass")] = "",
    max_turns: int | None = None,
    max_cost: Annotated[float | None, Meta(description="USD")] = None,
    max_seconds: float | None = None,
    scheduler: Scheduler = Scheduler.DEFAULT,
) -> Order:
    """Start a subagent with a clean context. Its result comes to you by itself, or with wait, from
    this call. Spawns in one reply run side by side.
    """
    return Order(
        goal=goal,
        agent=agent or "general",
        description=description,
        context=context,
        fork_context=fork_context,
        wait=wait,
        chain=chain,
        model=model or None,
        tools=tools,
        isolated=isolation == "worktree",
        verify=verify,
        max_turns=max_turns,
        max_cost=max_cost,
        max_seconds=max_seconds,
        scheduler=scheduler,
    )


@tool(Effect.SPAWN)
async def start_subtask(call: Call, goal: str, agent: str = "general") -> Order:
    """Open a separate thread that the user converses in. You get its summary when they finish."""
    return Order(goal=goal, agent=agent, kind=RunKind.SUBTASK)


@tool(Effect.READ)
async def list_agents(call: Call) -> Result:
    """Your tree of subagents, with status and cost."""
    below = list(call.run.descendants())
    lines = [
        "  " * (len(run.lineage) - len(call.run.lineage) - 1)
        + f"{reports.name(run)} {_state(run)}; {reports.figures(run)}"
        for run in below
    ]
    text = "\n".join(lines) or "You have no subagents."
    if len(text) > call.max_bytes:
        text = "[The earliest are left out.]\n" + text[-call.max_bytes :].partition("\n")[2]
    return Result(text, count(len(below), "subagent"))


@tool(Effect.READ)
async def check_agent(call: Call, id: str = "", wait_seconds: float = 0) -> Result:
    """A subagent's status or full result (default: the latest). No need to poll."""
    child = child_of(call.run, id)
    if wait_seconds > 0:
        await wait_for(call, child, wait_seconds, any_news=True)
    return standing(call, child)


@tool(Effect.CHANGE)
async def interrupt_sub_agent(
    call: Call, id: str = "", message: str = "", cancel: bool = False
) -> Result:
    """Send a subagent (default: the latest) a correction or follow-up, even a finished one; or
    cancel it.
    """
    child = child_of(call.run, id)
    if cancel:
        return await _stop(call, child)
    if not message.strip():
        raise ToolError("Give a message to send, or cancel: true.")
    if not child.task:
        judge(call.run, child.plan).raise_if_denied()
    for above in child.lineage[1 : child.lineage.index(call.run)]:
        if not (above.task or above.plan.members or above.status is Status.COMPLETED):
            raise ToolError(
                f"{child.id} reports to {above.id}, which has ended. Message {above.id}."
            )
    how = "reads it at its next step" if child.task else "carries on from where it ended"
    child.record.turn = call.run.record.turn
    lifecycle.send(child, Letter(role=Role.USER, text=message))
    return Result(f"Sent. {child.id} {how}, and its result will come by itself.", "sent")


@tool(Effect.READ)
async def stop_agent(call: Call, id: str = "") -> Result:
    """Stop a subagent and its descendants. Returns its partial result."""
    return await _stop(call, child_of(call.run, id))


@tool(Effect.CHANGE)
async def apply_agent_changes(call: Call, id: str = "", discard: bool = False) -> Result:
    """Merge a finished subagent's worktree into your folder. A conflict changes nothing."""
    child = child_of(call.run, id)
    if (receiver := isolation.receiver(child)).home is not call.run.home:
        raise ToolError(
            f"{child.id} worked in the worktree of {receiver.id}. Apply that one first."
        )
    if discard:
        return Result(await isolation.discard(child), "discarded")
    said, patch = await isolation.apply(child, call)
    return Result(said, "applied", patch)


def child_of(run: Run, run_id: str) -> Run:
    if not run_id.strip():
        spawned = [child for child in run.children if child.plan.kind is not RunKind.WRAPPER]
        if spawned:
            return spawned[-1]
        raise ToolError("You have no subagents.")
    found = run.tree.runs.get(run_id.strip().lower())
    if found and run in found.lineage[1:] and found.plan.kind is not RunKind.WRAPPER:
        return found
    own = (below for below in run.descendants() if below.plan.kind is not RunKind.WRAPPER)
    ids = ", ".join(below.id for below in own) or "none yet"
    raise ToolError(f"You have no subagent {run_id!r}. Yours are: {ids}.")


async def wait_for(
    call: Call, child: Run, seconds: float | None = None, *, any_news: bool = False
) -> None:
    """Until the child ends. One that sleeps may never end, so then any letter ends the wait."""
    run = call.run

    def over() -> bool:
        if child.task is None:
            return True
        asleep = child.dormant
        deferred = asleep and not run.tree.interactive and left_for_later(child)
        return deferred or (bool(run.inbox) and (asleep or any_news))

    if not over():
        call.waited = True
        whom = child.id if call.siblings == 1 else "subagents"
        async with run.pace.waiting(f"waiting for {whom}"):
            if not any_news:  # so that a letter does not make each of a thousand calls look
                await child.changed.until(lambda: child.task is None or child.dormant)
            await run.changed.until(over, seconds)


def standing(call: Call, child: Run) -> Result:
    """A finished child's result, which this delivers, or what a live one is doing."""
    run = call.run
    if child.task:
        text = f"{reports.name(child)} status: {_state(child)}; {reports.figures(child)}."
        return Result(f"{text} Its result will come by itself.", f"{child.id} {child.status}")
    allowance = run.tree.budget.allowance(run) // call.siblings
    if letters := run.inbox.take(child.id):
        return Result(render(letters, allowance), reports=results_in(letters))
    again = reports.result_letter(child, child.record.result)
    return Result(render([again], allowance), f"{child.id} {child.status}")


async def _stop(call: Call, child: Run) -> Result:
    lifecycle.stop_branch(child, f"{call.run.id} stopped it.")
    await lifecycle.ended([child, *child.descendants()])
    return standing(call, child)


def _state(run: Run) -> str:
    if run.status is Status.SLEEPING and run.record.wake:
        return f"sleeping until {local_time(run.record.wake.at)}"
    activity = one_line(run.record.activity, 100)
    return f"{run.status} ({activity})" if activity else run.status
