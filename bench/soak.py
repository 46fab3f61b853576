"""`python -m bench.soak`: kill -9 at random moments of a 20-agent job, and resume each time.

The scripted model has no memory: like a real one, it decides from the history that it is sent.
Every command that it writes is unique, so one that runs twice was replayed.
"""

import argparse
import asyncio
import itertools
import json
import random
import re
import signal
import sqlite3
import sys
import time
from collections import Counter
from contextlib import closing, suppress
from dataclasses import dataclass, field
from pathlib import Path
from subprocess import DEVNULL, PIPE
from typing import Any

from bench.stage import Stage, stage
from tests.endpoint import Call, Reply, Request, call

CREW = {"crew": {"mode": "parallel", "members": ["coder", "tester", "documenter"]}}
Spawns = dict[str, dict[str, object]]
# Twenty agents below the chat. The team and the chain have three each.
JOB: dict[str, Spawns] = {
    "chat": {
        "manager-1": {},
        "manager-2": {"wait": True},
        "team": {"agent": "crew"},
        "chain": {"agent": "coder", "chain": ["tester", "documenter"]},
        "monitor": {"scheduler": "sleep"},
        "waited": {"wait": True},
        "verified": {"verify": "true"},
        "plain-1": {},
        "plain-2": {},
        "plain-3": {},
    },
    "manager-1": {"worker-1": {}, "worker-2": {}, "worker-3": {"wait": True}},
    "manager-2": {"worker-4": {}, "worker-5": {"wait": True}, "worker-6": {}},
}
SMALL_JOB: dict[str, Spawns] = {
    "chat": {name: JOB["chat"][name] for name in ("manager-1", "team", "chain", "monitor")},
    "manager-1": {"worker-1": {}, "worker-2": {"wait": True}},
}
SIZES = {"team": 3, "chain": 3}

Row = tuple[str, int, str]  # a stored message: run, position, JSON


@dataclass
class Evidence:
    """What one job left behind."""

    job: dict[str, Spawns]
    kills: int = 0
    committed: set[Row] = field(default_factory=set)  # every row that was seen after a kill
    sent: set[str] = field(default_factory=set)  # ids of calls whose results the model was sent
    messages: list[Row] = field(default_factory=list)  # at the end
    ran: list[str] = field(default_factory=list)  # a line from each command
    refused: list[str] = field(default_factory=list)  # histories that a provider would not take
    runs: list[dict[str, str]] = field(default_factory=list)
    answer: str = ""


def faults(seen: Evidence) -> list[str]:
    found = [f"lost: {row[:2]}" for row in seen.committed - set(seen.messages)]
    found += [f"replayed: {line}" for line, times in Counter(seen.ran).items() if times > 1]
    found += [f"invalid history: {fault}" for fault in seen.refused]
    histories: dict[str, list[dict[str, Any]]] = {}
    for run, _, message in sorted(seen.messages):
        histories.setdefault(run, []).append(json.loads(message))
    for run, history in histories.items():
        if any(map(_is_result, history[:-1])):
            found.append(f"work doubled: {run} was told to go on after its result")
    everything = [message for history in histories.values() for message in history]
    asked = Counter(each["id"] for message in everything for each in message.get("calls", ()))
    results = Counter(message["call_id"] for message in everything if "call_id" in message)
    found += [f"invalid history: {name}" for name in (asked - results) + (results - asked)]
    found += [f"lost: the reply with {name}" for name in seen.sent - set(asked)]
    found += [f"lost: the reply that ran {n}" for n in seen.ran if n not in str(everything)]
    goals = Counter(run["goal"] for run in seen.runs if run["kind"] != "team")
    for parent, spawns in seen.job.items():
        own = next((r["id"] for r in seen.runs if r["goal"] == f"<{parent}>"), "root")
        heard = "".join(m["text"] for m in histories.get(own, ()) if m.get("reports"))
        for name in spawns:
            size, times = SIZES.get(name, 1), heard.count(f"RESULT({name})")
            if times != size:
                found.append(f"result {'doubled' if times > size else 'lost'}: {name}")
            if goals[f"<{name}>"] != size:
                found.append(f"work doubled or lost: {name}")
    found += [f"unfinished: {run['id']}" for run in seen.runs if run["status"] != "completed"]
    return found + ([] if seen.answer == "RESULT(chat)" else [f"unfinished: {seen.answer!r}"])


def _is_result(message: dict[str, Any]) -> bool:
    """A reply that a quit cut off is kept too, but without an issuer."""
    text = message.get("text", "")
    return text == "Reported." or ("issuer" in message and text.startswith("RESULT("))


