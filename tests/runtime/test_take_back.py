"""Withdrawing a message that a run has not read."""

import asyncio

from agentcli.events import Status
from tests.endpoint import Reply


async def test_the_message_that_restarts_a_stopped_run_stays(open_session, endpoint):
    endpoint.script("first", Reply("", hold=asyncio.Event()), then="Done.")
    endpoint.script("second", Reply("Looking", hold=asyncio.Event()))
    endpoint.script("Result of subagent", then="Noted.")
    session = await open_session(limits={"max_running": 1})
    session.spawn("first")
    await session.until(lambda: session.run("a1").activity == "thinking")
    session.stop("a1")
    await session.reaches("a1", Status.CANCELLED)
    session.spawn("second")
    await session.until(lambda: session.streaming("a2"))
    session.send("go on", "a1")
    session.send("and more", "a1")
    await session.context("a1")  # its history is loaded, and it waits for the slot
    assert [message.text for message in session.take_back("a1")] == ["and more"]
