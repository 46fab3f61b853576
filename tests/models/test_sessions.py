"""A whole session, with every real tool, through the real litellm to providers that are strict."""

import asyncio
import itertools
import json

import PIL.Image

from agentcli.events import Announced, Status
from agentcli.models.model import ToolSpec
from agentcli.runtime.roster import OPTIONAL_TOOLS
from agentcli.runtime.session import EFFORTS
from agentcli.tools.added import added_tool
from tests.endpoint import call
from tests.models.providers import Providers

IDS = {
    "claude": "anthropic/claude-sonnet-5-5",
    "gemini": "gemini/gemini-pro-latest",
    "gpt": "openai/responses/gpt-6.2-sol",
    "deepseek": "deepseek/deepseek-v4-pro",
    "old": "anthropic/claude-haiku-4-5",
}
NOTHING = {"type": "object", "properties": {}}
CALLS = [call("read_file", path="wide.gif"), call("todo", items=[{"text": "x", "status": "done"}])]


async def test_no_provider_refuses_anything_that_a_session_does(open_session, home, project):
    """One test, since each session takes seconds to load litellm."""
    PIL.Image.new("RGB", (9000, 9)).save(project / "wide.gif")
    async with Providers() as server:
        models = {n: {"id": i, "base_url": server.url, "route": "litellm"} for n, i in IDS.items()}
        config = {"model": "claude", "models": models, "tools": {"enable": list(OPTIONAL_TOOLS)}}
        (home / "config.yaml").write_text(json.dumps(config))
        session = await open_session()

        async def turn(*calls):
            """The request that ended it, as text."""
            steps = itertools.chain(calls, ["Done."])
            server.step = lambda: next(steps)
            assert (await session.ask("Go on.")).status is Status.COMPLETED, server.faults
            assert next(steps, None) is None
            return json.dumps(server.bodies[-1])

        async def signature_returns():
            sent = await turn(CALLS)
            return server.signatures[-2] in sent

        for number, name in enumerate(["claude", "gemini", "gpt", "deepseek"]):
            session.set_model(name)
            assert await signature_returns() or name == "deepseek"
            session.add_tool(added_tool(ToolSpec(f"t{number}", "No arguments.", NOTHING), None))
            await turn()
            await session.work.rewind((await session.work.turns())[-1].position)
            await turn()
            server.wishes.append("hold")
            asked = asyncio.Event()
            server.step = lambda asked=asked: asked.set() or CALLS
            session.send("Wait.")
            await asked.wait()
            session.interrupt()
            await session.settled()
            assert await signature_returns() or name == "deepseek"

        session.set_model("claude")
        await turn(CALLS)
        steps = iter([CALLS, "A summary.", "Done."])

        def compact_midway():
            if (step := next(steps)) is CALLS:
                session.compact()
            return step

        server.step = compact_midway
        assert (await session.ask("Go on.")).status is Status.COMPLETED
        sent = json.dumps(server.bodies[-1])
        assert "A summary." in sent and "tool_use" in sent
        assert await signature_returns()

        for name, level in itertools.product(["gemini", "gpt", "old"], EFFORTS):
            session.set_model(name)
            session.set_effort(level)
            await turn()
        said = [event.text for event in session.events if isinstance(event, Announced)]
        assert "gemini does not take the effort max, so it uses high." in said
        assert "gpt does not take the effort none, so it uses low." in said
        assert server.bodies[-1]["thinking"]["budget_tokens"] == 16_384
        assert not server.faults

        # As after a change of account: one refusal, and later signatures go back as before.
        for name in ("claude", "gpt"):
            session.set_model(name)
            await turn(CALLS)
            server.signed.clear()
            server.faults.clear()
            assert await signature_returns() and len(server.faults) == 1