class Model:
    def __init__(self, seen: Evidence, dice: random.Random) -> None:
        self.asked = 0
        self.progress = asyncio.Event()
        self._seen = seen
        self._dice = dice
        self._numbers = itertools.count()

    def answer(self, request: Request) -> Reply:
        self.asked += 1
        self.progress.set()
        self._seen.sent.update(m["tool_call_id"] for m in request.messages if m["role"] == "tool")
        step = self._step(request)
        pause = self._dice.choice((0, 0, 0.005))
        return Reply(step, pause=pause) if isinstance(step, str) else Reply("", step, pause=pause)

    def _step(self, request: Request) -> str | list[Call]:
        name = re.findall(r"<([a-z]+(?:-\d)?)>", request.history)[0]
        calls = [c for message in request.messages for c in message.get("tool_calls") or ()]
        if sum("[Exit code 0]" in result for result in request.results) < 2:
            return [self._command(), self._command()]
        results = dict(zip(_result_ids(request), request.results, strict=True))
        started = [
            json.loads(c["function"]["arguments"]).get("goal")
            for c in calls
            if not results[c["id"]].startswith("Interrupted before it returned")
        ]
        spawns = self._seen.job.get(name, {})
        if missing := [child for child in spawns if f"<{child}>" not in started]:
            return [call("spawn_agent", goal=f"<{child}>", **spawns[child]) for child in missing]
        if any(f"RESULT({child})" not in request.history for child in spawns):
            return "Waiting."
        if name == "monitor" and "[Wake 2" not in request.history:
            return [call("schedule_next_turn", wake_in_sec=0.05)]
        if name.startswith("plain"):
            return [call("report_completed", result=f"RESULT({name})")]
        return f"RESULT({name})"

    def _command(self) -> Call:
        return call("bash", command=f"echo command-{next(self._numbers)}. >> ran.log")


def _result_ids(request: Request) -> list[str]:
    return [m["tool_call_id"] for m in request.messages if m["role"] == "tool"]


def _stored(place: Stage) -> list[Row]:
    path = Path(place.env["AGENTCLI_HOME"], "sessions.db")
    with closing(sqlite3.connect(path)) as database, suppress(sqlite3.OperationalError):
        if (verdict := database.execute("PRAGMA integrity_check").fetchone()) != ("ok",):
            raise SystemExit(f"The database is damaged: {verdict}")
        return database.execute("SELECT run, position, message FROM messages").fetchall()
    return []  # killed before it had made its tables


async def play(
    job: dict[str, Spawns],
    dice: random.Random,
    kills: int,
    gap: int = 14,
    blow: int = signal.SIGKILL,
) -> Evidence:
    """One job to its end, with up to `kills` on the way, at most `gap` model calls apart."""
    seen = Evidence(job)
    model = Model(seen, dice)
    async with stage("direct") as place:
        config = Path(place.env["AGENTCLI_HOME"], "config.yaml")
        config.write_text(json.dumps(json.loads(config.read_text()) | {"teams": CREW}))
        place.endpoint.script("<", then=model.answer)
        start_up = 0.0
        while True:
            how = ["--continue-interrupted"] if seen.committed else ["<chat>"]
            began = time.monotonic()
            process = await asyncio.create_subprocess_exec(
                *(sys.executable, "-m", "agentcli", "run", "--yes", "--output=json", *how),
                cwd=place.project,
                env=place.env | {"PYTHONPATH": str(Path(__file__).parents[1])},
                stdin=DEVNULL,
                stdout=PIPE,
                stderr=PIPE,
            )
            ending = asyncio.create_task(process.communicate())
            ending.add_done_callback(lambda _: model.progress.set())
            if seen.kills < kills:
                if start_up and dice.random() < 0.15:  # while it opens and mends the session
                    await asyncio.sleep(start_up * dice.uniform(0.7, 1))
                else:
                    first, last = model.asked + 1, model.asked + dice.randint(1, gap)
                    await _asked(model, first, ending)
                    start_up = time.monotonic() - began
                    await _asked(model, last, ending)
                    await asyncio.sleep(dice.uniform(0, 0.05))
                with suppress(ProcessLookupError):
                    process.send_signal(blow)
            output, errors = await ending
            if process.returncode not in (-blow, 130) or seen.kills == kills:
                break
            seen.kills += 1
            seen.committed.update(_stored(place))
        if not output:
            raise SystemExit(f"agentcli could not go on:\n{errors.decode()}")
        summary = json.loads(output)
        seen.runs, seen.answer, seen.messages = summary["runs"], summary["text"], _stored(place)
        seen.ran = (place.project / "ran.log").read_text().split()
        seen.refused += place.endpoint.faults
    return seen


async def _asked(model: Model, times: int, ending: asyncio.Future[tuple[bytes, bytes]]) -> None:
    while model.asked < times and not ending.done():
        model.progress.clear()
        await model.progress.wait()


async def soak(kills: int, seed: int, blow: int) -> int:
    dice, totals = random.Random(seed), Counter[str]()
    while totals["kills"] < kills:
        seen = await play(JOB, dice, kills - totals["kills"], blow=blow)
        found = faults(seen)
        cut = sum('"text":"Interrupted' in message for _, _, message in seen.messages)
        totals.update(jobs=1, kills=seen.kills, messages=len(seen.messages), faults=len(found))
        totals.update(commands=len(seen.ran), calls_cut_short=cut)
        print(", ".join(f"{number:,} {name}" for name, number in totals.items()), *found, sep="\n")
    return totals["faults"]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m bench.soak", description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--hang-up", action="store_true", help="close the terminal: send SIGHUP")
    given = parser.parse_args()
    blow = signal.SIGHUP if given.hang_up else signal.SIGKILL
    sys.exit(bool(asyncio.run(soak(given.kills, given.seed, blow))))
