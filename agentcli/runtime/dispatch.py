"""Running the tool calls of one reply. Each gets exactly one result, whatever happens."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import groupby, zip_longest

from msgspec.structs import replace

from agentcli.errors import AgentError, ToolError
from agentcli.events import ToolStarted
from agentcli.messages import Message, Role, ToolCall
from agentcli.runtime import hooks, roster
from agentcli.runtime.call import Call
from agentcli.runtime.delegation.approval import approve
from agentcli.runtime.delegation.launch import Spawn, delegate
from agentcli.runtime.delegation.planning import plan
from agentcli.runtime.delegation.polling import hold_if_polling
from agentcli.runtime.prompt import briefing
from agentcli.runtime.run import Run
from agentcli.tools.titles import title
from agentcli.tools.tool import Effect, Result

log = logging.getLogger(__name__)

CUT_OFF = (
    "The output limit cut this call off, so it was not run. "
    "Send it again, in smaller pieces if it is large."
)


@dataclass(frozen=True, slots=True)
class _Job:
    call: Call
    action: Callable[[], Awaitable[str | Result]]
    effect: Effect = Effect.READ
    valid: bool = True  # it names a tool of the run, with fitting arguments


async def run_calls(run: Run, requests: Sequence[ToolCall], *, cut_off: bool) -> list[Call]:
    calls = [Call(run, request, len(requests)) for request in requests]
    await hold_if_polling(run, calls)
    run.held.later = {request.id for request in (requests[:-1] if cut_off else requests)}
    spawns: list[Spawn] = []
    jobs = [await _prepare(call, spawns, cut_off=cut_off and call is calls[-1]) for call in calls]
    if spawns:
        await approve(run, spawns)
    for in_order, grouped in groupby(jobs, lambda job: job.effect is Effect.CHANGE):
        group = list(grouped)
        if in_order or len(group) == 1:
            # A formatter between two edits would change the text that the second one looks for.
            unhooked: list[tuple[Call, Result]] = []
            for job, following in zip_longest(group, group[1:]):
                run.held.later.discard(job.call.request.id)
                await _execute(job, unhooked, hold=_edits(job) and _edits(following))
        else:
            run.held.later -= {job.call.request.id for job in group}
            async with asyncio.TaskGroup() as together:
                for job in group:
                    together.create_task(_execute(job, []))
    return calls


async def _prepare(call: Call, spawns: list[Spawn], *, cut_off: bool) -> _Job:
    try:
        if cut_off:
            raise ToolError(CUT_OFF)
        call.tools = tools = briefing(call.run).tools
        if (tool := tools.get(call.request.name)) is None:
            raise ToolError(roster.why_missing(call.run, call.request.name, list(tools)))
        if call.run.skill_rules and call.run.tree.gate.bound_by(call.run.scope).hides(tool.name):
            raise ToolError(f"The skill in use rules {tool.name} out. Go on without it.")
        action = partial(tool.function, call, **tool.parse(call.request.arguments))
        if tool.effect is not Effect.SPAWN:
            return _Job(call, action, tool.effect)
        order = await action()
        spawns.append(Spawn(order, plan(call.run, order)))
        return _Job(call, partial(delegate, call, spawns[-1]), Effect.SPAWN)
    except AgentError as error:
        return _Job(call, partial(_fail, error), valid=False)


async def _fail(error: AgentError) -> Result:
    raise error


def _edits(job: _Job | None) -> bool:
    return job is not None and job.call.request.name in hooks.EDITS


async def _execute(job: _Job, unhooked: list[tuple[Call, Result]], *, hold: bool = False) -> None:
    """`unhooked` are the calls whose after_tool hooks are still due. With `hold` they stay so."""
    call, run = job.call, job.call.run
    changes, remarks = job.effect is Effect.CHANGE, []
    label = title(call.request)
    run.emit(ToolStarted(run.id, call.request.id, label))
    try:
        if job.valid:
            remarks.append(await hooks.before_tool(call, changes=changes))
        run.doing(label)
        outcome = await job.action()
        result = Result(outcome) if isinstance(outcome, str) else outcome
        if not result.reports:  # see _record
            unhooked.append((call, result))
    except (AgentError, OSError) as error:
        result = Result(f"Error: {error}", failed=True)
    except Exception as error:
        log.exception("Tool %s failed", call.request.name)
        result = Result(f"Error: the tool broke ({type(error).__name__}: {error}).", failed=True)
    finally:
        call.finish()
    try:
        if unhooked and not hold:
            remarks.append(await hooks.after_tools(unhooked, changes=changes))
            unhooked.clear()
    finally:  # the call has happened, even if the run is stopped during a hook
        _record(job, replace(result, text="\n\n".join(filter(None, [result.text, *remarks]))))


def _record(job: _Job, result: Result) -> None:
    """A result taken from the inbox is committed with this message, so nothing is awaited first."""
    call, run = job.call, job.call.run
    call.output = run.tree.clean(result.text) or "(no output)"
    call.trail.tool_calls += call.request.name not in roster.BOOKKEEPING
    run.history.add(
        Message(
            Role.TOOL,
            call.output,
            images=result.images,
            call_id=call.request.id,
            failed=result.failed,
            summary=run.tree.clean(result.summary),
            diff=run.tree.clean(result.diff),
            reports=result.reports,
        )
    )
    if job.effect is Effect.CHANGE:
        run.save()
