"""Typed, immutable facts: the only way that anything leaves the runtime."""

from enum import StrEnum
from typing import Literal

from msgspec import Struct

from agentcli.messages import Message

ROOT = "root"  # the id of the chat's own run


class Status(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    WAITING = "waiting"
    SLEEPING = "sleeping"
    COMPLETED = "completed"
    FAILED = "failed"
    STALLED = "stalled"
    TIMEOUT = "timeout"
    CANCELLED = "cancelled"
    BUDGET_EXCEEDED = "budget_exceeded"
    INTERRUPTED = "interrupted"

    @property
    def live(self) -> bool:
        return self in (Status.QUEUED, Status.RUNNING, Status.WAITING, Status.SLEEPING)


Limit = Literal["cost", "tokens", "turns"]


class RunKind(StrEnum):
    CHAT = "chat"
    SUBAGENT = "subagent"
    SUBTASK = "subtask"  # the person converses with it
    TEAM = "team"  # has members and no model of its own
    WRAPPER = "wrapper"


class Spend(Struct, frozen=True):
    """A sum over rows of the ledger."""

    turns: int = 0
    input_tokens: int = 0
    cached_tokens: int = 0
    output_tokens: int = 0
    cost_usd: float = 0.0  # of the calls that have a price
    unpriced: bool = False  # some call had none: show "price unknown", never $0
    estimated: bool = False  # some call's tokens were estimated


class Stats(Struct, frozen=True):
    total: Spend
    models: dict[str, Spend]
    saved_usd: float  # an estimate of what delegation saved; zero when there was none


class CommandRecord(Struct, frozen=True):
    command: str
    exit_code: int | None  # None when it was ended before it finished


class Citation(Struct, frozen=True):
    path: str
    line: int
    holds: bool
    note: str = ""  # how it was corrected, or why it could not be verified


class Verification(Struct, frozen=True):
    command: str
    passed: bool
    tries: int
    output: str  # its end


class WorkState(StrEnum):
    OPEN = "open"  # neither applied nor discarded yet
    APPLIED = "applied"
    DISCARDED = "discarded"
    EMPTY = "empty"  # it ended without a change


class Worktree(Struct, frozen=True):
    path: str
    state: WorkState = WorkState.OPEN
    files: tuple[str, ...] = ()
    added: int = 0  # lines
    removed: int = 0
    refs: tuple[str, ...] = ()  # branches and stashes of its own, which are in no diff
    ignored: tuple[str, ...] = ()  # paths that it made and git ignores, likewise

    @property
    def unapplied(self) -> bool:
        return self.state is WorkState.OPEN and bool(self.files)


class Diff(Struct, frozen=True):
    text: str
    files: tuple[str, ...]
    caveat: str = ""  # what it leaves out, and why


class Receipt(Struct, frozen=True, omit_defaults=True):
    """What the runtime saw a run and its descendants do."""

    tool_calls: int = 0
    files_changed: tuple[str, ...] = ()
    commands: tuple[CommandRecord, ...] = ()
    citations: tuple[Citation, ...] = ()
    files_unpinned: tuple[str, ...] = ()  # changed while other runs had commands going too
    verify: Verification | None = None
    tests_changed: tuple[str, ...] = ()  # of a run that had to pass `verify`


class Todo(Struct, frozen=True):
    text: str
    status: Literal["pending", "in_progress", "done"] = "pending"


class RunInfo(Struct, frozen=True, kw_only=True):
    """One run at one moment."""

    id: str
    parent: str | None
    kind: RunKind
    agent: str
    title: str
    goal: str
    model: str
    status: Status
    activity: str  # while live, what it is doing or waiting for; once final, why it ended
    own: Spend
    tree: Spend  # with its descendants
    max_cost: float
    context_used: float  # the share of the model's window that its last request took
    started_at: float  # Unix time, as are the other moments
    ended_at: float | None
    seconds: float  # run time up to `ticking_since`
    ticking_since: float | None  # None while its clock is stopped
    wake_at: float | None
    cost_per_day: float | None  # of a monitor
    result: str
    receipt: Receipt
    todo: tuple[Todo, ...] = ()
    worktree: Worktree | None = None
    resting: bool = False  # it has answered, and waits for a wake, its subagents or the person
    your_turn: bool = False  # a subtask that waits for the person's next word
    race: bool = False  # its children are rival attempts at one goal
    limit: Limit | None = None  # the one that ended it as budget_exceeded


class NoticeKind(StrEnum):
    RESULT = "result"
    ALERT = "alert"
    CAP = "cap"  # a run ended at its cap, and can be topped up


class Notice(Struct, frozen=True):
    """A line in the person's inbox. One with a known id replaces the earlier one."""

    id: int
    kind: NoticeKind
    run: str
    text: str
    at: float
    severity: str = "info"  # or "warning" or "critical"
    count: int = 1
    read: bool = False


class QuestionKind(StrEnum):
    TOOL = "tool"  # may this call run?
    SPAWN = "spawn"  # may these runs start?
    LIMIT = "limit"  # go on past the session's cap or the chat's turn limit?
    TEXT = "text"  # a model asks the person something


class SpawnRow(Struct, frozen=True):
    """One run in a spawn approval. The person can change `goal`, `model` and `max_cost`."""

    key: int
    agent: str
    goal: str
    model: str
    tools: tuple[str, ...]
    max_cost: float
    members: tuple[str, ...] = ()  # of a team or chain, one line each
    context: str = ""
    verify: str = ""
    worktree: bool = False


class Question(Struct, frozen=True):
    """Blocks the run that asks, and no other, until the person answers."""

    id: int
    run: str
    kind: QuestionKind
    title: str  # reads on from the asker's name: "wants to run"
    subject: str = ""  # the whole command, path or question
    reason: str = ""  # why this needs a yes
    diff: str = ""
    rules: tuple[str, ...] = ()  # what "always" would save; none when it cannot be offered
    rows: tuple[SpawnRow, ...] = ()
    options: tuple[str, ...] = ()


class Answer(Struct, frozen=True):
    approved: bool
    text: str = ""  # the reason for a refusal, or the reply to a TEXT question
    save_rules: bool = False
    rows: tuple[SpawnRow, ...] | None = None  # those kept, as edited; None keeps all
    allow_edits: bool = False  # the approved runs edit without asking again


class Event(Struct, frozen=True, tag_field="type"):
    pass


class RunChanged(Event, frozen=True, tag="run_changed"):
    run: RunInfo


class TextStreamed(Event, frozen=True, tag="text_streamed"):
    """Part of a reply. The whole of it follows in a MessageAdded."""

    run: str
    text: str
    reasoning: bool = False


class StreamDropped(Event, frozen=True, tag="stream_dropped"):
    """What has streamed since the run's last message is void: the call starts again."""

    run: str


class MessageAdded(Event, frozen=True, tag="message_added"):
    run: str
    message: Message


class MessageQueued(Event, frozen=True, tag="message_queued"):
    """The person wrote to a busy run. Unless it is taken back, a MessageAdded follows."""

    run: str
    text: str


class ToolStarted(Event, frozen=True, tag="tool_started"):
    """The call's result follows in a MessageAdded."""

    run: str
    call_id: str
    title: str


class ToolProgressed(Event, frozen=True, tag="tool_progressed"):
    run: str
    call_id: str
    text: str


class QuestionAsked(Event, frozen=True, tag="question_asked"):
    question: Question


class QuestionClosed(Event, frozen=True, tag="question_closed"):
    """Answered, or withdrawn because its run stopped."""

    id: int


class NoticePosted(Event, frozen=True, tag="notice_posted"):
    notice: Notice


class Announced(Event, frozen=True, tag="announced"):
    """Something for the person that belongs to no history, such as a download's progress.

    One with the `topic` of an earlier one replaces it.
    """

    text: str
    problem: bool = False
    topic: str = ""


class ModeChanged(Event, frozen=True, tag="mode_changed"):
    mode: str
