"""One tool call in progress. It is the context that the tool is given."""

from __future__ import annotations

import re
import time
from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING

from agentcli.errors import ToolError
from agentcli.events import ToolProgressed
from agentcli.policy.action import Action, Verdict
from agentcli.runtime import permission
from agentcli.runtime.changes import undo
from agentcli.runtime.reporting import reports
from agentcli.tools.enclosure import Enclosure

if TYPE_CHECKING:
    from agentcli.messages import ToolCall
    from agentcli.runtime.run import Run
    from agentcli.tools.jobs import Jobs
    from agentcli.tools.trail import Trail
    from agentcli.workspace import Workspace

MAX_RESULT_BYTES = 50_000
MIN_RESULT_BYTES = 2_000
DIGESTED = (  # a bare read would undo what the wrapper saved
    "This file has not changed since its digest, whose cited lines were copied from "
    "it by the runtime. Read the range that you need with offset and limit, or ask "
    "agentic_read_file a narrower question. To have all of it, repeat this call."
)

_TASK_OUTPUT = re.compile(r"/tasks/([^/]+)/(output\.md|changes\.diff)")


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
        self.approved = False  # the person has said yes to it beforehand
        self.begun = False  # it has been let do more than read a file
        self._recording_since = 0.0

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

    async def permit(self, action: Action) -> Verdict:
        return await permission.pass_gate(self, action)

    async def permit_command(self, command: str, leave_sandbox: bool) -> Enclosure | None:
        return await permission.pass_command(self, command, leave_sandbox)

    async def before_read(
        self, file: Path, version: str, lines: int, total: int, whole: bool
    ) -> None:
        self.run.just_read.add(file)
        if whole and self.run.digested.pop(file, None) == version:
            raise ToolError(DIGESTED)
        await permission.pass_long_read(self, file, total if whole else lines, total)

    def may_read(self, path: Path) -> bool:
        return self.run.tree.gate.may_read(path, self.run.scope)

    async def wrote(self, file: Path, before: bytes | None, after: bytes) -> None:
        await self.run.recorder.edited(self.run, file, before, after)

    async def record_changes(self) -> None:
        """From now until the call finishes, what changes in the run's folder can be undone."""
        if not self._recording_since:
            await self.run.recorder.before_command(self.run)
            self._recording_since = time.monotonic()

    def finish(self) -> None:
        if since := self._recording_since:
            self._recording_since = 0.0
            started = (job for job in self.jobs.running if job.started >= since)
            self.run.recorder.after_command(self.run, next(started, None))

    def progress(self, text: str) -> None:
        self.run.emit(ToolProgressed(self.run.id, self.request.id, self.run.tree.clean(text)))

    async def internal_file(self, path: str) -> str | None:
        if not (match := _TASK_OUTPUT.fullmatch(path)):
            return None
        if (other := self.run.tree.find(match[1])) in self.run.lineage:
            raise ToolError(f"{other.id} is you or above you. Only others' output can be read.")
        if match[2] == "output.md":
            return reports.output(other)
        diff = await undo.diff(self.run.tree, other.id)
        if not all(self.may_read(self.run.recorder.top / name) for name in diff.files):
            raise ToolError("That diff holds a file that you may not read. The user can see it.")
        return diff.text
