"""Figures and lists that a front end shows on request."""

import os
from contextlib import suppress

from msgspec import Struct

from agentcli.config.schema import MODES
from agentcli.errors import UsageError
from agentcli.events import Event, MessageAdded
from agentcli.messages import Message, Role
from agentcli.models import keys
from agentcli.models.model import Model
from agentcli.models.providers import PROVIDERS
from agentcli.runtime import prompt
from agentcli.runtime.context import compaction
from agentcli.runtime.history import in_effect, size
from agentcli.runtime.run import Run
from agentcli.runtime.tree import Tree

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


async def transcript(run: Run) -> list[Message]:
    later = []  # those that come while the store is read

    def listen(event: Event) -> None:
        if isinstance(event, MessageAdded) and event.run == run.id:
            later.append(event.message)

    unsubscribe = run.tree.subscribe(listen)
    try:
        stored = await run.tree.journal.messages(run.id, 0, run.history.length)
        return [message for _, message in in_effect(stored + later)]
    finally:
        unsubscribe()


async def context_use(run: Run) -> ContextUse:
    await run.history.load()
    brief = prompt.briefing(run)
    system = len(brief.system.encode())
    sizes = {"instructions": system, "tools": brief.bytes - system}
    for message in run.history.context:
        sizes[PARTS[message.role]] = sizes.get(PARTS[message.role], 0) + size(message)
    tokens, total = compaction.tokens(run), sum(sizes.values())
    return ContextUse(run.window, tokens, {k: n * tokens // total for k, n in sizes.items()})


def describe_mode(tree: Tree, name: str) -> str:
    mode = (MODES | tree.config.modes)[name]
    alone = "; no subagents" if mode.spawn == "none" else ""
    return f"{_EDITS[mode.edits]}; {_COMMANDS[mode.commands]}{alone}"


def model_choices(tree: Tree) -> list[Model]:
    """The chat's, the configured ones, and the defaults of each provider that has a key."""
    names = [tree.models.main, *tree.models.names(), tree.models.small]
    for provider in PROVIDERS:
        if keys.find_key(provider.key_variable):
            names += [provider.model, provider.small_model]
    models = []
    for name in dict.fromkeys(names):
        with suppress(UsageError):
            models.append(tree.models.resolve(name))
    return models


async def project_files(run: Run) -> list[str]:
    arguments = ["--files", "--hidden", "--no-require-git", "--glob=!.git", "--null"]
    found = await run.workspace.ripgrep(arguments, run.workspace.root)
    return os.fsdecode(found.output).split("\0")[:-1]
