"""Providers' streams, ordering rules and bills, through a whole session."""

import asyncio
import itertools
import json

import pytest

from agentcli.cli.stats import session_stats
from agentcli.events import Answer
from tests.endpoint import Reply, call
from tests.models.providers import Providers

SIGNATURE = {"google": {"thought_signature": "c2ln+/8=\u2028é"}}


def piece(arguments, call_id=None, name="read_file", **more):
    function = {"arguments": arguments} | ({"name": name} if call_id else {})
    return {"tool_calls": [{"index": 0, "id": call_id, "function": function} | more]}


def sent_calls(request):
    return [sent for message in request.messages for sent in message.get("tool_calls", ())]


def strict(step):
    """A provider that refuses a user message straight after a tool result."""

    def answer(request):
        if ("tool", "user") in itertools.pairwise(m["role"] for m in request.messages):
            return Reply("Unexpected role 'user' after role 'tool'", status=400)
        return step

    return answer


async def resumed(session, open_session):
    await session.close()
    return await open_session(resume=session.id)


async def test_odd_calls_run_and_are_replayed_unchanged_after_a_resume(
    open_session, endpoint, project
):
    (project / "a").write_text("text of a")
    (project / "b").write_text("text of b")
    deltas = [
        piece('{"path"', "one", extra_content=SIGNATURE),
        piece(': "a"}'),
        piece('{"pa', "two"),
        piece('th": "b"}'),
        piece("", "three", "list_agents"),
    ]
    endpoint.script("go", Reply(deltas=deltas), "read", "again")
    session = await open_session()
    await session.ask("go")
    assert (await (await resumed(session, open_session)).ask("more")).result == "again"
    before, after = endpoint.requests[1:]
    assert after.messages[: len(before.messages)] == before.messages
    assert after.results == ["1\ttext of a", "1\ttext of b", "You have no subagents."]
    assert [
        (sent["id"], json.loads(sent["function"]["arguments"]), sent.get("extra_content"))
        for sent in sent_calls(after)
    ] == [("one", {"path": "a"}, SIGNATURE), ("two", {"path": "b"}, None), ("three", {}, None)]


async def test_counted_and_estimated_usage_stay_so_after_a_resume(open_session, endpoint):
    endpoint.script("go", Reply("counted", usage=(1234, 56)), Reply("word " * 70, usage=None))
    session = await open_session()
    exact = (await session.ask("go")).own
    assert (exact.input_tokens, exact.output_tokens, exact.estimated) == (1234, 56, False)
    session = await resumed(session, open_session)
    assert session.stats().total == exact
    mixed = (await session.ask("more")).own
    assert mixed.estimated and mixed.output_tokens == 56 + 100 and mixed.cost_usd > exact.cost_usd
    assert (await resumed(session, open_session)).stats().total == mixed


@pytest.mark.parametrize("way", ["refuse", "interrupt"])
async def test_a_message_after_a_refused_call_is_put_in_an_order_that_is_accepted(
    open_session, endpoint, project, way
):
    endpoint.script("go", call("bash", command="touch marker"), then=strict("understood"))
    session = await open_session(yes=False)
    session.send("go")
    question = await session.question()
    if way == "refuse":
        session.answer(question.id, Answer(False, "not that file"))
    else:
        session.interrupt()
        await session.settled()
    assert (await session.ask("do the other thing")).result == "understood"
    assert (await (await resumed(session, open_session)).ask("and then")).result == "understood"
    last = endpoint.requests[-1]
    assert last.history.count("do the other thing") == 1 and not (project / "marker").exists()
    assert ("not that file" if way == "refuse" else "Interrupted") in last.results[0]
    assert len(endpoint.requests) == 5  # each process is refused once


async def test_so_is_a_childs_result_that_arrives_at_the_same_point(open_session, endpoint):
    child = Reply("R1", hold=asyncio.Event())
    steps = call("spawn_agent", goal="job"), call("bash", command="touch marker")
    endpoint.script("go", *steps, then=strict("understood"))
    endpoint.script("job", child)
    session = await open_session(yes=False, permissions={"allow": ["spawn_agent"]})
    session.send("go")
    question = await session.question()
    child.hold.set()
    await session.reaches("a1", "completed")
    session.answer(question.id, Answer(False, "not that file"))
    assert (await session.ask("do the other thing")).result == "understood"
    history = endpoint.requests[-1].history
    assert [history.count(text) for text in ("not that file", "R1", "the other thing")] == [1] * 3


async def test_anthropics_cache_reads_and_writes_are_priced_and_shown(
    open_session, configure, monkeypatch
):
    monkeypatch.setenv("TEST_KEY", "not-a-real-key")
    async with Providers() as server:
        model = {"id": "anthropic/claude-sonnet-5-5", "base_url": server.url}
        price = {"input": 3, "cached_input": 0.3, "output": 15}
        configure(models={"big": model | {"api_key_env": "TEST_KEY", "price": price}})
        session = await open_session()
        server.wishes += ["hi", "write"]
        await session.ask("hi")
        assert session_stats("s", session.stats()).splitlines()[2:4] == [
            "Tokens: 10000 in / 100 out (9000 cached, 90% hit rate)",
            "Cost: $0.0072",
        ]
        await session.ask("more")
    assert server.paths == ["/v1/messages"] * 2
    assert session.stats().total.cost_usd == pytest.approx(2 * 0.0072 + 500 * 3.75 / 1e6)


async def test_the_stats_of_five_turns_and_a_wrapper_of_two(
    open_session, endpoint, configure, project
):
    """Token counts and costs of a published session, at the table's prices for its models."""
    pro, flash = "gemini-3.1-pro-preview-customtools", "gemini-2.5-flash"
    listed = {n: {"id": f"gemini/{n}", "route": "direct", "price": None} for n in (pro, flash)}
    wrappers = {"agentic_read_file": {"max_turns": 2}}
    configure(model=pro, small_model=flash, models=listed, wrappers=wrappers)
    (project / "update.go").write_text("case tea.KeyMsg:\n" * 300)
    looks = [call("glob", pattern=pattern) for pattern in ("*", "*.go", "u*")]
    looks.append(call("agentic_read_file", path="update.go", question="Which types?"))
    steps = [Reply(calls=[look], usage=(6000, 100)) for look in looks]
    endpoint.script("tell me", *steps, Reply("Keys.", usage=(6822, 158)))
    reread = Reply(calls=[call("read_file", path="update.go", limit=9)], usage=(8000, 6))
    endpoint.script("Which types?", reread, Reply("Keys.", usage=(8520, 200)))
    session = await open_session()
    await session.ask("tell me")
    assert session_stats("s", session.stats()).splitlines()[:7] == [
        "Session stats:",
        "Turns: 7",
        "Tokens: 47342 in / 764 out",
        "Cost: $0.0738",
        f"Models: {pro} (5 turns, 30822 in / 558 out, $0.0683)",
        f"+ {flash} (2 turns, 16520 in / 206 out, $0.0055)",
        "Delegation saved: about $0.0300 (estimate)",
    ]
