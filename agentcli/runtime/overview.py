"""The half of a session that only looks: its runs, messages, figures and choices."""

import os
from contextlib import suppress
from typing import Literal

from msgspec import Struct

from agentcli.config.schema import MODES, ModeConfig, Permissions
from agentcli.errors import UsageError
from agentcli.events import ROOT, Event, MessageAdded, Notice, Question, RunInfo, RunKind, Stats
from agentcli.messages import Message, Role
from agentcli.models import keys
from agentcli.models.model import Model
from agentcli.models.providers import PROVIDERS
from agentcli.runtime import prompt
from agentcli.runtime.context import compaction
from agentcli.runtime.history import in_effect, size
from agentcli.runtime.money.savings import saved_by_delegation
from agentcli.runtime.run import Run
from agentcli.runtime.tree import Tree
from agentcli.tools.search import WALK

PARTS = {
    Role.USER: "messages",
    Role.NOTE: "messages",
    Role.WAKE: "messages",
    Role.ASSISTANT: "replies",
    Role.TOOL: "tool results",
    Role.REPORT: "subagents' reports",
    Role.SUMMARY: "summary",
}
_EDITS = {"ask": "asks before edits", "run": "edits freely", "no": "no edits"}
_COMMANDS = {
    "ask": "asks before commands",
    "sandbox": "commands run in the sandbox",
    "read_only": "only commands that read",
}


class ContextUse(Struct, frozen=True):
    window: int
    tokens: int
    parts: dict[str, int]  # estimates: the total, shared out by size


class Overview:
    def __init__(self, tree: Tree) -> None:
        self._tree = tree

    def runs(self) -> list[RunInfo]:
        """Parents come before their children."""
        return [run.info() for run in self._tree.runs.values()]

    def run(self, run_id: str) -> RunInfo:
        return self._tree.find(run_id).info()

    async def transcript(self, run_id: str = ROOT) -> list[Message]:
        """Every message of a run, up to the moment at which this returns."""
        run, later = self._tree.find(run_id), []  # those that come while the store is read

        def listen(event: Event) -> None:
            if isinstance(event, MessageAdded) and event.run == run.id:
                later.append(event.message)

        unsubscribe = run.tree.subscribe(listen)
        try:
            stored = await run.tree.journal.messages(run.id, 0, run.history.length)
            return [message for _, message in in_effect(stored + later)]
        finally:
            unsubscribe()

    def streaming(self, run_id: str) -> str:
        return "".join(self._tree.find(run_id).streamed)

    def notices(self) -> list[Notice]:
        return list(self._tree.desk.notices.values())

    def questions(self) -> list[Question]:
        return self._tree.desk.questions

    def stats(self) -> Stats:
        tree = self._tree
        return Stats(tree.root.account.tree, dict(tree.ledger.models), saved_by_delegation(tree))

    async def export(self, form: Literal["markdown", "json"]) -> str:
        """Every run, with its messages and its whole receipt."""
        from agentcli.runtime.stored import archive, export

        for run in self._tree.runs.values():
            run.save()
        return export.FORMS[form](await archive.read(self._tree.journal))

    async def context(self, run_id: str = ROOT) -> ContextUse:
        run = self._with_history(run_id)
        await run.history.load()
        brief = prompt.briefing(run)
        system = len(brief.system.encode())
        sizes = {"instructions": system, "tools": brief.bytes - system}
        for message in run.history.context:
            sizes[PARTS[message.role]] = sizes.get(PARTS[message.role], 0) + size(message)
        tokens, total = compaction.tokens(run), sum(sizes.values())
        return ContextUse(run.window, tokens, {k: n * tokens // total for k, n in sizes.items()})

    async def files(self) -> list[str]:
        workspace = self._tree.root.workspace
        found = await workspace.ripgrep(["--files", *WALK], workspace.root)
        return os.fsdecode(found.output).split("\0")[:-1]

    def model_choices(self) -> list[Model]:
        """The chat's, the configured ones, and the defaults of each provider that has a key."""
        models, choices = self._tree.models, []
        names = [models.main, *models.names(), models.small]
        for provider in PROVIDERS:
            if keys.find_key(provider.key_variable):
                names += [provider.model, provider.small_model]
        for name in dict.fromkeys(names):
            with suppress(UsageError):
                choices.append(models.resolve(name))
        return choices

    def permissions(self) -> Permissions:
        """The rules in force, saved approvals included."""
        return self._tree.gate.rules

    @property
    def effort(self) -> str | None:
        return self._tree.root.models[0].reasoning_effort

    @property
    def mode(self) -> str:
        return self._tree.gate.mode

    @property
    def modes(self) -> dict[str, str]:
        """What each allows, by name."""
        return {name: _described(mode) for name, mode in (MODES | self._tree.config.modes).items()}

    def _with_history(self, run_id: str) -> Run:
        run = self._tree.find(run_id)
        if run.plan.kind is RunKind.TEAM:
            raise UsageError(f"{run.id} is a team, and has no history of its own. Choose a member.")
        return run


def _described(mode: ModeConfig) -> str:
    alone = "; no subagents" if mode.spawn == "none" else ""
    return f"{_EDITS[mode.edits]}; {_COMMANDS[mode.commands]}{alone}"
