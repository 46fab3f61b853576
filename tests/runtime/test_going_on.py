"""Questions, waits and failures across the end of a process."""

import asyncio
import random
import sqlite3
from collections import Counter
from contextlib import closing

import pytest

from agentcli.events import ROOT, Answer, RunChanged
from agentcli.models import client
from agentcli.models.retries import Patience
from tests.endpoint import Reply, call

QUICK = Patience(
    total=20, first_backoff=0.005, longest_backoff=0.05, before_fallback=0.01, silence=0.4
)


@pytest.fixture(params=["quit", "kill"])
def reopen(request, open_session, home):
    """End a session and resume it. A kill leaves the rows as they were at that moment."""

    async def reopen_(session, **options):
        await session.transcript()  # all is committed
        then, stored = sqlite3.connect(":memory:"), sqlite3.connect(home / "sessions.db")
        with closing(then), closing(stored):
            stored.backup(then)
            await session.close()
            if request.param == "kill":
                then.backup(stored)
        return await open_session(resume=session.id, **options)

    return reopen_


def echo(word):
    return call("bash", command=f"echo {word} >> log")


async def test_an_open_question_comes_back_without_a_model_call(
    open_session, reopen, endpoint, project
):
    endpoint.script("work", [echo("one"), echo("two"), echo("three")], "R1")
    session = await open_session(yes=False)
    session.spawn("work")
    session.answer((await session.question()).id, Answer(True))
    await session.until(lambda: any("two" in q.subject for q in session.questions()))
    for _ in range(2):
        session = await reopen(session, yes=False)
        assert not session.questions() and session.continue_interrupted() == ["a1"]
        assert (await session.question()).subject == "echo two >> log"
    assert len(endpoint.requests) == 1
    endpoint.script("Result of subagent", "noted")
    for word in ("two", "three"):
        asked = await session.until(
            lambda w=word: [q for q in session.questions() if w in q.subject]
        )
        session.answer(asked[0].id, Answer(True))
    await session.settled()
    assert (project / "log").read_text().split() == ["one", "two", "three"]
    assert "Interrupted" not in await session.history("a1")
    assert "interrupted" not in await session.history()


@pytest.mark.parametrize(
    "asking", [call("ask_user", question="Which?"), call("spawn_agent", goal="look")]
)
async def test_every_kind_of_question_comes_back(open_session, reopen, endpoint, asking):
    endpoint.script("go", asking, "done")
    session = await open_session(yes=False)
    session.send("go")
    before = await session.question()
    session = await reopen(session, yes=False)
    session.continue_interrupted()
    assert await session.question() == before and len(endpoint.requests) == 1
    session.answer(before.id, Answer(False, "the red one"))
    assert (await session.settled()).result == "done"
    assert "the red one" in endpoint.requests[1].last


async def test_an_approved_call_that_had_begun_is_not_made_again(
    open_session, reopen, endpoint, project
):
    endpoint.script("go", call("bash", command="echo ran | tee -a log; sleep 60"), "done")
    session = await open_session(yes=False)
    session.send("go")
    session.answer((await session.question()).id, Answer(True))
    await session.until(lambda: any(getattr(e, "text", "") == "ran\n" for e in session.events))
    session = await reopen(session)
    assert [command.exit_code for command in session.run(ROOT).receipt.commands] == [None]
    session.continue_interrupted()
    assert (await session.settled()).result == "done"
    assert (project / "log").read_text() == "ran\n"


async def test_a_new_prompt_drops_what_the_question_held_up(
    open_session, reopen, endpoint, project
):
    endpoint.script("go", echo("one"), "ok")
    session = await open_session(yes=False)
    session.send("go")
    await session.question()
    session = await reopen(session)
    assert (await session.ask("never mind")).result == "ok"
    assert not (project / "log").exists()


async def test_a_chain_goes_on_at_the_stage_that_was_cut_short(open_session, reopen, endpoint):
    chain = call("spawn_agent", goal="build", chain=["tester"], wait=True)
    endpoint.script("go", chain, "waiting", then="done")
    endpoint.script("build", "R1", Reply(hold=asyncio.Event()), "R2")
    session = await open_session()
    session.send("go")
    await endpoint.until("build", 2)
    session = await reopen(session)
    assert session.continue_interrupted() == [ROOT, "a1", "a3"]
    await session.settled()
    history = await session.history()
    assert (history.count("R1"), history.count("R2")) == (1, 1)
    assert "had started a1" in history and "status: interrupted" not in history
    assert set(session.statuses().values()) == {"completed"}


