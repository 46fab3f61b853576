"""A long stored session, written straight into the store."""

from collections.abc import Callable
from pathlib import Path

from agentcli.events import ROOT
from agentcli.messages import Message, Role, ToolCall
from agentcli.store.database import Store
from agentcli.store.journal import Journal
from bench.stage import Stage


async def open_store(on: Stage) -> Store:
    return await Store.open(Path(on.env["AGENTCLI_HOME"], "sessions.db"))


async def write_history(on: Stage, length: int, reply: Callable[[], str]) -> None:
    """After one real turn, each of four messages: a prompt, a call, its result and a reply."""
    await on.run("Ready.")
    store = await open_store(on)
    [session] = await store.sessions()
    journal = await Journal.find(store, session.id)
    for position in range(2, length, 4):
        read = ToolCall(f"old_{position}", "read_file", '{"path": "cart.py"}')
        for offset, message in enumerate(
            (
                Message(Role.USER, f"Question {position}"),
                Message(Role.ASSISTANT, calls=(read,)),
                Message(Role.TOOL, "1\ttotal = 0\n" * 10, call_id=read.id, summary="10 lines"),
                Message(Role.ASSISTANT, reply()),
            )
        ):
            journal.add_message(ROOT, position + offset, message)
    await journal.close()
