"""A session as Markdown or JSON. In Markdown all outside text is code, so none of it is markup."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

import msgspec

from agentcli.events import RunInfo, Spend
from agentcli.messages import Message
from agentcli.runtime.history import SPEAKERS
from agentcli.runtime.stored import plain_data
from agentcli.runtime.stored.archive import Archive
from agentcli.text import count, duration, local_time, money, plain

_TICKS = re.compile("`+")


def as_json(archive: Archive) -> str:
    runs = [
        plain_data.run(run)
        | {
            "todo": msgspec.to_builtins(run.todo),
            "messages": [_message_data(message) for message in archive.messages[run.id]],
        }
        for run in archive.runs
    ]
    whole = {
        "session": archive.id,
        "title": archive.title,
        "folder": archive.folder,
        "created_at": archive.created_at,
        "stats": plain_data.totals(archive.total, archive.models),
        "notices": msgspec.to_builtins(archive.notices),
        "runs": runs,
    }
    return json.dumps(whole, indent=2) + "\n"


def as_markdown(archive: Archive) -> str:
    head = [
        f"Title: {_code(archive.title)}",
        f"Folder: {_code(archive.folder)}",
        f"Started: {local_time(archive.created_at)}",
        f"Spent: {spent(archive.total)}",
        *(f"On {_code(name)}: {spent(spend)}" for name, spend in archive.models.items()),
    ]
    parts = [f"# Session {archive.id}", _bullets(head)]
    if archive.notices:
        notices = (f"{n.run}, {n.kind} ({n.severity}): {_code(n.text)}" for n in archive.notices)
        parts += ["## Inbox", _bullets(notices)]
    for run in archive.runs:
        parts += [f"## {run.id}: {_code(run.agent)}, {_code(run.title)}", _bullets(receipt(run))]
        if (check := run.receipt.verify) and check.output:
            parts += ["### End of the verify command's output", _block(check.output)]
        if run.parent and run.result:
            parts += ["### Result", _block(run.result)]
        for message in archive.messages[run.id]:
            parts += _message(message)
    return "\n\n".join(parts) + "\n"


FORMS = {"markdown": as_markdown, "json": as_json}


def receipt(run: RunInfo) -> Iterator[str]:
    """All of it, one fact a line."""
    seen = run.receipt
    yield f"Status: {run.status}" + (f", {_code(run.activity)}" if run.activity else "")
    if run.parent:
        yield f"Parent: {run.parent}"
        yield f"Goal: {_code(run.goal)}"
    if run.model:
        yield f"Model: {_code(run.model)}"
    yield f"Spent: {spent(run.own)}, in {duration(run.seconds)}, of a cap of {money(run.max_cost)}"
    if run.tree != run.own:
        yield f"With its subagents: {spent(run.tree)}"
    if run.wake_at:
        yield f"Next wake: {local_time(run.wake_at)}"
    yield f"Tool calls: {seen.tool_calls:,}"
    yield f"Files changed: {_codes(seen.files_changed) or 'none'}"
    if seen.files_unpinned:
        yield f"Changed while other runs had commands going too: {_codes(seen.files_unpinned)}"
    if tree := run.worktree:
        yield f"Worktree: {tree.state}, +{tree.added} -{tree.removed}, {_code(tree.path)}"
    for command in seen.commands:
        code = "was stopped" if command.exit_code is None else f"exited {command.exit_code}"
        yield f"Ran {_code(command.command)}: {code}"
    if check := seen.verify:
        outcome = "passed" if check.passed else "FAILED"
        yield f"Verify {_code(check.command)}: {outcome} on try {check.tries}"
    if seen.tests_changed:
        yield f"Test files changed: {_codes(seen.tests_changed)}"
    for cited in seen.citations:
        verdict = "holds" if cited.holds else "unverified"
        note = f", {_code(cited.note)}" if cited.note else ""
        yield f"Citation {_code(f'{cited.path}:{cited.line}')}: {verdict}{note}"


def spent(spend: Spend) -> str:
    about = "about " if spend.estimated else ""
    tokens = f"{spend.input_tokens:,} in ({spend.cached_tokens:,} cached) / {spend.output_tokens:,}"
    return f"{money(spend, 4)}, {count(spend.turns, 'turn')}, {about}{tokens} out"


def _message(message: Message) -> Iterator[str]:
    yield f"### {SPEAKERS[message.role]}" + (" (failed)" if message.failed else "")
    if message.reasoning:
        yield from ("Reasoning:", _block(message.reasoning))
    if message.text:
        yield _block(message.text)
    if message.images:
        yield f"With {count(len(message.images), 'image')}, which the JSON export holds."
    for call in message.calls:
        yield from (f"Calls {_code(call.name)}:", _block(call.arguments, "json"))
    if message.diff:
        yield _block(message.diff, "diff")


def _message_data(message: Message) -> dict[str, Any]:
    """Without what only its provider can read."""
    calls = tuple(msgspec.structs.replace(call, extra={}) for call in message.calls)
    bare = msgspec.structs.replace(message, extra={}, issuer="", calls=calls)
    return {"role": message.role, "text": message.text, **msgspec.to_builtins(bare)}


def _bullets(lines: Iterable[str]) -> str:
    return "\n".join(f"- {line}" for line in lines)


def _block(text: str, language: str = "text") -> str:
    text = plain(text).rstrip("\n")
    fence = _fence(text, least=3)
    return f"{fence}{language}\n{text}\n{fence}"


def _code(text: str) -> str:
    text = " ↵ ".join(plain(text).strip().splitlines()) or " "
    fence = _fence(text, least=1)
    return f"{fence} {text} {fence}" if "`" in text else f"`{text}`"


def _codes(names: Iterable[str]) -> str:
    return ", ".join(map(_code, names))


def _fence(text: str, least: int) -> str:
    return "`" * max(least, max(map(len, _TICKS.findall(text)), default=0) + 1)
