"""Jobs on the store: resuming a long session, and finding one among many."""

import json
import random
import time

from agentcli.events import ROOT
from agentcli.messages import Message, Role
from agentcli.store.journal import Journal
from agentcli.store.search import CATCH_UP
from bench.history import open_store, write_history
from bench.scale.fronts import Api, Chat, Editor, Front, Run
from bench.scale.job import Figures, Job
from bench.scale.model import DONE, require
from bench.stage import Stage

TURNS = 10  # in each of many sessions: a prompt, a reply and a tool's result
WORDS = {Role.USER: 20, Role.ASSISTANT: 80, Role.TOOL: 200}
LAST_LINE = "That is all."
LIST, TITLE = "List them, ms", "Find one by its title, ms"
# What is searched for, and how many sessions are found.
SEARCHES = {
    "Search for a word in one session, ms": ("rare77z", 1),
    "Search for a word in all of them, ms": ("w1x", 20),
    "Search for Chinese, which has no index, ms": ("连接", 1),
}


async def long_session(on: Stage, size: int) -> None:
    dice = random.Random(1)

    def reply() -> str:
        lines = range(min(int(4 * dice.paretovariate(1.2)), 400))
        code = "".join(f"    total_{n} = price({dice.random():.5f})  # 合计\n" for n in lines)
        table = "".join(f"| `part_{n}` | **{dice.randrange(10**6):,}** | ✓ |\n" for n in lines)
        prose = "Some *prose* with a [link](https://example.com) and `code` in it. " * len(lines)
        return (
            f"## Findings\n\n{prose}\n\n```python\ndef total():\n{code}```\n\n"
            f"| Part | Calls | Passes |\n|---|--:|---|\n{table}\n{LAST_LINE}"
        )

    await write_history(on, size, reply)


async def resume(front: Front, size: int) -> Figures:
    store = await open_store(front.on)
    [session] = await store.sessions()
    await store.close()
    figures = {"Launch to the next request, s": await front.launch(session.id)}
    replies = size // 4
    require(front.model.request.count(LAST_LINE.encode()) == replies, "Not all of it was sent.")
    if isinstance(front, Editor):
        require(front.output.count(LAST_LINE.encode()) == replies, "Not all of it was replayed.")
    if isinstance(front, Chat):
        await front.shows(LAST_LINE)
        front.model.reply(DONE)
        await front.type("\x06", "Search the transcript")
        figures["Find its first reply, ms"] = 1000 * await front.type("Ready", "Ready.")
    return figures


async def many_sessions(on: Stage, size: int) -> None:
    dice, store = random.Random(1), await open_store(on)
    words = [f"w{int(dice.paretovariate(0.4))}x" for _ in range(100_000)]
    for number in range(size):
        journal = Journal.new(store, on.project, f"{number:010}")
        journal.title = f"Task {number} of many, t{number}q"
        journal.save_session()
        for position, (role, length) in enumerate([*WORDS.items()] * TURNS):
            start = dice.randrange(len(words) - length)
            own = [f"rare{number}z", "数据库连接超时" * (number == 77)]
            text = " ".join([*own, *words[start : start + length]])
            journal.add_message(ROOT, position, Message(role, text))
        if number % 100 == 99:
            await store.apply(*CATCH_UP)
        journal.release()
    await store.close()


async def sessions(front: Front, size: int) -> Figures:
    if isinstance(front, Run):
        return await _by_command(front, size)
    if isinstance(front, Chat):
        await front.launch()
        front.model.reply(DONE)
        await front.shows(DONE)
        figures = {
            LIST: 1000 * await front.type("/resume\r", f"Task {size - 1} of"),
            TITLE: 1000 * await front.type("t77q", "Task 77 of"),
        }
        word, common, chinese = SEARCHES
        figures[word] = 1000 * await front.type("\x15rare78z", "Task 78 of")
        figures[common] = 1000 * await front.type("\x15w1x", f"rare{size - 1}z")
        figures[chinese] = 1000 * await front.type("\x15连接", "超时")
        return figures
    if isinstance(front, Api):
        figures = {LIST: await front.timed("list_sessions()", size)}
        for name, (query, found) in SEARCHES.items():
            figures[name] = await front.timed(f"search_sessions({query!r})", found)
        return figures
    if isinstance(front, Editor):
        await front.connect()
        started, found, page = time.perf_counter(), set(), {"nextCursor": None}
        while "nextCursor" in page:
            where = {"cwd": str(front.on.project), "cursor": page["nextCursor"]}
            page = await front.request("session/list", **where)
            found |= {each["sessionId"] for each in page["sessions"]}
        require(len(found) == size, f"{len(found)} sessions were listed.")
        return {LIST: 1000 * (time.perf_counter() - started)}
    return {}


async def _by_command(front: Run, size: int) -> Figures:
    async def finding(wanted: int, *arguments: str) -> float:
        seconds = await front.command("sessions", *arguments, "--json")
        require(len(json.loads(front.output)) == wanted, f"{arguments} did not find {wanted}.")
        return 1000 * seconds

    figures = {LIST: await finding(size, "list")}
    for name, (query, found) in SEARCHES.items():
        figures[name] = await finding(found, "search", query)
    figures["Delete one, ms"] = 1000 * await front.command("sessions", "delete", f"{77:010}")
    await finding(0, "search", "rare77z")
    return figures


JOBS = (
    Job(resume, "Resuming {} messages", 1_000, long_session),
    Job(sessions, "{} sessions", 500, many_sessions),
)
