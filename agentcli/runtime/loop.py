"""The one agent loop: drain the inbox, call the model, run the tool calls, repeat."""

from agentcli.events import RunKind
from agentcli.runtime.call import Call
from agentcli.runtime.context.room import Room
from agentcli.runtime.dispatch import run_calls
from agentcli.runtime.run import Run
from agentcli.runtime.schedule import expects_more
from agentcli.runtime.stall import StallWatch
from agentcli.runtime.step import next_reply


async def turn(run: Run) -> None:
    """Step until the model answers or a call ends the turn."""
    run.record.answered = False
    run.save()
    watch, room = StallWatch(run), Room(run)
    roomy = False  # after a reply was cut off, ask for more
    unfinished = ""  # the start of an answer that was cut off
    await run.tree.servers.ready(run)
    while True:
        reply = await next_reply(run, room, roomy=roomy)
        message, roomy = reply.message, reply.cut_off
        if message.text.strip():
            run.record.result = unfinished + message.text
        elif not message.calls:
            if expects_more(run) and not reply.cut_off and not run.record.conversing:
                _end_turn(run, last=False)  # it was told to end its turn and wait
                return
            watch.saw_nothing()
            continue
        run.history.add(message)
        if not message.calls and not reply.cut_off:
            _end_turn(run, last=not expects_more(run))
        await run.tree.journal.commit()  # before anything is done on its word
        unfinished = ""
        if message.calls:
            calls = await run_calls(run, message.calls, cut_off=reply.cut_off)
            if _ends_turn(run, calls):
                return
            watch.saw(calls)
        elif reply.cut_off:
            unfinished = run.record.result
            run.history.note("The output limit cut your reply off. Go on from where it stops.")
        else:
            return


async def make_held_calls(run: Run) -> bool:
    """Bring back the question that was open when agentcli ended. True if the turn goes on."""
    calls = run.history.open_calls() if run.record.held else []
    if not calls:
        run.record.held = ()
        run.history.close_calls()
        return False
    await run.pace.go()
    await run.tree.servers.ready(run)
    run.held.drop()
    await run.tree.journal.commit()
    return not _ends_turn(run, await run_calls(run, calls, cut_off=False))


def _ends_turn(run: Run, calls: list[Call]) -> bool:
    if ends := any(call.ends_turn for call in calls):
        _end_turn(run, last=not run.record.wake)
    return ends


def _end_turn(run: Run, *, last: bool) -> None:
    """Stored with the message that ends it, so that a finished run is never told to go on."""
    record = run.record
    if record.report not in record.result:
        record.result = f"{record.report}\n\n{record.result}"
    if last and run.plan.kind is RunKind.SUBAGENT:
        record.report = record.result
    record.answered = True
    run.save()
