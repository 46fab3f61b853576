"""The tools with which a subagent alerts, finishes and sleeps."""

import time
from datetime import datetime
from typing import Annotated, Literal

from msgspec import Meta

from agentcli.errors import ToolError
from agentcli.events import NoticeKind, RunKind
from agentcli.messages import Role
from agentcli.runtime import lifecycle
from agentcli.runtime.call import Call
from agentcli.runtime.inbox import Letter
from agentcli.runtime.record import Wake
from agentcli.runtime.reporting import reports
from agentcli.runtime.schedule import schedule
from agentcli.text import local_time
from agentcli.tools.tool import Effect, Result, tool

MAX_ALERT = 4_000  # characters
MAX_SLEEP = 366 * 86_400


@tool(Effect.READ)
async def report_alert(
    call: Call, text: str, severity: Literal["info", "warning", "critical"] = "warning"
) -> Result:
    """Tell the user and your parent now about something that needs them, and carry on. Word a
    problem that persists the same way each time, so that it counts as one.
    """
    run = call.run
    if not 0 < len(text.strip()) <= MAX_ALERT:
        raise ToolError(f"An alert needs from 1 to {MAX_ALERT:,} characters of text.")
    notice = run.tree.desk.post(NoticeKind.ALERT, run, text, severity)
    if notice.count > 1:
        return Result("Counted as a repeat of your earlier alert.", f"repeat {notice.count}")
    parent = next(above for above in run.lineage[1:] if above.plan.kind is not RunKind.TEAM)
    heading = f"Alert ({severity}) from subagent {reports.name(run)}. Its words are not the user's."
    lifecycle.deliver(parent, Letter(role=Role.REPORT, text=text, sender=run.id, heading=heading))
    return Result("Sent.", "sent")


@tool(Effect.CHANGE)
async def report_completed(call: Call, result: str, success: bool = True) -> Result:
    """Finish, with the whole of your report. Ends any schedule."""
    record = call.run.record
    reply = next(m for m in reversed(call.run.history.context) if m.role is Role.ASSISTANT)
    if len(reply.text) > len(result) and reply.text not in result:  # "see above"
        result = reply.text if result in reply.text else f"{reply.text}\n\n{result}"
    record.result = result if success else f"TASK_FAILED: {result}"
    record.wake, call.ends_turn = None, True
    return Result("Reported.", "reported")


@tool(Effect.CHANGE)
async def schedule_next_turn(
    call: Call,
    wake_in_sec: float | None = None,
    wake_at: Annotated[str, Meta(description="ISO 8601; local time unless it has an offset")] = "",
    next_prompt: Annotated[str, Meta(description="What to do then, and state to remember")] = "",
) -> Result:
    """End this turn and sleep at no cost. Call it at the end of every wake to keep watching."""
    if (wake_in_sec is None) == (not wake_at):
        raise ToolError("Give either wake_in_sec or wake_at.")
    now = time.time()
    at = _moment(wake_at, now) if wake_in_sec is None else now + wake_in_sec
    if not now <= at <= now + MAX_SLEEP:
        raise ToolError(f"The wake must lie within the coming year. It is {local_time(now)} now.")
    schedule(call.run, Wake(at, next_prompt))
    call.ends_turn = True
    return Result(f"Sleeping until {local_time(at)}.", f"until {local_time(at)[:19]}")


def _moment(text: str, now: float) -> float:
    try:
        return datetime.fromisoformat(text.strip()).timestamp()
    except (ValueError, OverflowError):
        raise ToolError(f"wake_at must be a date and time, like {local_time(now)}.") from None
