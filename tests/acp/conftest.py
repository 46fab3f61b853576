import asyncio
import socket
from contextlib import AsyncExitStack, suppress

import agentcli.acp  # noqa: F401  # first, so that the SDK is loaded as `agentcli acp` loads it

# isort: split
import acp
import pytest
from acp import schema
from acp.core import AgentSideConnection

from agentcli.acp.agent import Agent
from agentcli.config.options import Options
from agentcli.runtime.signal import Signal


class Editor:
    """The SDK's client. `choose` holds the option to pick for each permission request in turn."""

    def __init__(self, project):
        self.project = project
        self.updates, self.asked, self.choose, self.forms = [], [], [], []
        self.filled = {}
        self._changed = Signal()

    async def session_update(self, session_id, update, **_):
        self.updates.append(update)
        self._changed.fire()

    async def request_permission(self, session_id, tool_call, options, **_):
        self.asked.append((tool_call, options))
        self._changed.fire()
        choice = self.choose.pop(0)
        if isinstance(choice, Exception):
            raise choice
        if isinstance(choice, asyncio.Future):
            choice = await choice
        outcome = schema.AllowedOutcome(option_id=choice) if choice else schema.DeniedOutcome()
        return schema.RequestPermissionResponse(outcome=outcome)

    async def create_elicitation(self, message, mode, **_):
        self.forms.append((message, mode))
        return schema.AcceptElicitationResponse(content=self.filled)

    async def begin(self, **place):
        self.opened = await self.agent.new_session(cwd=str(self.project), **place)
        self.id = self.opened.session_id
        return self

    async def prompt(self, *blocks):
        blocks = [schema.TextContentBlock(text=b) if isinstance(b, str) else b for b in blocks]
        return (await self.agent.prompt(session_id=self.id, prompt=blocks)).stop_reason

    async def until(self, condition):
        async with asyncio.timeout(20):
            await self._changed.until(condition)

    def of(self, kind):
        return [update for update in self.updates if update.session_update == kind]

    def text(self, kind="agent_message_chunk"):
        return "".join(getattr(update.content, "text", "") for update in self.of(kind))

    @property
    def calls(self):
        """Each tool call by its first title, with its updates laid over it as an editor does."""
        calls = {}
        for update in self.updates:
            fields = {name: value for name, value in update if value is not None}
            if update.session_update == "tool_call":
                assert update.tool_call_id not in calls
                calls[update.tool_call_id] = fields
            elif update.session_update == "tool_call_update":
                calls[update.tool_call_id] |= fields
        return {call["title"]: call for call in calls.values()}


@pytest.fixture
async def connect(project, configure, caplog):
    """Join the SDK's client to the agent through a socket pair, without a second process."""
    async with AsyncExitStack() as stack:

        async def connect_(*, forms=False, yes=False, **overrides):
            ours, theirs = [await asyncio.open_connection(sock=s) for s in socket.socketpair()]
            agent, editor = Agent(Options(yes=yes, overrides=overrides)), Editor(project)
            served = AgentSideConnection(agent, ours[1], ours[0])
            editor.agent = acp.connect_to_agent(
                editor, theirs[1], theirs[0], use_unstable_protocol=True
            )

            async def close():
                await agent.close()
                await served.close()
                await editor.agent.close()
                for _, writer in (ours, theirs):
                    writer.close()
                    with suppress(ConnectionError):
                        await writer.wait_closed()

            stack.push_async_callback(close)
            form = schema.ElicitationCapabilities(form=schema.ElicitationFormCapabilities())
            capabilities = schema.ClientCapabilities(elicitation=form if forms else None)
            await editor.agent.initialize(protocol_version=1, client_capabilities=capabilities)
            return editor

        yield connect_
    assert not [record for record in caplog.get_records("call") if record.levelname == "ERROR"]
