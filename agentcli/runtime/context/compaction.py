"""Having a run's older messages summarised."""

from collections.abc import Sequence

from msgspec.structs import replace

from agentcli.errors import ContextOverflowError, ModelError
from agentcli.events import Announced
from agentcli.messages import Message, Role
from agentcli.models.model import Request
from agentcli.runtime import prompt
from agentcli.runtime.context.summary import clip, digest_of, set_aside
from agentcli.runtime.history import as_text, size
from agentcli.runtime.money.meter import BYTES_PER_TOKEN, Meter
from agentcli.runtime.run import Run

RECENT = 0.15  # of the window is kept word for word
UNREAD = 0.4  # or this much, if the model has yet to see it
RESULT_CHARS = 2_000  # of each tool result that the summariser is shown
MIN_PART = 1_000
MAX_SUMMARY_TOKENS = 6_000


async def compact_if_asked(run: Run) -> None:
    if (focus := run.focus) is not None:
        run.focus = None
        await run.measure()
        if not await compact(run, focus, asked=True):
            run.tree.emit(Announced("There is nothing to compact yet."))


async def compact(run: Run, focus: str = "", *, spare: bool = True, asked: bool = False) -> bool:
    """False if there is nothing to set aside. When the summary fails, the history is untouched."""
    context = run.history.context
    cut = _cut(run, 0 if asked or not spare else RECENT, UNREAD if spare else 0)
    old = [message for message in context[:cut] if message.role is not Role.SUMMARY]
    if not old:
        return False
    run.doing("compacting")
    set_aside(run, cut, await _summarise(run, old, focus))
    run.context_used = tokens(run) / run.window
    return True


def tokens(run: Run) -> int:
    """An estimate of the next request, from the provider's count of the last where there is one."""
    if anchor := run.record.anchor:
        added = max(run.history.bytes - anchor.history_bytes, 0)
        return anchor.input_tokens + added // BYTES_PER_TOKEN
    return (prompt.briefing(run).bytes + run.history.bytes) // BYTES_PER_TOKEN


def _cut(run: Run, recent: float, unread: float) -> int:
    """Where the kept messages start. It is never between a call and its result."""
    context, window = run.history.context, run.window * BYTES_PER_TOKEN
    cut, kept, pending, replied = len(context), 0, True, False
    for index in reversed(range(len(context))):
        message = context[index]
        kept += size(message)
        # What the model has just been told is never summarised: it is what it must answer.
        pending = pending and message.role in (Role.USER, Role.WAKE, Role.NOTE)
        answered = replied or (message.role is Role.ASSISTANT and index == len(context) - 1)
        if not pending and kept > window * (recent if answered else unread):
            break
        if message.role is Role.SUMMARY:
            break
        pending = pending and (bool(unread) or message.role is Role.NOTE)
        replied = replied or message.role is Role.ASSISTANT
        if message.role is not Role.TOOL:
            cut = index
    # With nothing older to give up, the recent messages are what fills the window.
    if recent and all(message.role is Role.SUMMARY for message in context[:cut]):
        return _cut(run, 0, unread)
    return cut


async def _summarise(run: Run, messages: Sequence[Message], focus: str) -> str:
    """Fold the messages into the run's digest, a part at a time."""
    shown = (
        replace(m, text=clip(m.text, RESULT_CHARS)) if m.role is Role.TOOL and not m.reports else m
        for m in messages
    )
    text, digest = "\n\n".join(as_text(shown)), digest_of(run)
    room = run.window * BYTES_PER_TOKEN // 2
    system = prompt.text("compact") + (f"\n\nThe user asks you to keep: {focus}" if focus else "")
    done = 0
    while done < len(text):
        part = text[done : done + room]
        body = f"<notes>\n{digest}\n</notes>\n<conversation>\n{part}\n</conversation>"
        request = Request(run.models, system, [Message(Role.USER, body)])
        meter = Meter(run, None, most=min(MAX_SUMMARY_TOKENS, run.window // 8))
        try:
            reply = await run.tree.models.complete(request, meter)
            if reply.cut_off and not reply.message.text.strip():  # its thinking took all the room
                reply = await run.tree.models.complete(request, Meter(run, None, roomy=True))
        except ContextOverflowError as error:
            if (room := len(part) // 2) < MIN_PART:
                raise ModelError(f"Could not compact, and the history is intact: {error}") from None
            continue
        if not reply.message.text.strip():
            raise ModelError(
                f"Could not compact, and the history is intact: {reply.model.name} sent an empty "
                "summary. Try again, or choose another model."
            )
        digest, done = reply.message.text, done + len(part)
    return digest
