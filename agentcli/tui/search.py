"""Finding words in the transcript, folded parts included."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING

from agentcli.text import one_line
from agentcli.tui.menu import Choice
from agentcli.tui.picker import Pick

if TYPE_CHECKING:
    from agentcli.tui.app import ChatApp

MOST = 200
LEAD_IN = 30  # characters shown before a match


def search(app: ChatApp) -> None:
    thread, transcript = app.board.shown, app.transcript
    start = thread.top

    def matches(pattern: re.Pattern[str]) -> Iterator[Choice]:
        """The newest first."""
        for index in reversed(range(len(thread.blocks))):
            text = thread.blocks[index].words
            if pattern.search(text):
                lines = [row for row in text.split("\n") if pattern.search(row)]
                for number, row in reversed(list(enumerate(lines))):
                    first = max(0, next(pattern.finditer(row)).start() - LEAD_IN)
                    yield Choice(
                        f"{index} {number}", "…" * bool(first) + one_line(row[first:], 250)
                    )

    def find(query: str) -> list[Choice]:
        query = query.strip()
        transcript.sought = re.compile(re.escape(query), re.IGNORECASE) if query else None
        transcript.redraw()
        return list(islice(matches(transcript.sought), MOST)) if transcript.sought else []

    def show(place: str) -> None:
        transcript.reveal(*map(int, place.split()))

    def cancelled() -> None:
        transcript.sought = None
        transcript.jump(start)

    app.picker.open(Pick("Search the transcript", find, show, preview=show, cancelled=cancelled))
