"""Whether, and when, a resting run has more to do."""

import time

from agentcli.config.schema import Scheduler
from agentcli.runtime.record import Wake
from agentcli.runtime.run import Run


def schedule(run: Run, wake: Wake) -> None:
    run.record.wake = wake
    run.deferred = run.plan.scheduler is Scheduler.EXIT_ON_DEFER and not run.tree.interactive


def left_for_later(run: Run, wakes: bool = True) -> bool:
    """Whether the run has nothing more to do in this process, counting its `wakes` or not."""
    if run.task is None:
        return True
    is_team = bool(run.plan.members)  # its letters wait until all of its members have ended
    if not run.record.resting or (not run.live_children if is_team else called(run)):
        return False
    if wakes and run.record.wake and run.plan.scheduler is not Scheduler.EXIT_ON_DEFER:
        return False
    return all(left_for_later(child, wakes) for child in run.live_children)


def called(run: Run) -> bool:
    return bool(run.inbox) or run.focus is not None or due(run) or not expects_more(run)


def expects_more(run: Run) -> bool:
    return bool(run.record.wake or run.live_children or run.record.conversing)


def due(run: Run) -> bool:
    if run.record.wake is None or run.record.wake.at > time.time():
        return False
    # Where another sleeper keeps this process alive, no later one would come.
    return not run.deferred or any(
        other.record.wake and other.plan.scheduler is not Scheduler.EXIT_ON_DEFER
        for other in run.tree.runs.values()
    )
