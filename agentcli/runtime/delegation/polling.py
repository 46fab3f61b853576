"""A model that looks at its subagents again, with no news between, is held until there is some."""

import re
from collections.abc import Sequence

from agentcli.runtime.call import Call
from agentcli.runtime.reporting import reports
from agentcli.runtime.run import Run

# How many times each may be repeated before it is polling.
READS = {"read_file": 2, "agentic_read_file": 2}
LOOKS = {"check_agent": 1, "get_sub_agent_result": 2, "list_agents": 2} | READS
OUTPUT_SECONDS = 1  # how often a held read looks for more output

_SUBJECT = re.compile(r'"(?:id"\s*:\s*"|/tasks/)(a\d+)')


async def hold_if_polling(run: Run, calls: Sequence[Call]) -> None:
    looks = [_look(run, call) for call in calls]
    if not all(looks):
        run.polled.clear()
        return
    repeated = all(run.polled[look] >= LOOKS[look[0]] for look in looks if look)
    run.polled.update(looks)

    def news() -> bool:
        quiet = all(child.dormant for child in run.live_children)
        return quiet or bool(run.inbox) or looks != [_look(run, call) for call in calls]

    if repeated and not news():
        reading = any(call.request.name in READS for call in calls)
        for call in calls:
            call.waited = True
        async with run.pace.waiting("waiting for subagents"):
            while not news():
                await run.changed.until(news, OUTPUT_SECONDS if reading else None)


def _look(run: Run, call: Call) -> tuple[str, str, int] | None:
    """What the call looks at, and how far that has got. None if it is no look at a live run."""
    name = call.request.name
    named = _SUBJECT.search(call.request.arguments) if name in LOOKS else None
    other = run.tree.runs.get(named[1]) if named else None
    if name not in LOOKS or (other and not other.task) or (name in READS and not other):
        return None
    written = len(reports.output(other)) if other and name in READS else 0
    return name, other.id if other else "", written
