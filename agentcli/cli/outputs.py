"""The three forms of `run --output`. Stdout has only the form; the rest goes to stderr."""

import time
from typing import Any

import msgspec

from agentcli import events
from agentcli.cli.streams import out, out_json, tell
from agentcli.config.command import own_command
from agentcli.events import ROOT, Event, RunInfo, Status
from agentcli.messages import Role
from agentcli.runtime.session import Session
from agentcli.runtime.stored import plain_data
from agentcli.text import duration, money, one_line

_WIDTH = 300  # of a line of progress
_TOPIC_SECONDS = 2.0  # between lines on one topic, which a screen would redraw in place


class Output:
    def __init__(self, session: Session) -> None:
        self.session = session
        self._told: dict[str, float] = {}

    def begin(self) -> None:
        pass

    def show(self, event: Event) -> None:
        if isinstance(event, events.Announced):
            last = self._told.get(event.topic, -_TOPIC_SECONDS)
            if event.problem or not event.topic or time.monotonic() - last >= _TOPIC_SECONDS:
                self._told[event.topic] = time.monotonic()
                tell(event.text)

    def end(self, status: Status) -> None:
        out_json(summary(self.session, status))


class EventOutput(Output):
    def begin(self) -> None:
        out_json({"type": "session", "session": self.session.id})

    def show(self, event: Event) -> None:
        out_json(msgspec.to_builtins(event))

    def end(self, status: Status) -> None:
        out_json({"type": "result"} | summary(self.session, status))


class TextOutput(Output):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._live = {run.id for run in session.runs() if run.status.live}
        self._answered = False  # a resumed session's old answer is not this run's
        self._cut_short = session.run(ROOT).status is Status.INTERRUPTED

    def show(self, event: Event) -> None:
        match event:
            case events.ToolStarted(run, _, title):
                _progress(run, f"▸ {title}")
            case events.MessageAdded(run, message) if message.failed:
                _progress(run, f"✗ {message.text}")
            case events.MessageAdded(run, message) if (
                run == ROOT and message.role is Role.ASSISTANT
            ):
                self._answered |= bool(message.text)
                if message.calls and message.text.strip():
                    _progress(run, message.text)
            case events.NoticePosted(notice) if notice.kind is events.NoticeKind.ALERT:
                _progress(notice.run, f"! {notice.severity}: {notice.text}")
            case events.RunChanged(info) if info.id != ROOT:
                self._show_run(info)
            case _:
                super().show(event)

    def end(self, status: Status) -> None:
        finished = self._cut_short and status is Status.COMPLETED  # on an answer never printed
        if (self._answered or finished) and (answer := self.session.run(ROOT).result):
            out(answer)
        for run in self.session.runs():
            if run.status is Status.SLEEPING and run.wake_at:
                when = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(run.wake_at))
                tell(
                    f"{run.id} is due at {when}. "
                    f"{own_command()} run --resume {self.session.id} wakes it."
                )

    def _show_run(self, run: RunInfo) -> None:
        if run.status.live and run.id not in self._live:
            self._live.add(run.id)
            _progress(run.id, f"● {run.agent}: {run.title}")
        elif not run.status.live and run.id in self._live:
            self._live.remove(run.id)
            end = "✓ completed" if run.status is Status.COMPLETED else f"✗ {run.status}"
            facts = (end, duration(run.seconds), money(run.tree), run.activity)
            _progress(run.id, " · ".join(filter(None, facts)))


OUTPUTS: dict[str, type[Output]] = {"text": TextOutput, "json": Output, "events": EventOutput}


def summary(session: Session, status: Status) -> dict[str, Any]:
    root, stats = session.run(ROOT), session.stats()
    return {
        "session": session.id,
        "status": status,
        "reason": "" if status is Status.COMPLETED else root.activity,
        "text": root.result,
        "stats": plain_data.totals(stats.total, stats.models)
        | {"estimated_saving_usd": round(stats.saved_usd, 8)},
        "receipt": plain_data.receipt(root.receipt),
        "runs": [plain_data.run(run) for run in session.runs() if run.id != ROOT],
    }


def _progress(run_id: str, text: str) -> None:
    tell(("" if run_id == ROOT else f"  {run_id} ") + one_line(text, _WIDTH))
