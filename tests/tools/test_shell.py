import asyncio

import pytest

from agentcli.events import CommandRecord


async def test_no_stdin_no_terminal_and_no_keys(agent, monkeypatch):
    monkeypatch.setenv("MODEL_KEY", "secret")
    result = await agent("bash", command='cat; echo "key=$MODEL_KEY."; cat /dev/tty')
    assert result.failed and "key=." in result.text and "/dev/tty" in result.text


async def test_a_flood_keeps_its_head_and_tail(agent):
    command = r"echo first; head -c 200000000 /dev/zero | tr '\0' '\377'; echo last"
    text = (await agent("bash", command=command)).text
    assert text.startswith("first") and text.endswith("last\n[Exit code 0]")
    assert "left out" in text and len(text.encode()) <= agent.max_bytes


async def test_a_cancelled_command_is_recorded(agent):
    task = asyncio.create_task(agent("bash", command="echo go; sleep 60"))
    agent.progress = lambda text: task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    assert agent.trail.commands == [CommandRecord("echo go; sleep 60", None)]
