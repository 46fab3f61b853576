"""A team's task: it launches its members side by side or in sequence, and makes no model call."""

from msgspec.structs import replace

from agentcli.events import Status
from agentcli.runtime.delegation.launch import launch
from agentcli.runtime.inbox import render
from agentcli.runtime.record import Ending
from agentcli.runtime.reporting import reports
from agentcli.runtime.run import Run

HANDOVER_BYTES = 32_000


async def run_team(team: Run) -> None:
    """Members that exist already are left as they are, so a team that was stopped can go on."""
    await team.pace.go()
    for index, member in enumerate(team.plan.members):
        if index == len(team.children):
            if team.plan.sequential and index:
                member = replace(member, context=_handover(team, member.context))
            launch(team, replace(member, by_person=False), team.record.background)
        if team.plan.sequential:
            await _members_ended(team)
            if (stage := team.children[index]).status is not Status.COMPLETED:
                why = f"Stage {index + 1}, {stage.id}, did not complete. {stage.record.activity}"
                raise Ending(stage.status, why)
    await _members_ended(team)
    short = [member for member in team.children if member.status is not Status.COMPLETED]
    if short and not (team.plan.race and len(short) < len(team.children)):
        names = ", ".join(f"{member.id} ({member.status})" for member in short)
        raise Ending(Status.FAILED, f"Of its {len(team.children)} members, {names} fell short.")


async def _members_ended(team: Run) -> None:
    team.record.resting = True
    team.save()
    team.signal_rest()
    await team.changed.until(lambda: not team.live_children)
    team.record.resting = False
    team.inbox.take()  # the team's own result carries theirs


def _handover(team: Run, context: str) -> str:
    earlier = [reports.result_letter(stage, stage.record.result) for stage in team.children]
    heading = (
        "You are one stage of a chain. Do your role's part of the goal. The stages before you:"
    )
    return "\n\n".join(filter(None, [context, heading, render(earlier, HANDOVER_BYTES)]))
