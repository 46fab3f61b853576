"""One agent at work: its state, and its place in the tree."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from typing import TYPE_CHECKING

from msgspec.structs import replace

from agentcli.errors import UsageError
from agentcli.events import Event, RunChanged, RunInfo, RunKind, Status
from agentcli.policy.action import Scope
from agentcli.profiles.profile import Profile
from agentcli.runtime import jobs
from agentcli.runtime.held import Held
from agentcli.runtime.history import History
from agentcli.runtime.inbox import Inbox
from agentcli.runtime.money.ledger import Account
from agentcli.runtime.pace import Pace
from agentcli.runtime.signal import Signal
from agentcli.tools.jobs import Jobs
from agentcli.workspace.folder import Folder
from agentcli.workspace.worktree import environment

if TYPE_CHECKING:
    import asyncio
    from pathlib import Path

    from agentcli.config.translate import Ruling
    from agentcli.models.model import Model
    from agentcli.runtime.changes.recorder import Recorder
    from agentcli.runtime.record import Ending, Plan, Record
    from agentcli.runtime.tree import Tree
    from agentcli.workspace import Workspace
    from agentcli.workspace.sandbox import Sandbox


class Run:
    def __init__(self, tree: Tree, record: Record) -> None:
        self.tree = tree
        self.record = record
        self.id = record.id
        self.parent = tree.runs[record.parent] if record.parent else None
        self.lineage: tuple[Run, ...] = (self, *self.parent.lineage) if self.parent else (self,)
        self.children: list[Run] = []
        self.live_children: set[Run] = set()
        self.history = History(self)
        self.inbox = Inbox(self)
        self.pace = Pace(self)
        self.held = Held(self)
        self.jobs = Jobs(partial(jobs.announce, self))
        self.account = Account()
        self.changed = Signal()  # a letter came, or it or a descendant ended or began to rest
        # Its task, kept by lifecycle.py
        self.task: asyncio.Task[None] | None = None
        self.ending: Ending | None = None  # set from the moment that its end is decided
        self.cancellable = False
        self.start_again = False  # it was called on while it was ending
        self.deferred = False  # its next wake is left to a later process
        # Kept by delegation/
        self.polled: Counter[object] = Counter()  # its looks at children, with no news since
        self.spawned = 0  # by it and its descendants, since its last prompt or wake
        self.digested: dict[Path, str] = {}  # versions of files that a wrapper has just read
        self.cited: dict[tuple[str, int], str] = {}  # the lines that a wrapper's result cites
        self.relay: Callable[[Event], None] | None = None  # to the call that waits for it
        # Kept by context/
        self.focus: str | None = None  # set when the person has asked for a compaction
        self.just_read: set[Path] = set()  # files, since its last request
        self.skill_rules: tuple[Ruling, ...] = ()  # until the person's next message
        self.skill_files: tuple[Ruling, ...] = ()  # let it read what belongs to its skills
        # For the screen
        self.streamed: list[str] = []
        self.context_used = 0.0
        tree.runs[self.id] = self
        if self.parent:
            self.parent.children.append(self)

    @property
    def plan(self) -> Plan:
        return self.record.plan

    @property
    def status(self) -> Status:
        return self.record.status

    @property
    def profile(self) -> Profile:
        profile = self.tree.catalog.find(self.plan.agent)
        if not isinstance(profile, Profile):
            raise UsageError(f"{profile.name} is a team, and this run needs a profile.")
        return profile

    @property
    def models(self) -> list[Model]:
        return [self.tree.models.resolve(name) for name in self.plan.models]

    @property
    def window(self) -> int:
        return self.tree.window(self.tree.models.resolve(self.plan.agents[0].models[0]))

    @property
    def depth(self) -> int:
        """A team is no level of its own: its members stand where it does."""
        return sum(run.plan.kind is not RunKind.TEAM for run in self.lineage) - 1

    @property
    def dormant(self) -> bool:
        """It and all below it wait for a wake or for the person, so no result is near."""
        record = self.record
        expects = record.wake or record.conversing or self.live_children
        return record.resting and bool(expects) and all(c.dormant for c in self.live_children)

    @property
    def lasting(self) -> bool:
        """An answer does not end the chat, so its processes live from one prompt to the next."""
        return not self.parent and self.tree.interactive

    @property
    def sandbox(self) -> Sandbox:
        return self.tree.sandboxes[self.plan.read_only]

    @cached_property
    def home(self) -> Run | None:
        """The run whose worktree it works in. None in the project itself."""
        return next((run for run in self.lineage if run.plan.isolated), None)

    @cached_property
    def recorder(self) -> Recorder:
        if self.home is self:
            return self.tree.recorder.of_worktree(f"{self.tree.journal.id}-{self.id}")
        return (self.home or self.tree).recorder

    @cached_property
    def folder(self) -> Path:
        return self.recorder.top / self.tree.folder.relative_to(self.tree.recorder.top)

    @cached_property
    def workspace(self) -> Workspace:
        env = environment(self.tree.recorder.top, self.recorder.top) if self.home else None
        return Folder(self.folder, self.tree.hidden_env, self.sandbox.outside, env)

    @property
    def scope(self) -> Scope:
        temporary = self.sandbox.temporary[:1]  # outside, /tmp is the machine's
        copy = self.recorder.top if self.home else None
        may_edit = self.plan.may_edit or bool(copy)
        owner = self.parent if self.parent and self.plan.kind is RunKind.WRAPPER else self
        profile = self.tree.catalog.profiles.get(owner.plan.agent)
        # In this order, a skill lifts none of the profile's rules, nor they any of the skill's.
        lent = (*owner.skill_files, *owner.skill_rules)
        rules = (
            *(ruling for ruling in lent if ruling[0] == "allow"),
            *(profile.rules if profile else ()),
            *(ruling for ruling in lent if ruling[0] != "allow"),
        )
        root, never_asks = self.workspace.root, bool(profile and profile.never_asks)
        return Scope(root, self.plan.read_only, may_edit, temporary, copy, rules, never_asks)

    async def measure(self) -> None:
        """Before anything is cut to its window or priced, since its server may decide both."""
        await self.tree.models.measure(self.plan.models, self.pace.waiting)

    def sharing_folder(self) -> list[Run]:
        """It, and those of its descendants that have no worktree of their own."""
        return [run for run in (self, *self.descendants()) if run.home is self.home]

    def descendants(self) -> Iterator[Run]:
        for child in self.children:
            yield child
            yield from child.descendants()

    def signal_rest(self) -> None:
        for run in self.lineage:
            run.changed.fire()

    def emit(self, event: Event) -> None:
        self.tree.emit(event)
        if self.relay:
            self.relay(event)

    def show(self, status: Status, activity: str = "") -> None:
        if (status, activity) != (self.status, self.record.activity):
            self.record.status, self.record.activity = status, activity
            self.publish()

    def doing(self, activity: str) -> None:
        if self.status is Status.RUNNING:
            self.show(Status.RUNNING, activity)

    def publish(self) -> None:
        self.tree.emit(RunChanged(self.info()))

    def amend(self, **changes: object) -> None:
        self.record.plan = replace(self.plan, **changes)
        self.save()
        self.publish()

    def save(self) -> None:
        if not self.tree.journal.title:
            return
        record = replace(self.record, seconds=self.pace.seconds)
        if self.status.live and not (record.resting or record.answered or record.held):
            # What it has read grows with every step. After a crash it can be read again.
            record.trail = replace(record.trail, seen={}, versions={})
        self.tree.journal.save_run(record.number, record)

    def info(self) -> RunInfo:
        return self.record.info(self.account, self.context_used, self.pace.since)
