"""Between turns: waiting for children, for the person, or for the next wake. It costs nothing."""

import time

from agentcli.events import Status
from agentcli.messages import Message, Role
from agentcli.runtime.context.compaction import compact_if_asked
from agentcli.runtime.context.summary import fold_old_wakes
from agentcli.runtime.jobs import linger
from agentcli.runtime.record import Wake
from agentcli.runtime.run import Run
from agentcli.runtime.schedule import called, due, expects_more
from agentcli.text import local_time

GATHER_SECONDS = 0.25  # results this close together wake their parent once
NAP_SECONDS = 60  # the monotonic clock stands still while a laptop sleeps; the wall clock decides


async def rest(run: Run) -> bool:
    """Wait for a reason to take another turn. False means that none can come."""
    while True:
        await _wait(run)
        await run.pace.go()
        await compact_if_asked(run)
        record = run.record
        if record.wake:
            run.pace.renew()
            if due(run):
                _begin_wake(run, record.wake)
                return True
        if run.inbox or not expects_more(run):
            await linger(run)
            return bool(run.inbox)


async def _wait(run: Run) -> None:
    record = run.record
    if not called(run):
        status = Status.SLEEPING if record.wake else Status.WAITING
        reason = "your turn" if record.conversing else "waiting for subagents"
        record.resting = True
        async with run.pace.waiting("" if record.wake else reason, status):
            run.save()
            run.signal_rest()
            while not called(run):
                await run.changed.until(lambda: called(run), _nap(run))
            await gather(run)
            record.resting = False
            run.save()
    record.resting = False


async def gather(run: Run) -> None:
    """Give the other children a moment, when a result is all that the run is woken for."""

    def enough() -> bool:
        return run.inbox.has_message or all(child.dormant for child in run.live_children)

    if not enough():
        await run.changed.until(enough, GATHER_SECONDS)


def _nap(run: Run) -> float | None:
    if run.record.wake is None:
        return None
    left = run.record.wake.at - time.time()
    return min(left, NAP_SECONDS) if left > 0 or not run.deferred else NAP_SECONDS


def _begin_wake(run: Run, wake: Wake) -> None:
    record, now = run.record, time.time()
    run.tree.desk.all_clear(run, since=record.woke_at)
    record.wake, record.wakes, record.woke_at, run.deferred = None, record.wakes + 1, now, False
    returned = run.spawned  # or a monitor that spawns at every wake would run out of them
    for above in run.lineage:
        above.spawned = max(above.spawned - returned, 0)
    if run.parent or not run.tree.interactive:  # a chat is compacted only when it is full
        fold_old_wakes(run)
    prompt = wake.prompt or "Do your scheduled work again."
    run.history.add(Message(Role.WAKE, f"[Wake {record.wakes}, {local_time(now)}] {prompt}"))
    run.save()
