import asyncio
import random
import sqlite3
from contextlib import closing

import pytest

from agentcli.events import ROOT, Answer, QuestionKind, RunChanged, TextStreamed
from tests.endpoint import Reply, call


def spawn(goal, **arguments):
    return call("spawn_agent", goal=goal, **arguments)


def costs(cents, text="", calls=()):
    """At the prices of `big`: $2 and $10 a million tokens."""
    return Reply(text, list(calls), usage=(500, cents * 1000 - 100))


def busy(request):
    return Reply(
        "at it", [call("list_agents"), call("check_agent", id=str(request.size))], (900, 820)
    )


async def test_every_figure_agrees_before_and_after_a_resume(open_session, endpoint, home):
    endpoint.script(
        "go", costs(5, calls=[spawn("one", wait=True), spawn("two", wait=True)]), costs(5, "done")
    )
    endpoint.script("one", costs(10, calls=[spawn("deep", wait=True)]), costs(10, "R1"))
    endpoint.script("deep", costs(5, "R3"))
    endpoint.script("two", costs(20, calls=[call("bash", command="touch x")]))
    first = await open_session(yes=False, permissions={"allow": ["spawn_agent"]})
    first.send("go")
    first.stop((await first.question()).run)
    await first.settled()
    await first.close()
    second = await open_session(resume=first.id, limits={"session_cost": 0.55})
    with closing(sqlite3.connect(home / "sessions.db")) as database:
        [(stored,)] = database.execute("SELECT total(cost_usd) FROM ledger")
    figures = [stored, *(s.stats().total.cost_usd for s in (first, second))]
    assert [*figures, second.run(ROOT).tree.cost_usd] == pytest.approx([0.55] * 4)
    second.send("more")
    assert "$0.55" in (await second.question()).reason


async def test_at_the_sessions_cap_the_chat_asks_once_for_all_its_runs(open_session, endpoint):
    endpoint.script("go", [spawn("runaway", wait=True)] * 3, "collated")
    endpoint.script("runaway", then=busy)
    session = await open_session(limits={"session_cost": 0.2})
    session.send("go")
    question = await session.question()
    assert question.kind is QuestionKind.LIMIT and session.stats().total.cost_usd <= 0.2
    session.answer(question.id, Answer(True))
    await session.until(lambda: session.questions() and session.questions() != [question])
    [again] = session.questions()
    session.answer(again.id, Answer(False))
    root = await session.settled()
    assert root.result == "collated" and 0.2 < root.tree.cost_usd <= root.max_cost
    await session.close()
    assert (await open_session(resume=session.id)).run(ROOT).max_cost == root.max_cost


async def test_headless_the_sessions_cap_ends_the_run_even_with_yes(open_session, endpoint):
    endpoint.script("go", then=busy)
    root = await (await open_session(interactive=False, limits={"session_cost": 0.1})).ask("go")
    assert root.status == "budget_exceeded" and 0.05 < root.tree.cost_usd <= 0.1
    limits = [request.body["max_tokens"] for request in endpoint.requests]
    assert limits[-1] < limits[0] < 16_000


async def test_a_capped_subagent_can_be_topped_up_and_goes_on(open_session, endpoint):
    endpoint.script("go", spawn("job", max_cost=0.05, wait=True), then="ok")
    endpoint.script("job", then=lambda r: "finished" if "go on" in r.last else busy(r))
    session = await open_session()
    await session.ask("go")
    session.continue_run("a1", extra_cost=0.05)
    await session.settled()
    assert (session.run("a1").result, session.run("a1").max_cost) == ("finished", 0.1)
    assert "at it" in endpoint.seen("job")[-1].history
    session.continue_run("a1", extra_cost=0.05)
    assert session.run("a1").status == "completed", "it has nothing to go on with"


async def test_a_call_waits_for_a_reservation_before_it_lowers_its_limit(open_session, endpoint):
    first = Reply("R", hold=asyncio.Event())
    endpoint.script("go", [spawn("job", wait=True)] * 2, "ok")
    endpoint.script("job", first, "R")
    session = await open_session(limits={"session_cost": 0.3})
    session.send("go")
    await session.until(lambda: any(run.activity == "waiting for budget" for run in session.runs()))
    first.hold.set()
    await session.settled()
    assert [request.body["max_tokens"] for request in endpoint.seen("job")] == [16_000] * 2


