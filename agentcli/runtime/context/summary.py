"""Setting old messages aside behind a summary. Nothing is deleted from the store."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from agentcli.messages import Message, Role
from agentcli.runtime.history import as_text
from agentcli.runtime.reporting import reports
from agentcli.runtime.run import Run
from agentcli.text import one_line
from agentcli.tools.titles import title

WHOLE_WAKES = 2  # earlier wakes that a waking run still has word for word
LISTED_WAKES = 20  # and those before them, in a line each
SAID_SHARE = 0.4  # bytes of what the run was told that are kept, for each token of its window
OPENING_CHARS = 8_000
MAX_SAID = 40_000


def set_aside(run: Run, cut: int, digest: str) -> None:
    """Replace the context before `cut`. The runtime, not a model, keeps what must not be lost."""
    record, context = run.record, run.history.context
    room = min(int(run.window * SAID_SHARE), MAX_SAID)
    said = _within([*_earlier(run).get("said", ()), *_told(context[:cut])], room)
    parts = ["[agentcli] Earlier messages were set aside to save room. This stands in for them."]
    if said:
        parts += ["## What you were told, oldest first", *said]
    parts += ["## What happened", digest]
    if record.todo:
        parts += ["## Your checklist", "\n".join(f"{i.status}: {i.text}" for i in record.todo)]
    if live := [child for child in run.children if child in run.live_children]:
        parts += ["## Your subagents that are still at work", "\n".join(map(reports.name, live))]
    record.told_mode = ""
    run.digested.clear()
    held = {"said": list(said), "digest": digest}
    run.history.add(Message(Role.SUMMARY, "\n\n".join(parts), keeps=len(context) - cut, extra=held))


def digest_of(run: Run) -> str:
    return str(_earlier(run).get("digest", ""))


def fold_old_wakes(run: Run) -> None:
    """Keep a monitor's context bounded without a model call."""
    context = run.history.context
    starts = [index for index, message in enumerate(context) if message.role is Role.WAKE]
    if len(starts) <= WHOLE_WAKES:
        return
    bounds = [0, *starts[: -WHOLE_WAKES + 1 or None]]
    opening, *wakes = (context[start:end] for start, end in pairwise(bounds))
    # What it did before it first slept may be the plan that it is waiting to carry out.
    start = [message for message in opening if message.role not in (Role.SUMMARY, Role.USER)]
    lines = [*digest_of(run).splitlines(), clip("\n".join(as_text(start)), OPENING_CHARS)]
    lines += map(_wake_line, wakes)
    listed = [line for line in lines if line.startswith("- [Wake ")]
    other = [line for line in lines if line and not line.startswith("- [Wake ")]
    set_aside(run, bounds[-1], "\n".join([*other, *listed[-LISTED_WAKES:]]))


def _earlier(run: Run) -> dict[str, Any]:
    first = run.history.context[0]
    return first.extra if first.role is Role.SUMMARY else {}


def _told(messages: Sequence[Message]) -> list[str]:
    asked = {c.id: title(c) for m in messages for c in m.calls if c.name == "ask_user"}
    return [
        message.text if message.role is Role.USER else f"{asked[message.call_id]}\n{message.text}"
        for message in messages
        if message.role is Role.USER or message.call_id in asked
    ]


def _wake_line(messages: Sequence[Message]) -> str:
    replies = [message for message in messages if message.role is Role.ASSISTANT]
    label = messages[0].text.partition("]")[0] + "]"
    alerts = [title(c) for reply in replies for c in reply.calls if c.name == "report_alert"]
    words = [reply.text for reply in replies if reply.text][-1:]
    return f"- {label} {one_line(' '.join([*alerts, *words]), 240) or 'quiet'}"


def _within(said: Sequence[str], room: int) -> tuple[str, ...]:
    """The goal, then as many of the latest instructions as fit. A long one loses its middle."""
    if sum(map(len, said)) <= room:
        return tuple(said)
    goal, *later = (clip(text, room // 3) for text in said)
    room -= len(goal)
    kept: list[str] = []
    for text in reversed(later):
        if (room := room - len(text)) < 0:
            break
        kept.append(text)
    return (goal, *reversed(kept))


def clip(text: str, limit: int) -> str:
    half = limit // 2 - 3
    return text if len(text) <= limit else f"{text[:half]}\n[…]\n{text[-half:]}"
