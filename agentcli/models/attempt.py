"""One try at one model: reserve, stream, settle."""

import asyncio
import secrets
from collections.abc import Sequence

from msgspec.structs import replace

from agentcli.messages import Message
from agentcli.models import textcalls
from agentcli.models.assembly import Assembly
from agentcli.models.model import Caller, Model, Reply, Request
from agentcli.models.quirks import Quirk
from agentcli.models.route import BROKEN, SILENT, UNUSABLE, Json, Route, RouteError
from agentcli.models.wire import Wire, well_formed
from agentcli.text import duration


async def attempt(
    request: Request,
    caller: Caller,
    *,
    model: Model,
    route: Route,
    key: str | None,
    quirks: Quirk,
    silence: float,
) -> Reply:
    wire = Wire(request, model, quirks)
    curtain = textcalls.Curtain() if Quirk.TEXT_CALLS in quirks and request.tools else None
    shown = False

    def show(text: str, reasoning: bool) -> None:
        nonlocal shown
        if text := curtain.visible(text) if curtain and not reasoning else text:
            shown = True
            caller.stream(text, reasoning=reasoning)

    def receive(chunks: list[Json]) -> None:
        assembly.add(chunks)
        if not timer.expired():
            # After the reply only its token count is to come, and some servers never hang up.
            timer.reschedule(loop.time() + (silence / 30 if assembly.ended else silence))

    assembly = Assembly(show)
    loop = asyncio.get_running_loop()
    output_tokens = await caller.reserve(model, wire.bound_bytes)
    try:
        try:
            async with asyncio.timeout(silence) as timer:
                await route.stream(model, key, wire.body(output_tokens), receive)
            failure = RouteError(BROKEN, "the stream ended before the reply did")
        except TimeoutError:
            failure = RouteError(SILENT, f"nothing for {duration(silence)}")
        except RouteError as error:
            failure = error
    finally:
        caller.settle(model, assembly.usage(wire.likely_bytes))
    # A reply that was finished is paid for and good, whatever became of the stream afterwards.
    if not assembly.ended:
        if shown:
            caller.drop_stream()
        raise failure
    message = assembly.message(wire.issuer)
    if assembly.filtered and not message.text:
        advice = "reword the request, or use another model"
        raise RouteError(UNUSABLE, f"The content filter of {model.name} stopped it: {advice}.")
    if curtain:
        message = textcalls.with_calls(message)
    return Reply(_with_unique_ids(well_formed(message), request.messages), model, assembly.cut_off)


def _with_unique_ids(reply: Message, history: Sequence[Message]) -> Message:
    """Some servers send no ids, or number the calls of every reply from zero."""
    if not reply.calls:
        return reply
    taken = {call.id for message in history for call in message.calls}
    calls = []
    for call in reply.calls:
        if not call.id or call.id in taken:
            call = replace(call, id=f"call_{secrets.token_hex(8)}")
        taken.add(call.id)
        calls.append(call)
    return replace(reply, calls=tuple(calls))
