"""Getting the person's attention: a notification when they are away, and a subtask's opening."""

from __future__ import annotations

import time
from typing import TYPE_CHECKING

from agentcli.events import (
    ROOT,
    Event,
    NoticeKind,
    NoticePosted,
    QuestionAsked,
    RunChanged,
    RunInfo,
    RunKind,
)
from agentcli.text import one_line
from agentcli.tui import labels

if TYPE_CHECKING:
    from agentcli.tui.app import ChatApp

QUIET = 3.0  # seconds between notifications


class Attention:
    def __init__(self, app: ChatApp) -> None:
        self._app = app
        self._not_before = 0.0

    def heed(self, event: Event) -> None:
        """Called before the board has taken the event in."""
        board = self._app.board
        match event:
            case QuestionAsked(question=question):
                self._notify(f"{labels.name(board.runs[question.run])} {question.title}")
            case NoticePosted(notice=notice) if notice.id not in board.notices:
                run = board.runs[notice.run]
                if run.race:
                    self._notify(f"The race has ended: {run.title}")
                elif notice.kind is not NoticeKind.RESULT:
                    self._notify(f"{labels.name(run)}: {notice.text}")
            case RunChanged(run=run) if run.kind is RunKind.SUBTASK:
                self._follow(run, board.runs.get(run.id))
            case RunChanged(run=run) if (
                run.id == ROOT and board.answering and not labels.at_work(run)
            ):
                if not any(map(labels.at_work, board.live_subagents())):
                    why = "" if run.status.live else run.activity
                    self._notify(why or "The chat has answered")

    def _follow(self, subtask: RunInfo, before: RunInfo | None) -> None:
        """Go into a new subtask, unless that would send a draft to it or hide something else."""
        app = self._app
        if before is None and subtask.parent == app.board.shown.run_id and not app.composer.text:
            app.call_later(app.views.open, subtask.id)
        elif before and subtask.your_turn and not before.your_turn:
            self._notify(f"{labels.name(subtask)} waits for you")

    def _notify(self, text: str) -> None:
        app = self._app
        if app.app_focus or time.monotonic() < self._not_before or not app._driver:
            return
        self._not_before = time.monotonic() + QUIET
        # A desktop notification in terminals that know OSC 9, and the bell in all.
        app._driver.write(f"\x1b]9;agentcli: {one_line(text, 120)}\x1b\\\a")
