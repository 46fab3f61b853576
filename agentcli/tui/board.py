"""What the screen knows of the session, kept up to date from its events."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

from msgspec.structs import replace

from agentcli import events
from agentcli.events import ROOT, Event, Notice, Question, RunInfo, RunKind, Status
from agentcli.messages import Role
from agentcli.tui import labels
from agentcli.tui.thread import Thread


class Board:
    def __init__(self) -> None:
        self.runs: dict[str, RunInfo] = {}
        self.children: dict[str | None, list[str]] = {}
        self.questions: dict[int, Question] = {}
        self.notices: dict[int, Notice] = {}
        self._queued: defaultdict[str, list[str]] = defaultdict(list)
        self.busy_since = 0.0  # when the chat's present turn began
        # Only the chat and the run in view have a thread. The others cost nothing to stream.
        self.main = self.thread = Thread(ROOT, self.runs)
        self.page: Thread | None = None  # lies over the thread, until Esc or the next message

    @property
    def shown(self) -> Thread:
        return self.page or self.thread

    @property
    def viewed(self) -> RunInfo | None:
        return self.runs.get(self.thread.run_id)

    @property
    def queued(self) -> list[str]:
        """What was written to the run in view, and is not yet read."""
        return self._queued[self.thread.run_id]

    @property
    def busy(self) -> bool:
        return ROOT in self.runs and self.runs[ROOT].status.live

    @property
    def answering(self) -> bool:
        return ROOT in self.runs and labels.at_work(self.runs[ROOT])

    @property
    def spoken(self) -> bool:
        return len(self.runs) > 1 or self.main.spoken

    @property
    def unread(self) -> int:
        return len(self.questions) + sum(not notice.read for notice in self.notices.values())

    @property
    def held_back(self) -> int:
        """Results that a chat which was stopped, or failed, reads only once the person writes."""
        root = self.runs.get(ROOT)
        if not root or root.status.live or root.status is Status.COMPLETED:
            return 0
        ends = (self.runs[child].ended_at or 0 for child in self.children.get(ROOT, ()))
        return sum(end > (root.ended_at or 0) for end in ends)

    def live_subagents(self) -> list[RunInfo]:
        return [run for run in self.runs.values() if run.status.live and run.id != ROOT]

    def interrupted(self) -> list[RunInfo]:
        runs = (run for run in self.runs.values() if run.kind is not RunKind.WRAPPER)
        return [run for run in runs if run.status is Status.INTERRUPTED]

    def asks(self, run_id: str) -> bool:
        return any(question.run == run_id for question in self.questions.values())

    def in_order(self) -> list[tuple[RunInfo, str]]:
        """Every run under its parent, with the lines that lead to it."""
        drawn = branches(lambda run_id: self.children.get(run_id, ()))
        return [(self.runs[run_id], branch) for run_id, branch in drawn.items()]

    def lineage(self, run_id: str | None) -> Iterator[RunInfo]:
        """The run and its ancestors, nearest first."""
        while run_id in self.runs:
            yield self.runs[run_id]
            run_id = self.runs[run_id].parent

    def read_notices(self, run_id: str) -> list[int]:
        """Mark a run's notices as read, and return the ids of those that were not."""
        unread = [each for each in self.notices.values() if each.run == run_id and not each.read]
        self.notices.update((each.id, replace(each, read=True)) for each in unread)
        return [each.id for each in unread]

    def unqueue(self, run_id: str, text: str) -> None:
        if text in self._queued[run_id]:
            self._queued[run_id].remove(text)

    def apply(self, event: Event) -> None:
        if isinstance(event, events.MessageAdded) and event.message.role is Role.USER:
            self.unqueue(event.run, event.message.text)
        match event:
            case events.MessageQueued():
                self._queued[event.run].append(event.text)
            case events.RunChanged():
                self._update(event.run)
            case events.QuestionAsked():
                self.questions[event.question.id] = event.question
            case events.QuestionClosed():
                self.questions.pop(event.id, None)
            case events.NoticePosted():
                self.notices[event.notice.id] = event.notice
            case events.Announced():
                for each in {self.main, self.thread}:
                    each.announce(event.text, problem=event.problem, topic=event.topic)
            case _ if thread := self._thread_of(getattr(event, "run", "")):
                thread.apply(event)

    def _thread_of(self, run_id: str) -> Thread | None:
        return next((each for each in (self.main, self.thread) if each.run_id == run_id), None)

    def _update(self, run: RunInfo) -> None:
        before = self.runs.get(run.id)
        self.runs[run.id] = run
        if before is None:
            self.children.setdefault(run.parent, []).append(run.id)
        was_live = before is not None and before.status.live
        if run.id == ROOT and labels.at_work(run) and not (before and labels.at_work(before)):
            self.busy_since = time.time()
        if was_live and not run.status.live and (thread := self._thread_of(run.id)):
            thread.end_streams()
            if run.id == ROOT and run.status is not Status.COMPLETED:
                stopped = run.status in (Status.CANCELLED, Status.INTERRUPTED)
                thread.announce(run.activity or run.status.value, problem=not stopped)


def branches(below: Callable[[str], Sequence[str]]) -> dict[str, str]:
    """The keys of a tree in drawing order, each with the lines that lead to it."""
    drawn, pending = {}, [(ROOT, "", "")]
    while pending:
        key, branch, stem = pending.pop()
        drawn[key] = branch
        for number, child in enumerate(reversed(below(key))):
            fork, onward = ("├─", "│ ") if number else ("└─", "  ")
            pending.append((child, stem + fork, stem + onward))
    return drawn
