"""One run's messages and events as a list of blocks. Nothing is laid out here."""

from collections.abc import Mapping, Sequence

from agentcli import events
from agentcli.events import Event, RunInfo
from agentcli.messages import Message, Role
from agentcli.tui.blocks import Block, Call, Note, Reasoning, Reply, Report, Said


class Thread:
    def __init__(self, run_id: str, runs: Mapping[str, RunInfo], title: str = "") -> None:
        self.run_id, self.title = run_id, title
        self.blocks: list[Block] = []  # only ever appended to, so that positions stay put
        self.own_commands: list[str] = []  # shown as they ran, and not yet read by the run
        self.top: tuple[int, int] | None = None  # block and line in view; None follows the end
        self.unfolded = self.loaded = False
        self._runs = runs
        self._calls: dict[str, Call] = {}
        self._streams: dict[bool, Reply] = {}  # by whether it is reasoning
        self._topics: dict[str, Note] = {}

    @property
    def spoken(self) -> bool:
        return any(isinstance(block, Said) for block in self.blocks)

    def load(self, messages: Sequence[Message], streaming: str) -> None:
        """Messages that arrived as events meanwhile are among these."""
        self.top = None
        self.blocks, self._calls, self._streams, self.loaded = [], {}, {}, True
        last = {run: message for message in messages for run in message.reports}
        for message in messages:
            # A run keeps only its latest result. An earlier one is shown as it was delivered.
            self._add_message(message, all(last[run] is message for run in message.reports))
        if streaming:
            self._stream(reasoning=False).write(streaming)

    def add(self, block: Block) -> None:
        block.unfolded = self.unfolded
        if isinstance(block, Call) and self.blocks and isinstance(self.blocks[-1], Call):
            block.gap = False
        self.blocks.append(block)

    def announce(self, text: str, *, problem: bool = False, topic: str = "") -> None:
        # One that has scrolled away is left alone, or its news would never be seen.
        if (note := self._topics.get(topic)) and note in self.blocks[-3:]:
            note.text, note.problem = text, problem
            note.changed()
            return
        self.add(note := Note(text, problem=problem))
        if topic:
            self._topics[topic] = note

    def toggle_folds(self) -> None:
        self.unfolded = not self.unfolded
        for block in self.blocks:
            block.unfolded = self.unfolded

    def end_streams(self) -> None:
        for block in self._streams.values():
            block.finish(block.text)
        self._streams.clear()

    def apply(self, event: Event) -> None:
        match event:
            case events.TextStreamed():
                self._stream(event.reasoning).write(event.text)
            case events.StreamDropped():
                while self._streams:
                    self._streams.popitem()[1].finish("")
            case events.MessageAdded() if event.message.back_to is not None:
                self.loaded = False
            case events.MessageAdded():
                self._add_message(event.message)
            case events.ToolProgressed() if event.call_id in self._calls:
                self._calls[event.call_id].progress(event.text)

    def _stream(self, reasoning: bool) -> Reply:
        if reasoning not in self._streams:
            self._streams[reasoning] = (Reasoning if reasoning else Reply)(streaming=True)
            self.add(self._streams[reasoning])
        return self._streams[reasoning]

    def _add_message(self, message: Message, latest: bool = True) -> None:
        reports = [self._runs[run] for run in message.reports if latest and run in self._runs]
        match message.role:
            case Role.USER:
                self.add(Said(message.text))
            case Role.ASSISTANT:
                for reasoning, text in ((True, message.reasoning), (False, message.text)):
                    if text or reasoning in self._streams:
                        self._stream(reasoning).finish(text)
                self._streams.clear()
                for call in message.calls:
                    self._calls[call.id] = Call(call)
                    self.add(self._calls[call.id])
            case Role.TOOL:
                if block := self._calls.pop(message.call_id, None):
                    block.finish(message)
            case Role.SUMMARY:
                self.add(Note(f"Earlier messages were summarised.\n{message.text}", keep=1))
            case Role.NOTE if self.own_commands and f"\n$ {self.own_commands[0]}\n" in message.text:
                del self.own_commands[0]
            case Role.NOTE if message.summary:
                self.add(Note(message.summary))
            case Role.REPORT if message.summary:
                self.add(Note(message.summary, alert=True))
            case _ if not reports:
                self.add(Note(message.text.removeprefix("[agentcli] "), keep=4))
        for run in reports:
            self.add(Report(run))
