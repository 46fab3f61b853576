"""`agentcli sessions` on a store of 5,000 sessions."""

import asyncio
import random
import time
from pathlib import Path
from subprocess import DEVNULL

from agentcli.messages import Message, Role
from agentcli.store.database import Store
from agentcli.store.journal import Journal
from agentcli.store.search import CATCH_UP
from bench.stage import AGENTCLI, stage

SESSIONS = 5_000
TURNS = 10  # each a prompt, a reply and a tool's result
WORDS = {Role.USER: 20, Role.ASSISTANT: 80, Role.TOOL: 200}


async def fill(path: Path, folder: Path) -> str:
    dice, store = random.Random(1), await Store.open(path)
    words = [f"w{int(dice.paretovariate(0.4))}x" for _ in range(100_000)]
    for number in range(SESSIONS):
        journal = Journal.new(store, folder)
        journal.title = f"session {number}"
        journal.save_session()
        for position, (role, length) in enumerate([*WORDS.items()] * TURNS):
            start = dice.randrange(len(words) - length)
            text = " ".join([f"rare{number}z", *words[start : start + length]])
            journal.add_message("root", position, Message(role, text))
        await store.apply(*CATCH_UP)
        journal.release()
    await store.close()
    return journal.id


async def measure() -> dict[str, float]:
    async with stage("direct") as place:
        last = await fill(Path(place.env["AGENTCLI_HOME"], "sessions.db"), place.project.resolve())
        commands = {
            "list": ("list",),
            "search, a word in one session": ("search", "rare77z"),
            "search, a word in every message": ("search", "w1x"),
            "search, without the index": ("search", "连接"),
            "delete": ("delete", last),
        }
        figures = {}
        for name, arguments in commands.items():
            started = time.perf_counter()
            process = await asyncio.create_subprocess_exec(
                *(AGENTCLI, "sessions", *arguments),
                cwd=place.project,
                env=place.env,
                stdout=DEVNULL,
                stderr=DEVNULL,
            )
            if await process.wait():
                raise SystemExit(f"agentcli sessions {name} failed.")
            figures[f"sessions {name}, s"] = time.perf_counter() - started
    return figures
