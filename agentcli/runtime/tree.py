"""What all the runs of one session share."""

from __future__ import annotations

import asyncio
import itertools
import logging
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING

from agentcli.errors import UsageError
from agentcli.events import ROOT, Event
from agentcli.models.client import Models
from agentcli.policy.gate import Gate
from agentcli.profiles.catalog import load_catalog
from agentcli.profiles.instructions import project_instructions, topics
from agentcli.runtime.changes.change_log import ChangeLog
from agentcli.runtime.changes.recorder import Recorder
from agentcli.runtime.desk import Desk
from agentcli.runtime.money.budget import Budget
from agentcli.runtime.money.ledger import Ledger
from agentcli.runtime.servers import Servers
from agentcli.workspace.sandbox import Sandbox

if TYPE_CHECKING:
    from pathlib import Path

    from agentcli.config.options import Options
    from agentcli.config.schema import Config
    from agentcli.models.model import Model
    from agentcli.runtime.prompt import Briefing
    from agentcli.runtime.run import Run
    from agentcli.store.journal import Journal
    from agentcli.tools.tool import Tool

log = logging.getLogger(__name__)


class Tree:
    def __init__(
        self,
        config: Config,
        options: Options,
        journal: Journal,
        work: Callable[[Run], Awaitable[None]],
        *,
        interactive: bool,
    ) -> None:
        self.config = config
        self.folder = options.folder
        self.journal = journal
        self.work = work  # what a run's task does; it lies above everything that starts one
        self.interactive = interactive
        self.yes = options.yes
        self.listeners: list[Callable[[Event], None]] = []
        self.gate = Gate(config, options)
        # Read-only runs have their own, so they cannot act through another's server or files.
        self.sandboxes = {read_only: Sandbox(config.pass_env) for read_only in (False, True)}
        self.catalog = load_catalog(config, options.folder)
        self.instructions = project_instructions(options.folder, self.catalog.faults)
        self.topics = topics(options.folder)
        self.subfolders: dict[Path, list[Path]] = {}  # the instruction files of those seen
        self.models = Models(config, self.emit)
        self.recorder = Recorder.of_project(options.folder, journal.id)
        self.changes = ChangeLog(journal)
        self.ledger = Ledger(journal)
        self.budget = Budget()
        self.desk = Desk(journal, self.emit)
        self.slots = asyncio.Semaphore(config.limits.max_running)
        self.runs: dict[str, Run] = {}
        self.added: dict[str, Tool] = {}  # tools that only this session has
        self.servers = Servers(self)
        self.briefings: dict[object, Briefing] = {}
        self.windows: dict[str, int] = {}  # by model, where a refusal has shown a smaller one
        self.outputs: dict[str, int] = {}  # and where one has shown that it must ask for less
        self.letter_ids = itertools.count(1)
        self.muted = False  # nothing wakes the chat until the person writes
        self.open = False  # runs start only between the session's `start` and `close`
        journal.redact = self.models.redact

    @property
    def root(self) -> Run:
        return self.runs[ROOT]

    def find(self, run_id: str) -> Run:
        if run := self.runs.get(run_id.strip().lower()):
            return run
        raise UsageError(f"There is no run {run_id!r}. The runs are: {', '.join(self.runs)}.")

    def subscribe(self, listener: Callable[[Event], None]) -> Callable[[], None]:
        self.listeners.append(listener)
        return lambda: self.listeners.remove(listener)

    def emit(self, event: Event) -> None:
        for listener in self.listeners:
            try:
                listener(event)
            except Exception:  # a front end's fault must not cost a run its work
                log.exception("A listener failed on %s", type(event).__name__)

    def window(self, model: Model) -> int:
        """In tokens. A server that refuses what should fit shows that it is smaller."""
        return self.windows.get(model.name, model.context_tokens)

    def keep(self, **settings: object) -> None:
        """A resume goes on with these settings."""
        self.journal.settings.update(settings)
        self.journal.save_session()

    async def release(self) -> None:
        """End every process and connection that the runs shared. Their tasks must have ended."""
        await self.servers.close()
        await self.root.jobs.close("It was stopped when agentcli ended")
        await self.root.workspace.close()
        await self.recorder.settled()
        for sandbox in self.sandboxes.values():
            await sandbox.close()
        await self.models.close()

    def hidden_env(self) -> frozenset[str]:
        """The variables that no command sees."""
        return self.models.secret_names() - set(self.config.pass_env)

    def clean(self, text: str) -> str:
        """Make outside text fit to store and send: valid Unicode, and no model key."""
        return self.models.redact(text.encode(errors="replace").decode())
