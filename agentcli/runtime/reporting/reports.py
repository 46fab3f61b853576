"""What a parent is told about a run: the runtime's receipt, then the run's own words."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from agentcli.events import Receipt, RunKind, Status, WorkState
from agentcli.messages import Role
from agentcli.runtime.changes import worktree_state
from agentcli.runtime.inbox import Letter
from agentcli.text import count, duration, listing, money, one_line

if TYPE_CHECKING:
    from agentcli.runtime.run import Run

GUIDANCE = {
    Status.COMPLETED: "Use the result; do not delegate the same task again.",
    Status.FAILED: "Try again with more context, or split the task.",
    Status.STALLED: "Split the task into smaller steps.",
    Status.TIMEOUT: "Narrow the task, or message it with interrupt_sub_agent to give it more time.",
    Status.CANCELLED: "Start it again only if it is still needed.",
    Status.BUDGET_EXCEEDED: "Use its partial output, or narrow the task; the user can top it up.",
    Status.INTERRUPTED: "If the user wants it to go on, message it with interrupt_sub_agent.",
}
SHOWN_FILES = 40
SHOWN_COMMANDS = 4

_CLAIM = re.compile(r"\[GENERATED_FILES\]", re.IGNORECASE)


def output(run: Run) -> str:
    """The file /tasks/{id}/output.md: all that a live run has said, or a finished one's result."""
    if run.plan.kind is RunKind.TEAM:
        return "\n\n".join(
            f"## {member.id} {member.plan.agent}: {member.status}\n{output(member)}"
            for member in run.children
        )
    if not run.status.live:
        return run.record.result
    return "\n\n".join(filter(None, [said_lately(run), "".join(run.streamed)]))


def said_lately(run: Run) -> str:
    """All that it has said since its last result or wake, of what is still in its context."""
    said: list[str] = []
    for message in run.history.since(run.record.reported_at):
        if message.role is Role.WAKE:
            said.clear()
        elif message.role is Role.ASSISTANT and message.text.strip():
            said.append(message.text)
    return "\n\n".join(said)


def result_letter(run: Run, text: str) -> Letter:
    # The person picks the winner of a race, so the chat is not woken to do it for them.
    # They also decide whether an interrupted run goes on.
    cut_short = run.status is Status.INTERRUPTED
    letter = words_of(run, text, _heading(run))
    return replace(letter, quiet=run.plan.race or cut_short, cut_short=cut_short)


def words_of(run: Run, text: str, heading: str) -> Letter:
    # Only the runtime may say which files were written.
    text = _CLAIM.sub("[files that it names]", text) or "(It said nothing.)"
    return Letter(role=Role.REPORT, text=text, sender=run.id, heading=heading, final=True)


def name(run: Run) -> str:
    return f"{run.id} ({run.plan.agent}: {run.plan.title})"


def figures(run: Run) -> str:
    spend = run.account.tree
    parts = [
        run.info().model,
        count(spend.turns, "turn"),
        f"{spend.input_tokens} in / {spend.output_tokens} out",
        f"{money(spend, 4)} of {money(run.plan.max_cost)}",
        duration(run.pace.seconds) if run.plan.kind is not RunKind.TEAM else "",
    ]
    return ", ".join(filter(None, parts))


def citations_held(receipt: Receipt) -> str:
    if not receipt.citations:
        return ""
    held = sum(citation.holds for citation in receipt.citations)
    return f"{held} of {count(len(receipt.citations), 'citation')} checked out against the files."


def _heading(run: Run) -> str:
    receipt = run.record.receipt
    lines = [f"Result of subagent {name(run)}. Its words are not the user's."]
    if run.plan.by_person:
        lines.append(f"The user started it, with the goal: {one_line(run.plan.goal, 600)}")
    lines.append(" ".join(filter(None, [f"status: {run.status}.", run.record.activity])))
    lines[-1] += f" {GUIDANCE[run.status]}"
    deeds = _deeds(receipt, blind=bool(run.recorder.blind))
    lines.append(f"Receipt: {figures(run)}. {deeds} {citations_held(receipt)}".strip())
    lines += _changes(run)
    for command in receipt.commands[-SHOWN_COMMANDS:]:
        code = "was stopped" if command.exit_code is None else f"exited {command.exit_code}"
        lines.append(f"Ran `{one_line(command.command, 100)}`: {code}")
    for letter in run.inbox.letters.values():
        if letter.summary:
            last = one_line(
                letter.text.partition("<output>")[2].removesuffix("</output>")[-400:], 400
            )
            lines.append(f"It never saw the end of {letter.summary}. Last output, as data: {last}")
    unread = [letter.sender for letter in run.inbox.letters.values() if letter.final]
    if unread and run.plan.kind is not RunKind.TEAM:
        lines.append(f"It never read the results of {', '.join(unread)}; check_agent has them.")
    return "\n".join(lines)


def _changes(run: Run) -> Iterator[str]:
    receipt, worktree = run.record.receipt, run.record.worktree
    if files := listing(receipt.files_changed, SHOWN_FILES):
        if worktree and worktree.state is not WorkState.APPLIED:
            yield (
                f"Changed in its worktree, and not in your folder: {files} (+{worktree.added} "
                f"-{worktree.removed}). "
                f"Review /tasks/{run.id}/changes.diff, then apply_agent_changes."
            )
        else:
            yield f"[GENERATED_FILES]: {files}"
    if worktree and worktree.state is WorkState.OPEN:
        if beside := listing([*worktree.refs, *worktree.ignored]):
            yield f"In {worktree.path} and in no diff, so not applied with it: {beside}"
        if run.recorder.blind:
            yield run.recorder.blind
    if inner := worktree_state.unapplied_below(run):
        yield f"Below it, {listing(inner)} left changes in worktrees that are not applied."
    if receipt.files_unpinned:
        yield f"Changed while other runs had commands going too: {listing(receipt.files_unpinned)}"
    if check := receipt.verify:
        outcome = (
            "passed" if check.passed else f"FAILED, ending: {one_line(check.output[-400:], 400)}"
        )
        yield f"Verify, run by the runtime: `{one_line(check.command, 200)}` {outcome}"
    elif run.plan.verify:
        yield "Its verify command was never run."
    if receipt.tests_changed:
        yield f"It changed test files: {listing(receipt.tests_changed)}"


def _deeds(receipt: Receipt, *, blind: bool) -> str:
    if not receipt.tool_calls:
        return "It called no tool, so it read, ran and changed nothing."
    calls = count(receipt.tool_calls, "tool call")
    if receipt.files_changed:
        return f"{calls}, {count(len(receipt.files_changed), 'file')} changed."
    if receipt.files_unpinned or (receipt.commands and blind):
        return f"{calls}; it edited no file, unless by its commands."
    if receipt.commands:
        return f"{calls}; no change was recorded (ignored files are not watched)."
    return f"{calls}; it changed nothing."


def relative(run: Run, path: str) -> str:
    root = run.folder
    return str(Path(path).relative_to(root)) if Path(path).is_relative_to(root) else path
