"""Random trees of spawns, stops, steers, timeouts and failures."""

import asyncio
import itertools
import random
import re
from collections import Counter

import pytest

from agentcli.events import ROOT, Answer, QuestionAsked, RunChanged
from tests.endpoint import Reply, call


def random_model(chance, silent_goal="agent, silent"):
    goals = itertools.count()

    def spawn():
        arguments = {"goal": f"agent {next(goals)}", "wait": chance.random() < 0.5}
        match chance.randrange(8):
            case 0:
                arguments |= {"goal": silent_goal, "max_seconds": 0.01}
            case 1:
                arguments["max_turns"] = 2
            case 2:
                arguments["chain"] = ["general"]
            case 3:
                arguments["agent"] = "pair"
        return call("spawn_agent", **arguments)

    async def step(request):
        for _ in range(chance.randrange(20)):
            await asyncio.sleep(0)
        if silent_goal in request.messages[1]["content"]:
            await asyncio.Event().wait()
        steps = sum(message["role"] == "assistant" for message in request.messages)
        own = re.findall(r"(?:Started|subagent) (a\d+)", request.history)
        target = chance.choice(own) if own else ""
        if steps == 0 and "spawn_agent" in request.tools:
            return [spawn() for _ in range(chance.randint(1, 3))]
        choices = [
            "answer",
            "answer",
            "TASK_FAILED",
            Reply("refused", status=400),
            [spawn(), call("check_agent", id=target), call("check_agent", id=target)],
            call("stop_agent", id=target),
            call("interrupt_sub_agent", id=target, message="steer"),
            call("check_agent", id=target, wait_seconds=10),
            [call("report_alert", text="alert"), call("report_completed", result="reported")],
            call("bash", command="true > /dev/null; touch x"),
        ]
        return chance.choice(choices) if steps < 6 else "answer"

    return step


def meddle(session, chance):
    """The person answers every question, and now and then stops, steers or interrupts."""
    moves = iter(range(6))

    def act(event):
        if isinstance(event, QuestionAsked):
            session.answer(event.question.id, Answer(chance.random() < 0.9))
        elif session.meddling and chance.random() < 0.02 and next(moves, None) is not None:
            run = chance.choice(session.runs()).id
            move = chance.choice([session.stop, session.continue_run, steer, interrupt])
            move(run)

    def steer(run):
        session.send("from the person", run)

    def interrupt(_):
        session.interrupt()

    session.meddling = True
    session.subscribe(lambda event: asyncio.get_running_loop().call_soon(act, event))


@pytest.mark.parametrize("seed", range(25))
async def test_no_deadlock_no_leaked_task_and_each_result_once(
    open_session, endpoint, configure, seed
):
    chance = random.Random(seed)
    configure(teams={"pair": {"members": ["general", "explore"]}})
    endpoint.script("", then=random_model(chance))
    limits = {"max_running": chance.choice([1, 2, 16]), "max_agents": 15}
    session = await open_session(yes=False, limits=limits)
    meddle(session, chance)
    await session.ask("begin")
    session.meddling = False
    await session.settled()

    assert not [run.id for run in session.runs() if run.status.live]
    assert not session.questions()
    assert not [task for task in asyncio.all_tasks() if task.get_name().startswith("run ")]
    tree = session.session._tree
    assert tree.slots._value == limits["max_running"] and not tree.budget._granted

    ends, live = Counter(), {}
    for event in session.events:
        if isinstance(event, RunChanged):
            ends[event.run.id] += live.get(event.run.id, False) and not event.run.status.live
            live[event.run.id] = event.run.status.live
    await session.close()
    stored = (await open_session(resume=session.id)).session
    for parent in stored._tree.runs.values():
        if not parent.plan.members:
            history = await stored.transcript(parent.id)
            got = Counter(run for message in history for run in message.reports)
            due = Counter(letter.sender for letter in parent.inbox.letters.values() if letter.final)
            assert got + due == Counter({child.id: ends[child.id] for child in parent.children})
            unread = {stored.run(run).status for run in due} - {"cancelled"}
            assert not unread or parent.status != "completed" or parent.id == ROOT
