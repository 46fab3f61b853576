"""Keeping a run's context inside its model's window, by having older messages summarised."""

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

FULL = 0.8  # of the window; the rest is for the reply, and for what an estimate misses
RECENT = 0.15  # of the window is kept word for word
UNREAD = 0.4  # or this much, if the model has yet to see it
MAX_FUTILE = 2  # compactions in a row that leave the context as full as before
RESULT_CHARS = 2_000  # of each tool result that the summariser is shown
MIN_PART = 1_000
MAX_SUMMARY_TOKENS = 6_000


async def make_room(run: Run) -> None:
    """Compact when the next request would nearly fill the window."""
    await compact_if_asked(run)
    used = tokens(run)
    if used <= FULL * run.window:
        # Straight after a compaction there is only an estimate, which proves no gain.
        run.futile = 0 if run.record.anchor else run.futile
        return
    if run.futile < MAX_FUTILE:
        run.futile += await compact(run)
        if tokens(run) > run.window:
            await compact(run, spare=False)
    else:
        run.tree.emit(Announced(str(_too_full(run)), problem=True, topic=f"context {run.id}"))
    if tokens(run) > run.window:  # some servers would cut the request short in silence
        raise _too_full(run)


async def compact_if_asked(run: Run) -> None:
    if (focus := run.focus) is not None:
        run.focus = None
        if not await compact(run, focus, asked=True):
            run.tree.emit(Announced("There is nothing to compact yet."))


async def recover(run: Run, refusal: ContextOverflowError) -> None:
    """The provider says that the request is too long: make it shorter, or give up."""
    model, used, before = run.models[0], tokens(run), run.history.bytes
    output = run.trial_output or run.tree.outputs.get(model.name, model.max_output_tokens)
    images = any(message.images for message in run.history.context)
    if output > max(2 * used, model.min_output_tokens) and not (images or run.refusals):
        # Many servers count the room asked for the reply, and that is most of this request.
        run.trial_output = max(output // 3, model.min_output_tokens)
        return
    run.trial_output = None
    guessed = not model.on_ollama  # which says what its window is: there, the estimate was wrong
    if guessed and used > 2 * prompt.briefing(run).bytes // BYTES_PER_TOKEN and not images:
        run.tree.windows[model.name] = min(run.window, used)
    run.refusals += 1
    for spare in (True, False)[run.refusals - 1 :]:
        if await compact(run, spare=spare) and run.history.bytes < before:
            return
    raise ModelError(f"{refusal} {_too_full(run)}")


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


def _too_full(run: Run) -> ModelError:
    fixed = prompt.briefing(run).bytes // BYTES_PER_TOKEN
    return ModelError(
        f"Compacting cannot make room in the window of {run.models[0].name} "
        f"({run.window:,} tokens): the instructions and tools take about {fixed:,}, and the last "
        f"messages {run.history.bytes // BYTES_PER_TOKEN:,}. Shorten AGENTS.md or the message, "
        "turn tools off, or choose a model with a larger window."
    )