async def test_a_model_without_a_price_is_bounded_by_tokens(open_session, endpoint, configure):
    configure(models={"big": {"id": "openrouter/unlisted/model", "price": None}})
    endpoint.script("go", then=busy)
    session = await open_session(interactive=False, limits={"session_tokens": 30_000})
    root = await session.ask("go")
    assert root.status == "budget_exceeded" and "30,000 tokens" in root.activity
    assert (
        root.tree.unpriced and 15_000 < root.tree.input_tokens + root.tree.output_tokens <= 30_000
    )


async def test_usage_that_never_comes_is_estimated_and_the_cap_still_holds(open_session, endpoint):
    endpoint.script("go", then=lambda r: Reply("x" * 2000, busy(r).calls, usage=None))
    root = await (await open_session(interactive=False, limits={"session_cost": 0.1})).ask("go")
    assert root.status == "budget_exceeded" and root.tree.estimated
    assert 0.02 < root.tree.cost_usd <= 0.1


@pytest.mark.parametrize("seed", range(20))
async def test_no_tree_spends_past_any_cap(open_session, endpoint, configure, project, seed):
    """The provider is as dear as it may be: up to a token a byte, and all of the output.

    Some calls are stopped as they stream.
    """
    chance = random.Random(seed)
    density = chance.choice([1, 1, 0.5, 0.25])

    def price():
        rate = 10 ** chance.uniform(-1, 1)
        rates = {"input": rate, "output": rate * chance.choice([0, 1, 5])}
        return rates | {"cached_input": rate * chance.choice([0.1, 2])}

    def step(request):
        if chance.random() < 0.05:
            return Reply("refused", status=400)
        if request.tools and len(endpoint.requests) > 1 and chance.random() < 0.1:
            return Reply("Stop me.", hold=asyncio.Event())
        calls = [
            chance.choice(
                [
                    spawn(
                        "job", max_cost=10 ** chance.uniform(-1.5, 0.5), wait=chance.random() < 0.5
                    ),
                    spawn("job", agent=chance.choice(["explore", "pair"]), max_cost=cap / 2),
                    call("agentic_read_file", path="big.txt", question="what?"),
                    call("read_file", path="big.txt", limit=chance.randint(1, 300)),
                ]
            )
            for _ in range(chance.choice([0, 1, 2, 3, 3]))
        ]
        sent = int(request.prompt_bytes * density)
        usage = {
            "prompt_tokens": sent,
            "prompt_tokens_details": {"cached_tokens": chance.choice([0, sent])},
            "completion_tokens": int(request.body["max_tokens"] * chance.choice([1, 1, 0.05])),
        }
        usage = usage if chance.random() < 0.8 else None
        return Reply(text="word " * chance.randint(1, 60), calls=calls, usage=usage)

    cap = 10 ** chance.uniform(-0.7, 0.7)
    (project / "big.txt").write_text("some words on a line\n" * 300)
    configure(
        models={"big": {"price": price(), "context_tokens": 40_000}, "small": {"price": price()}},
        teams={"pair": {"members": ["general", "explore"]}},
    )
    endpoint.script("", then=step)
    limits = {"session_cost": cap, "max_agents": 12, "max_turns": 8, "chat_turns": 12}
    session = await open_session(interactive=False, limits=limits)

    def stop_when_asked(event):
        if isinstance(event, TextStreamed) and event.text == "Stop me.":
            asyncio.get_running_loop().call_soon(session.stop, event.run)

    session.subscribe(stop_when_asked)
    await session.ask("go")
    for event in session.events:
        if isinstance(event, RunChanged):
            assert event.run.tree.cost_usd <= event.run.max_cost + 1e-9, event.run.id
    assert session.stats().total.cost_usd == pytest.approx(
        sum(r.own.cost_usd for r in session.runs())
    )
