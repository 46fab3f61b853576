"""One tool call in progress. It is the context that the tool is given."""

from __future__ import annotations

import asyncio
import re
import shlex
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from agentcli.errors import ToolError
from agentcli.events import Question, QuestionKind, RunKind, ToolProgressed
from agentcli.models.keys import KEY_HIDDEN
from agentcli.policy.action import Access, Action, Decision, Verdict
from agentcli.runtime import reports, straying, undo
from agentcli.runtime.verdicts import strictest
from agentcli.text import listing
from agentcli.tools.enclosure import Enclosure

if TYPE_CHECKING:
    from agentcli.messages import ToolCall
    from agentcli.runtime.run import Run
    from agentcli.tools.jobs import Jobs
    from agentcli.tools.trail import Trail
    from agentcli.workspace import Workspace

MAX_RESULT_BYTES = 50_000
MIN_RESULT_BYTES = 2_000

WANTS = {
    Access.READ: "wants to read",
    Access.EDIT: "wants to change",
    Access.COMMAND: "wants to run",
    Access.FETCH: "wants to fetch",
    Access.SEARCH: "wants to search the web for",
    Access.TOOL: "wants to call",
}
_TASK_OUTPUT = re.compile(r"/tasks/([^/]+)/(output\.md|changes\.diff)")
_PAUSES = re.compile(
    r"(?:^|[;&|(\n]|\bdo )\s*(?:sleep|wait)\b|--wait\b|\b(?:run watch|kubectl wait)\b"
)