async def test_a_child_that_had_answered_is_only_verified_again(
    open_session, reopen, endpoint, project
):
    endpoint.script("look", "R1")
    endpoint.script("Result of subagent", "noted")
    session = await open_session()
    session.spawn("look", verify="test -e ready || sleep 60")
    await session.until(lambda: "verifying" in session.run("a1").activity)
    session = await reopen(session)
    (project / "ready").touch()
    session.continue_interrupted()
    await session.settled()
    assert session.run("a1").receipt.verify.passed and len(endpoint.seen("look")) == 1
    assert (await session.history()).count("R1") == 1


async def test_a_report_that_a_late_message_followed_outlasts_the_process(
    open_session, reopen, endpoint
):
    written = asyncio.Event()
    endpoint.script("look", Reply("R1", hold=written), Reply(hold=asyncio.Event()), "R2")
    endpoint.script("Result of subagent", "noted")
    session = await open_session()
    session.spawn("look")
    await endpoint.until("look")
    session.send("one more thing", "a1")
    written.set()
    await endpoint.until("look", 2)
    session = await reopen(session)
    session.continue_interrupted()
    await session.settled()
    assert (await session.history()).count("R1\n\nR2") == 1


async def test_a_full_disk_interrupts_the_tree_and_one_word_continues_it(open_session, endpoint):
    full = asyncio.Event()
    endpoint.script("go", call("spawn_agent", goal="lead"), "waiting", "done")
    endpoint.script("lead", call("spawn_agent", goal="look"), "waiting", "R1")
    endpoint.script("look", Reply(deltas=[{"content": "R2 " * 50_000}], hold=full))
    session = await open_session()
    session.send("go")
    await endpoint.until("look")
    await session.until(lambda: [r.status for r in session.runs()[:2]] == ["waiting"] * 2)
    database = session._tree.journal._store._connection
    await database.execute_fetchall("PRAGMA max_page_count = 1")
    full.set()
    assert "disk is full" in (await session.settled()).activity
    assert [run.status for run in session.runs()] == ["interrupted"] * 3
    await database.execute_fetchall("PRAGMA max_page_count = 100000")
    session.continue_interrupted()
    assert (await session.settled()).result == "done"
    assert (await session.history("a2")).count("R2") == 50_000


async def test_retries_show_in_the_tree_and_a_run_that_runs_out_of_them_can_go_on(
    open_session, endpoint, configure, monkeypatch
):
    monkeypatch.setattr(client, "Patience", lambda: QUICK)
    configure(
        agents={
            "careful": {
                "system_prompt": "Take care.",
                "model": {"primary": "big", "fallbacks": ["small"]},
            }
        }
    )
    busy = Reply("slow down", status=429, headers={"retry-after": "0.05"})
    gone = Reply("later", status=500, headers={"retry-after": "500"})
    steps = (Reply("oops", status=500), busy, call("glob", pattern="*"), gone, gone, "R1")
    endpoint.script("look", *steps)
    endpoint.script("Result of subagent", then="noted")
    session = await open_session()
    session.spawn("look", agent="careful")
    await session.settled()
    shown = "\n".join(e.run.activity for e in session.events if isinstance(e, RunChanged))
    assert "rate limit: " in shown and "on fallback small" in shown
    assert session.run("a1").status == "failed"
    session.continue_run("a1")
    await session.settled()
    assert session.run("a1").result == "R1" and endpoint.seen("look")[-1].results


async def test_fifty_agents_finish_although_three_calls_in_ten_fail(
    open_session, endpoint, monkeypatch
):
    monkeypatch.setattr(client, "Patience", lambda: QUICK)
    failures = {
        "429": Reply("slow down", status=429),
        "500": Reply("oops", status=500),
        "cut": Reply("WRONG", cut=True),
        "silence": Reply(hold=asyncio.Event()),
    }
    outcomes = Counter()

    def flaky(marker, answer):
        dice = random.Random(marker)

        def step(request):
            outcome = dice.choice(list(failures)) if dice.random() < 0.3 else "fine"
            outcomes[outcome] += 1
            return failures.get(outcome) or answer(request)

        endpoint.script(marker, then=step)

    names = [f"<{number}>" for number in range(50)]
    spawns = [call("spawn_agent", goal=f"task{name}") for name in names]
    flaky("go", lambda request: "ok" if request.results else spawns)
    for name in names:
        first, report = call("todo", items=[]), f"result{name}"
        flaky(f"task{name}", lambda request, a=first, b=report: b if request.results else a)
    session = await open_session()
    assert (await session.ask("go")).status == "completed"
    assert list(session.statuses().values()) == ["completed"] * 50
    history = await session.history()
    assert all(history.count(f"result{name}") == 1 for name in names) and "WRONG" not in history
    assert set(outcomes) == {"fine", *failures} and outcomes["fine"] < 0.78 * outcomes.total()
    shown = {e.run.activity.split(":")[0] for e in session.events if isinstance(e, RunChanged)}
    assert {"rate limit", "retry", "thinking, try 2"} <= shown
