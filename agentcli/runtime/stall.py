"""Noticing a run that has stopped making progress."""

from collections.abc import Sequence

from agentcli.events import Status, StreamDropped
from agentcli.runtime.call import Call
from agentcli.runtime.record import Ending
from agentcli.runtime.roster import WRAPPERS
from agentcli.runtime.run import Run

MAX_EMPTY = 3
WARN_AT_REPEAT = 3
MAX_REPEATS = 6


class StallWatch:
    """Lasts for one turn, so calls in different wakes are never compared."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._empty = 0
        self._repeats = 0
        self._last: object = None

    def saw_nothing(self) -> None:
        self._empty += 1
        self._run.emit(StreamDropped(self._run.id))
        if self._empty == MAX_EMPTY:
            raise Ending(Status.STALLED, f"The model sent {MAX_EMPTY} empty replies in a row.")
        self._run.history.note("Your reply was empty. Call a tool, or give your answer.")

    def saw(self, calls: Sequence[Call]) -> None:
        self._empty = 0
        step = [_gist(call) for call in calls]
        if any(call.waited for call in calls):
            self._last = None
            return
        self._repeats = self._repeats + 1 if step == self._last else 1
        self._last = step
        if self._repeats == WARN_AT_REPEAT:
            self._run.history.note(
                f"You have made the same call {WARN_AT_REPEAT} times with the same result. "
                "Do something else, or answer with what you have."
            )
        elif self._repeats == MAX_REPEATS:
            raise Ending(
                Status.STALLED,
                f"The model made the same call with the same result {MAX_REPEATS} times running.",
            )


def _gist(call: Call) -> tuple[str, str, str]:
    """A wrapper words the same answer anew each time."""
    name = call.request.name
    return name, call.request.arguments, "" if name in WRAPPERS else call.output
