"""Taking a tool call through the gate, and asking the person where it says so.

Each `pass_` function returns when the call may go on, and otherwise raises ToolError.
"""

from __future__ import annotations

import asyncio
import re
import shlex
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from agentcli.errors import ToolError
from agentcli.events import Question, QuestionKind, RunKind
from agentcli.models.keys import KEY_HIDDEN
from agentcli.policy.action import Access, Action, Decision, Verdict
from agentcli.runtime.changes import straying
from agentcli.runtime.delegation.verdicts import strictest
from agentcli.runtime.reporting import reports
from agentcli.text import listing
from agentcli.tools.enclosure import Enclosure

if TYPE_CHECKING:
    from agentcli.runtime.call import Call
    from agentcli.runtime.run import Run

WANTS = {
    Access.READ: "wants to read",
    Access.EDIT: "wants to change",
    Access.COMMAND: "wants to run",
    Access.FETCH: "wants to fetch",
    Access.SEARCH: "wants to search the web for",
    Access.TOOL: "wants to call",
}
_PAUSES = re.compile(
    r"(?:^|[;&|(\n]|\bdo )[ \t]*(?:sleep|wait)\b|--wait\b|\b(?:run watch|kubectl wait)\b"
)


async def pass_gate(call: Call, action: Action) -> Verdict:
    run, tree = call.run, call.run.tree
    if action.access is Access.COMMAND and _PAUSES.search(action.target):
        call.waited = True
    if KEY_HIDDEN in action.diff and tree.models.redact(action.diff) != action.diff:
        raise ToolError(
            f"This would write {KEY_HIDDEN} over a real key, which you are not shown. "
            "Change the other lines with edit_file, and leave that one as it is."
        )
    if action.access is Access.EDIT:
        straying.check_edit(run, Path(action.target))
        await run.recorder.settled()  # so that its last command's changes are told from this one

    def judge() -> Verdict:
        return tree.gate.judge(action, run.scope)

    # Judging a command can mean looking through the files that it reaches.
    verdict = await asyncio.to_thread(judge) if action.access is Access.COMMAND else judge()
    if verdict.decision is Decision.ASK:
        await _ask(call, action, verdict, lambda: judge().decision is not Decision.ASK)
        tree.gate.approved(action)
        tree.desk.reconsider()  # others may be asking about the same host
        verdict = judge()  # the mode may have changed while the question was open
    verdict.raise_if_denied()
    call.begun |= action.access is not Access.READ
    if action.access is Access.TOOL and not action.read_only:
        await call.record_changes()
    return verdict


async def pass_command(call: Call, command: str, leave_sandbox: bool) -> Enclosure | None:
    """Returns the sandbox that the command has to run in, if any."""
    run, gate, sandbox = call.run, call.run.tree.gate, call.run.sandbox
    straying.check_command(run, command)
    usable = gate.wants_sandbox(run.scope) and not await sandbox.problem()
    action = Action(
        "bash",
        Access.COMMAND,
        command,
        sandbox=sandbox.temporary if usable else (),
        leaves_sandbox=leave_sandbox,
    )
    sandboxed = (await pass_gate(call, action)).sandboxed
    cannot_write = sandboxed and run.plan.read_only
    if not (cannot_write or await asyncio.to_thread(gate.only_reads, command, run.scope)):
        await call.record_changes()
    if not sandboxed:
        return None
    return Enclosure(sandbox, await asyncio.to_thread(gate.walls, run.scope))


async def pass_edits(call: Call, files: Sequence[Path], diff: str) -> None:
    """Several files under one question."""
    edits = [Action("edit_file", Access.EDIT, str(file)) for file in files]
    names = listing([reports.relative(call.run, str(file)) for file in files])
    if (verdict := strictest(call.run, edits)).decision is Decision.ASK:
        await _ask(call, Action("edit_file", Access.EDIT, names, diff), verdict)
        verdict = strictest(call.run, edits)
    verdict.raise_if_denied()


async def pass_long_read(call: Call, file: Path, wanted: int, total: int) -> None:
    """For a read of `wanted` of a file's `total` lines."""
    run, most = call.run, call.run.tree.config.wrappers.approve_bare_reads_over_lines
    if most and wanted > most and run.plan.kind is not RunKind.WRAPPER and not run.tree.yes:
        reason = f"It has {total:,} lines; a range of {most:,} or agentic_read_file would not ask."
        await _ask(call, Action("read_file", Access.READ, str(file)), Verdict(Decision.ASK, reason))


def nobody_to_ask(verdict: Verdict) -> ToolError:
    flags = " ".join(f"--allow {shlex.quote(rule)}" for rule in verdict.rules)
    ways = [flags, "" if verdict.needs_person else "--yes"]
    return ToolError(
        f"Refused: this needs approval, and there is nobody to ask. {verdict.reason} "
        f"The user can allow it with {' or '.join(filter(None, ways)) or 'a rule'}.",
        "Do not try to get round this; do what you can without it, and say what was refused.",
    )


def refused(reason: str) -> ToolError:
    if reason.strip():  # it may well name another way
        return ToolError(f"The user refused this. They said: {reason}")
    return ToolError("The user refused this.", "Do not try it another way.")


async def _ask(
    call: Call, action: Action, verdict: Verdict, moot: Callable[[], bool] | None = None
) -> None:
    run, tree = call.run, call.run.tree
    if call.approved:
        return
    if not tree.interactive:
        raise nobody_to_ask(verdict)
    question = Question(
        0,
        run.id,
        QuestionKind.TOOL,
        "wants to run outside the sandbox" if verdict.needs_person else WANTS[action.access],
        _subject(run, action),
        verdict.reason,
        tree.clean(action.diff),
        verdict.rules,
    )
    answer = await tree.desk.ask(run, question, moot, "" if call.begun else call.request.id)
    if not answer.approved:
        raise refused(answer.text)


def _subject(run: Run, action: Action) -> str:
    if action.access in (Access.READ, Access.EDIT):
        return reports.relative(run, action.target)
    return f"{action.tool} {action.target}" if action.access is Access.TOOL else action.target