class Call:
    def __init__(self, run: Run, request: ToolCall, siblings: int = 1) -> None:
        """`siblings` is how many calls its reply holds. Their results share the window."""
        self.run = run
        self.request = request
        self.siblings = siblings
        self.tools: Collection[str] = ()  # that its run has
        self.output = ""
        self.waited = False  # so that repeating it is polling, and no stall
        self.ends_turn = False
        self._recording = False
        self._begun = False  # it has been let do more than read a file

    @property
    def workspace(self) -> Workspace:
        return self.run.workspace

    @property
    def trail(self) -> Trail:
        return self.run.record.trail

    @property
    def jobs(self) -> Jobs:
        return self.run.jobs

    @property
    def lasting(self) -> bool:
        return self.run.lasting

    @property
    def max_bytes(self) -> int:
        window = self.run.window  # at 4 bytes a token, a quarter of the window
        return max(min(MAX_RESULT_BYTES, window // self.siblings), MIN_RESULT_BYTES)

    @property
    def searxng_url(self) -> str | None:
        return self.run.tree.config.web.searxng_url

    async def permit_command(self, command: str, leave_sandbox: bool) -> Enclosure | None:
        run, gate, sandbox = self.run, self.run.tree.gate, self.run.sandbox
        straying.check_command(run, command)
        usable = gate.wants_sandbox(run.scope) and not await sandbox.problem()
        action = Action(
            "bash",
            Access.COMMAND,
            command,
            sandbox=sandbox.temporary if usable else (),
            leaves_sandbox=leave_sandbox,
        )
        sandboxed = (await self.permit(action)).sandboxed
        if not (sandboxed and run.plan.read_only) and await asyncio.to_thread(
            self._may_change, command
        ):
            await self.record_changes()
        if not sandboxed:
            return None
        return Enclosure(sandbox, await asyncio.to_thread(gate.walls, run.scope))

    def finish(self) -> None:
        if self._recording:
            self._recording = False
            self.run.recorder.after_command(self.run)

    async def wrote(self, file: Path, before: bytes | None, after: bytes) -> None:
        await self.run.recorder.edited(self.run, file, before, after)

    async def permit_edits(self, files: Sequence[Path], diff: str) -> None:
        """Several files under one question."""
        edits = [Action("edit_file", Access.EDIT, str(file)) for file in files]
        names = listing([reports.relative(self.run, str(file)) for file in files])
        whole = Action("edit_file", Access.EDIT, names, diff)
        if (verdict := strictest(self.run, edits)).decision is Decision.ASK:
            await self._ask(whole, verdict)
            verdict = strictest(self.run, edits)
        if verdict.decision is Decision.DENY:
            raise ToolError(verdict.reason)

    async def permit(self, action: Action) -> Verdict:
        run, tree = self.run, self.run.tree
        if action.access is Access.COMMAND and _PAUSES.search(action.target):
            self.waited = True
        if KEY_HIDDEN in action.diff and tree.models.redact(action.diff) != action.diff:
            raise ToolError(
                f"This would write {KEY_HIDDEN} over a real key, which you are not shown. "
                "Change the other lines with edit_file, and leave that one as it is."
            )
        if action.access is Access.EDIT:
            straying.check_edit(run, Path(action.target))
            await (
                run.recorder.settled()
            )  # so that its last command's changes are told from this one

        def judge() -> Verdict:
            return tree.gate.judge(action, run.scope)

        # Judging a command can mean looking through the files that it reaches.
        verdict = await asyncio.to_thread(judge) if action.access is Access.COMMAND else judge()
        if verdict.decision is Decision.ASK:
            await self._ask(action, verdict, lambda: judge().decision is not Decision.ASK)
            tree.gate.approved(action)
            tree.desk.reconsider()  # others may be asking about the same host
            verdict = judge()  # the mode may have changed while the question was open
        if verdict.decision is Decision.DENY:
            raise ToolError(verdict.reason)
        self._begun |= action.access is not Access.READ
        if action.access is Access.TOOL and not action.read_only:
            await self.record_changes()
        return verdict

    async def record_changes(self) -> None:
        """From now until the call finishes, what changes in the run's folder can be undone."""
        if not self._recording:
            await self.run.recorder.before_command(self.run)
            self._recording = True

    async def before_read(
        self, file: Path, version: str, lines: int, total: int, whole: bool
    ) -> None:
        """Keep a bare read from undoing what a wrapper saves."""
        run, most = self.run, self.run.tree.config.wrappers.approve_bare_reads_over_lines
        run.just_read.add(file)
        if whole and run.digested.pop(file, None) == version:
            raise ToolError(
                "This file has not changed since its digest, whose cited lines were copied from "
                "it by the runtime. Read the range that you need with offset and limit, or ask "
                "agentic_read_file a narrower question. To have all of it, repeat this call."
            )
        bare = run.plan.kind is not RunKind.WRAPPER
        if most and bare and not run.tree.yes and (total if whole else lines) > most:
            reason = (
                f"It has {total:,} lines; a range of {most:,} or agentic_read_file would not ask."
            )
            await self._ask(
                Action("read_file", Access.READ, str(file)), Verdict(Decision.ASK, reason)
            )

    def may_read(self, path: Path) -> bool:
        return self.run.tree.gate.may_read(path, self.run.scope)

    def progress(self, text: str) -> None:
        self.run.emit(ToolProgressed(self.run.id, self.request.id, self.run.tree.clean(text)))

    async def internal_file(self, path: str) -> str | None:
        if match := _TASK_OUTPUT.fullmatch(path):
            if (other := self.run.tree.find(match[1])) in self.run.lineage:
                raise ToolError(f"{other.id} is you or above you. Only others' output can be read.")
            if match[2] == "output.md":
                return reports.output(other)
            diff = await undo.diff(self.run.tree, other.id)
            if not all(self.may_read(self.run.recorder.top / name) for name in diff.files):
                raise ToolError(
                    "That diff holds a file that you may not read. The user can see it."
                )
            return diff.text
        return None

    async def _ask(
        self, action: Action, verdict: Verdict, moot: Callable[[], bool] | None = None
    ) -> None:
        run, tree = self.run, self.run.tree
        if not tree.interactive:
            raise nobody_to_ask(verdict)
        question = Question(
            0,
            run.id,
            QuestionKind.TOOL,
            "wants to run outside the sandbox" if verdict.needs_person else WANTS[action.access],
            self._subject(action),
            verdict.reason,
            tree.clean(action.diff),
            verdict.rules,
        )
        answer = await tree.desk.ask(run, question, moot, "" if self._begun else self.request.id)
        if not answer.approved:
            raise refused(answer.text)

    def _may_change(self, command: str) -> bool:
        return not self.run.tree.gate.only_reads(command, self.run.scope)

    def _subject(self, action: Action) -> str:
        if action.access in (Access.READ, Access.EDIT):
            return reports.relative(self.run, action.target)
        return f"{action.tool} {action.target}" if action.access is Access.TOOL else action.target


def nobody_to_ask(verdict: Verdict) -> ToolError:
    flags = " ".join(f"--allow {shlex.quote(rule)}" for rule in verdict.rules)
    ways = [flags, "" if verdict.needs_person else "--yes"]
    return ToolError(
        f"Refused: this needs approval, and there is nobody to ask. {verdict.reason} "
        f"The user can allow it with {' or '.join(filter(None, ways)) or 'a rule'}. "
        "Do not try to get round this; do what you can without it, and say what was refused."
    )


def refused(reason: str) -> ToolError:
    said = f" They said: {reason}" if reason.strip() else ""
    return ToolError(f"The user refused this. Do not try it another way.{said}")
