import json

import pytest

from agentcli.config.options import Options
from agentcli.config.schema import Config, Permissions
from agentcli.errors import ToolError
from agentcli.policy.action import Access, Action, Decision, Scope
from agentcli.policy.gate import Gate
from agentcli.tools.builtin import TOOLS
from agentcli.tools.trail import Trail
from agentcli.workspace.folder import Folder


class Agent:
    """A Context on a real folder and gate. Its person runs `on_question`, then says yes."""

    max_bytes = 4000

    def __init__(self, root, **rules):
        self.workspace = Folder(root, lambda: {"MODEL_KEY"})
        self.trail = Trail()
        self.gate = Gate(Config(permissions=Permissions(**rules)), Options(folder=root))
        self.on_question = lambda: None
        self.progress = lambda text: None

    async def __call__(self, name, **arguments):
        return await TOOLS[name].function(self, **TOOLS[name].parse(json.dumps(arguments)))

    async def permit(self, action):
        verdict = self.gate.judge(action, Scope(self.workspace.root))
        if verdict.decision is Decision.DENY:
            raise ToolError(verdict.reason)
        if verdict.decision is Decision.ASK:
            self.on_question()

    async def permit_command(self, command, leave_sandbox):
        await self.permit(Action("bash", Access.COMMAND, command))

    async def before_read(self, *page):
        pass

    def may_read(self, path):
        return self.gate.may_read(path, Scope(self.workspace.root))

    async def wrote(self, file, before, after):
        pass

    async def internal_file(self, path):
        return {"/tasks/a1/output.md": "report"}.get(path)


@pytest.fixture
async def agent(project):
    made = Agent(project, deny=("read_file(private/**)",))
    yield made
    await made.workspace.close()
