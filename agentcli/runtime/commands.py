"""Commands that no model asked for: `verify`, a worktree's set-up, and the person's own."""

from collections.abc import Callable

from msgspec.structs import replace

from agentcli.messages import ToolCall
from agentcli.runtime.call import Call
from agentcli.runtime.run import Run
from agentcli.tools.enclosure import Enclosure
from agentcli.tools.shell import MAX_SECONDS, bash
from agentcli.tools.tool import Result
from agentcli.tools.trail import Trail

PIPEFAIL = "set -o pipefail; "


class RuntimeCommand(Call):
    """It passes the gate like any other, but the person may have said yes to it already."""

    def __init__(self, run: Run, *, approved: bool = False) -> None:
        super().__init__(run, ToolCall("", "bash", ""))
        self.approved = approved

    async def execute(self, command: str) -> Result:
        try:
            result: Result = await bash.function(self, command, MAX_SECONDS)
            return result
        finally:
            self.finish()

    def progress(self, text: str) -> None:
        pass


class Check(RuntimeCommand):
    """`pytest | tail` has not passed just because `tail` has."""

    async def execute(self, command: str) -> Result:
        commands = self.trail.commands
        try:
            return await super().execute(PIPEFAIL + command)
        finally:
            if commands and commands[-1].command == PIPEFAIL + command:
                commands[-1] = replace(commands[-1], command=command)

    async def permit_command(self, command: str, leave_sandbox: bool) -> Enclosure | None:
        return await super().permit_command(command.removeprefix(PIPEFAIL), leave_sandbox)


class OwnCommand(RuntimeCommand):
    """The person typed it, or wrote it in config. It needs no gate, and is on no receipt."""

    def __init__(self, run: Run, on_output: Callable[[str], None] | None = None) -> None:
        super().__init__(run)
        self._on_output = on_output

    @property
    def trail(self) -> Trail:
        return Trail()

    async def permit_command(self, command: str, leave_sandbox: bool) -> Enclosure | None:
        return None

    def progress(self, text: str) -> None:
        if self._on_output:
            self._on_output(self.run.tree.clean(text))
