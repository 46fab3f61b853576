"""Which model to try next, and when."""

import math
import random
import time
from collections.abc import Sequence
from dataclasses import dataclass

from msgspec import Struct

from agentcli.models.failures import Cause, cause_of
from agentcli.models.model import Model
from agentcli.models.route import SILENT, RouteError

PARDONED_SILENCES = 3  # of one call, whose time does not count towards `Patience.total`


class Patience(Struct, frozen=True):
    """Seconds."""

    total: float = 120  # from a call's first failure until it gives up
    first_backoff: float = 0.5
    longest_backoff: float = 20
    longest_cooldown: float = 600
    before_fallback: float = 1.5  # a longer wait goes to the next model instead
    silence: float = 300  # a model may think for minutes without sending a byte


@dataclass(slots=True)
class Endpoint:
    """What every run knows about one server."""

    answered: bool = False
    cool_at: float = 0.0
    busy: RouteError | None = None  # why it is cooling down


@dataclass(slots=True)
class Candidate:
    model: Model
    endpoint: Endpoint
    failures: int = 0
    retry_at: float = 0.0
    error: RouteError | None = None

    @property
    def ready_at(self) -> float:
        return max(self.retry_at, self.endpoint.cool_at)


class Retries:
    """One call's way through its primary model and the fallbacks."""

    def __init__(self, candidates: Sequence[Candidate], patience: Patience) -> None:
        self.candidates = candidates
        self._patience = patience
        self._deadline = math.inf
        self._pardons = PARDONED_SILENCES

    def next(self) -> Candidate | None:
        """The model to try once it is ready, or None when it is time to give up."""
        now = time.monotonic()
        limit = min(self._deadline, now + self._patience.total)
        ranked = [
            (max(candidate.ready_at, now) + place * self._patience.before_fallback, place)
            for place, candidate in enumerate(self.candidates)
            # A fallback gets its one try even if the primary used all the time up.
            if max(candidate.ready_at, now) <= limit
            or (not candidate.error and candidate.ready_at <= now)
        ]
        return self.candidates[min(ranked)[1]] if ranked else None

    def failed(self, candidate: Candidate, error: RouteError) -> None:
        now, patience, endpoint = time.monotonic(), self._patience, candidate.endpoint
        if error.status == SILENT and self._pardons:
            # One silence lasts longer than all the patience, and would leave a call no retry.
            self._pardons -= 1
            self._deadline += patience.silence
        self._deadline = min(self._deadline, now + patience.total)
        backoff = min(patience.first_backoff * 2**candidate.failures, patience.longest_backoff)
        candidate.failures = min(candidate.failures + 1, 30)
        candidate.error = error
        # The jitter keeps a hundred runs from coming back in the same instant.
        candidate.retry_at = now + backoff * random.uniform(0.8, 1.2)
        match cause_of(error):
            case Cause.BUSY:
                wait = backoff if error.retry_after is None else error.retry_after
                endpoint.cool_at = max(endpoint.cool_at, now + min(wait, patience.longest_cooldown))
                endpoint.busy = error
            case Cause.PASSING if error.status == SILENT:
                candidate.retry_at += patience.before_fallback  # it has had its minutes
            case Cause.PASSING:
                candidate.retry_at = max(candidate.retry_at, now + (error.retry_after or 0))
            case Cause.UNREACHABLE if endpoint.answered or candidate.failures < 2:
                pass  # a server that has answered is probably restarting; any other is not there
            case _:
                candidate.retry_at = math.inf
