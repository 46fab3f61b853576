"""A run's messages: all of them in the store, and those of its context in memory."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from agentcli.events import MessageAdded
from agentcli.messages import Message, Role, ToolCall
from agentcli.models.model import Encoded

if TYPE_CHECKING:
    from agentcli.runtime.run import Run

INTERRUPTED = (
    "Interrupted before it returned. It was not run again; "
    "if it changes anything, check how far it got before you repeat it."
)
SPAWN_INTERRUPTED = (
    "Interrupted after it had started {child}. Do not start that task again: "
    "how {child} ends is reported to you by itself."
)
FRAMING_BYTES = 60  # the JSON around a message or a call

SPEAKERS = {
    Role.USER: "User",
    Role.ASSISTANT: "Assistant",
    Role.TOOL: "Tool result",
    Role.REPORT: "Subagents",
    Role.NOTE: "Runtime",
    Role.WAKE: "Runtime",
    Role.SUMMARY: "Summary of what came before",
}


class History:
    def __init__(self, run: Run) -> None:
        self.length = 0  # of the stored history
        self.context: list[Message] = []  # what the model is sent
        self.bytes = 0  # of the context
        self.encoded = Encoded()
        self._positions: list[int] = []
        self._run = run
        self._loaded = False

    async def load(self) -> None:
        if self._loaded:
            return
        run = self._run
        start = run.record.context_from
        stored = await run.tree.journal.messages(run.id, start, self.length) if self.length else []
        if not self._loaded:  # another caller may have got here first
            for position, message in in_effect(stored, start):
                self._take(position, message)
            self._loaded = True
            self.close_calls()

    async def thread(self) -> list[tuple[int, Message]]:
        """Every stored message that no rewind has taken back, with its position."""
        return in_effect(await self._run.tree.journal.messages(self._run.id, 0, self.length))

    def go_back(self, marker: Message) -> None:
        self.add(marker)
        self.unload()
        self._run.record.context_from, self._run.record.anchor = 0, None
        self._run.record.told_mode = ""
        self._run.save()

    def unload(self) -> None:
        self.context, self._positions, self.bytes, self._loaded = [], [], 0, False
        self.encoded = Encoded()

    def add(self, message: Message) -> None:
        run = self._run
        run.tree.journal.add_message(run.id, self.length, message)
        self._take(self.length, message)
        self.length += 1
        if message.role is Role.SUMMARY:
            run.record.context_from, run.record.anchor = min(self._positions), None
            run.save()
        run.emit(MessageAdded(run.id, message))

    def since(self, position: int) -> list[Message]:
        return [m for at, m in zip(self._positions, self.context, strict=True) if at >= position]

    def note(self, text: str) -> None:
        self.add(Message(Role.NOTE, f"[agentcli] {text}"))

    def open_calls(self) -> list[ToolCall]:
        """Those of the last reply that have no result."""
        answered = set()
        for message in reversed(self.context):
            if message.role is not Role.TOOL:
                return [call for call in message.calls if call.id not in answered]
            answered.add(message.call_id)
        return []

    def close_calls(self) -> None:
        """Give a result to each call that has none, so that the history is valid to resend.

        Calls that a question holds up stay open until the run goes on, which settles them first.
        """
        for call in self.open_calls():
            if call.id not in self._run.record.held:
                self.add(Message(Role.TOOL, self._cut_short(call), call_id=call.id, failed=True))

    def _cut_short(self, call: ToolCall) -> str:
        placed = zip(self._positions, self.context, strict=True)
        reply_at = max(at for at, message in placed if message.calls)
        for child in self._run.children:
            if (origin := child.record.origin) and origin[0] > reply_at and origin[1] == call.id:
                return SPAWN_INTERRUPTED.format(child=child.id)
        return INTERRUPTED

    def _take(self, position: int, message: Message) -> None:
        if message.role is Role.SUMMARY:
            start = max(len(self.context) - message.keeps, 0)
            self.context = [message, *self.context[start:]]
            self._positions = [position, *self._positions[start:]]
            self.bytes, self.encoded = sum(map(size, self.context)), Encoded()
        else:
            self.context.append(message)
            self._positions.append(position)
            self.bytes += size(message)


def in_effect(messages: Sequence[Message], start: int = 0) -> list[tuple[int, Message]]:
    """Follow rewinds from the end. One that goes back to just before another undoes that one."""
    kept, position = [], start + len(messages) - 1
    while position >= start:
        if (message := messages[position - start]).back_to is None:
            kept.append((position, message))
        position = (position if message.back_to is None else message.back_to) - 1
    return kept[::-1]


def size(message: Message) -> int:
    texts = [message.text, *(call.arguments for call in message.calls)]
    return sum(len(text.encode()) + FRAMING_BYTES for text in texts)


def as_text(messages: Iterable[Message]) -> list[str]:
    """A history as prose, one entry a message, for another agent to read."""
    return [
        f"{SPEAKERS[message.role]}: {message.text}"
        + "".join(f"\nCalls {call.name}({call.arguments})" for call in message.calls)
        for message in messages
    ]
