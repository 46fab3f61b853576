"""One model call of a run: bringing its history up to date, making room, and asking."""

from msgspec.structs import replace

from agentcli.errors import ContextOverflowError
from agentcli.events import RunKind
from agentcli.models.model import Reply, Request
from agentcli.runtime.context.attachments import attach_mentions
from agentcli.runtime.context.room import Overflow, Room
from agentcli.runtime.context.skills import follow_commands
from agentcli.runtime.context.subfolders import mention_subfolders
from agentcli.runtime.money.limits import take_turn
from agentcli.runtime.money.meter import Meter
from agentcli.runtime.prompt import briefing, mention_mode
from agentcli.runtime.run import Run


async def next_reply(run: Run, room: Room, *, roomy: bool) -> Reply:
    """`roomy` asks for a higher output limit."""
    await take_turn(run)
    await _catch_up(run)
    await room.make()
    return await _ask(run, roomy=roomy)


async def _catch_up(run: Run) -> None:
    """All that a model is told between calls enters its history here."""
    letters = run.inbox.drain()  # first, so that the person sees them while a model loads
    await run.measure()
    await attach_mentions(run, letters)
    await follow_commands(run, letters, may_run="bash" in briefing(run).tools)
    mention_subfolders(run)
    mention_mode(run)


async def _ask(run: Run, *, roomy: bool) -> Reply:
    brief = briefing(run)
    must_answer = run.plan.kind is RunKind.WRAPPER and run.pace.turns >= run.plan.max_turns
    if must_answer and brief.specs:
        run.history.note("This is your last turn. Answer now, from what you have seen.")
    overflow = Overflow(run)
    while True:
        run.doing("thinking")
        context, encoded = run.history.context, run.history.encoded
        request = Request(run.models, brief.system, context, brief.specs, must_answer, encoded)
        meter = Meter(run, brief.checksum, roomy=roomy, most=overflow.output)
        try:
            reply = await run.tree.models.complete(request, meter)
            break
        except ContextOverflowError as refusal:
            await overflow.recover(refusal)
    if overflow.output:
        run.tree.outputs[reply.model.name] = overflow.output
    run.streamed.clear()
    return replace(reply, message=replace(reply.message, calls=())) if must_answer else reply
