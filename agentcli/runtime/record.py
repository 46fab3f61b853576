"""What is stored about a run. Fields are only ever added, and with a default."""

import time

from msgspec import Struct, field

from agentcli.config.schema import Scheduler
from agentcli.events import (
    ROOT,
    Limit,
    Receipt,
    RunInfo,
    RunKind,
    Status,
    Todo,
    Verification,
    Worktree,
)
from agentcli.runtime.money.ledger import Account
from agentcli.tools.trail import Trail

DAY = 86_400
CUT_SHORT = "agentcli ended while it was at work."


class Plan(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """A run as it was approved."""

    kind: RunKind
    agent: str
    goal: str
    title: str
    models: tuple[str, ...]  # the primary, then its fallbacks
    max_turns: int
    max_cost: float
    max_tokens: int
    max_seconds: float | None
    scheduler: Scheduler = Scheduler.NONE
    context: str = ""
    tools: tuple[str, ...] | None = None  # a narrowing, which binds its descendants too
    read_only: bool = False
    may_edit: bool = False
    by_person: bool = False
    members: tuple["Plan", ...] = ()
    sequential: bool = False
    race: bool = False  # its members are rival attempts at one goal
    isolated: bool = False  # it has a worktree, which its descendants share
    verify: str = ""
    verify_approved: bool = False

    @property
    def agents(self) -> list["Plan"]:
        """Itself, or for a team every member that has a model."""
        return [agent for member in self.members for agent in member.agents] or [self]


class Wake(Struct, frozen=True):
    at: float
    prompt: str


class Anchor(Struct, frozen=True):
    """The provider's count for a run's last request, from which later ones are sized."""

    prefix: int  # a checksum of what must be the same for the count to carry over
    request_bytes: int
    history_bytes: int
    input_tokens: int
    output_tokens: int


class Record(Struct, kw_only=True, omit_defaults=True):
    number: int
    parent: str | None
    plan: Plan
    started_at: float
    status: Status = Status.QUEUED
    activity: str = ""
    limit: Limit | None = None  # the one that it last ended at
    resting: bool = False  # it has answered, and waits for a wake, a child or the person
    answered: bool = False  # its last turn is over, so going on takes no model call
    held: tuple[str, ...] = ()  # the calls that an open question keeps from beginning
    origin: tuple[int, str] | None = None  # its parent's history length and call, at its launch
    ended_at: float | None = None
    seconds: float = 0.0
    model: str = ""  # the one that answered last
    result: str = ""
    report: str = ""  # one that it had finished when a late message or result called it back
    reported_at: int = 0  # the length of its history when it last ended
    receipt: Receipt = field(default_factory=Receipt)
    trail: Trail = field(default_factory=Trail)
    todo: tuple[Todo, ...] = ()
    turn: int = -1  # where the prompt that it works for stands in the chat's history, if one does
    verified: Verification | None = None
    worktree: Worktree | None = None
    base: str = ""  # the snapshot that its worktree began as
    given: tuple[str, ...] = ()  # the refs and ignored paths that it began with
    originals: dict[str, str] = {}  # of files that tools edited there, which may be ignored ones
    work: str = ""  # its latest snapshot
    wake: Wake | None = None
    wakes: int = 0
    woke_at: float = 0.0
    told_mode: str = ""
    context_from: int = 0  # the position of the oldest message that its context needs
    anchor: Anchor | None = None
    conversing: bool = False  # a subtask that the person has not finished
    background: str = ""  # the forked history that a team hands to its members

    @property
    def id(self) -> str:
        return f"a{self.number}" if self.number else ROOT

    @property
    def between_turns(self) -> bool:
        """It rests, or has a wake set and is about to."""
        return self.resting or (self.answered and self.wake is not None)

    def info(
        self, account: Account, context_used: float = 0.0, ticking_since: float | None = None
    ) -> RunInfo:
        plan, waits = self.plan, self.resting and self.status is Status.WAITING
        return RunInfo(
            id=self.id,
            parent=self.parent,
            kind=plan.kind,
            agent=plan.agent,
            title=plan.title,
            goal=plan.goal,
            model=self.model or "".join(plan.models[:1]),
            status=self.status,
            activity=self.activity,
            own=account.own,
            tree=account.tree,
            max_cost=plan.max_cost,
            context_used=context_used,
            started_at=self.started_at,
            ended_at=self.ended_at,
            seconds=self.seconds,
            ticking_since=ticking_since,
            wake_at=self.wake.at if self.wake else None,
            cost_per_day=self._cost_per_day(account),
            result=self.result,
            receipt=self.receipt,
            todo=self.todo,
            worktree=self.worktree,
            resting=waits or self.status is Status.SLEEPING,
            your_turn=waits and self.conversing,
            race=plan.race,
            limit=None if self.status.live else self.limit,
        )

    def _cost_per_day(self, account: Account) -> float | None:
        """What has been spent pays for the time up to the next wake."""
        if not self.wake or account.tree.unpriced:
            return None
        span = max(self.wake.at, time.time()) - self.started_at
        return account.tree.cost_usd * DAY / max(span, 1e-3)


class Ending(Exception):
    """How a run ends. Raised inside its task, it ends the run."""

    def __init__(
        self, status: Status, why: str = "", *, answered: bool = False, limit: Limit | None = None
    ) -> None:
        super().__init__(why)
        self.status = status
        self.why = why
        self.limit = limit
        self.answered = answered or status is Status.COMPLETED  # its result is whole
