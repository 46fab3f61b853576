import asyncio
import json

import pytest

from agentcli.events import ROOT, Announced, TextStreamed
from agentcli.messages import Role
from tests.endpoint import Reply, call

SUMMARY = "<conversation>"  # in every request for one
TOO_LONG = Reply("This model's maximum context length is 8192 tokens.", status=400)


def honest(step, limit=None):
    """A model that counts four bytes a token, and refuses a request past `limit` bytes."""

    def reply(request):
        if limit and request.size > limit:
            return TOO_LONG
        answer = step(request) if callable(step) else step
        text, calls = (answer, []) if isinstance(answer, str) else ("", answer)
        return Reply(text, calls, usage=(request.size // 4, 10))

    return reply


def reader(steps):
    numbers = iter(range(1, steps + 1))

    def step(request):
        number = next(numbers, None)
        return (
            [call("read_file", path="big.txt", offset=number, limit=100)] * 2 if number else "done"
        )

    return step


@pytest.fixture(autouse=True)
def narrow(project, configure):
    (project / "big.txt").write_text("a line with some forty characters on it\n" * 400)
    configure(models={"big": {"context_tokens": 20_000}})


async def test_compaction_keeps_the_goal_the_instructions_and_live_children(open_session, endpoint):
    child = Reply("R1", hold=asyncio.Event())
    endpoint.script("mend it", call("spawn_agent", goal="watch"), "ok", then=honest(reader(30)))
    endpoint.script("watch", child)
    endpoint.script(SUMMARY, then=honest("NOTES"))
    session = await open_session()
    session.send("mend it")
    await session.reaches(ROOT, "waiting")
    session.send("never touch main")
    await session.until(lambda: session.run(ROOT).result == "done")
    last = endpoint.seen("mend it")[-1]
    for kept in ("mend it", "never touch main", "NOTES", "a1 (general: watch)"):
        assert last.history.count(kept) == 1
    assert max(request.size for request in endpoint.requests) < 20_000 * 4
    assert session.run(ROOT).own.turns == len(endpoint.requests) - 1, "summaries are on the bill"
    stored = await session.transcript()
    assert sum(message.role is Role.TOOL for message in stored) == 61

    await session.close()
    await (await open_session(resume=session.id)).ask("more")
    assert endpoint.seen("mend it")[-1].messages[: len(last.messages)] == last.messages


async def test_it_triggers_on_estimates_where_no_usage_comes(open_session, endpoint):
    step = reader(12)
    endpoint.script("go", then=lambda r: Reply("x", c if (c := step(r)) != "done" else [], None))
    endpoint.script(SUMMARY, then="NOTES")
    await (await open_session()).ask("go")
    assert endpoint.seen(SUMMARY) and max(r.size for r in endpoint.requests) < 20_000 * 4


async def test_the_person_can_ask_for_it_with_a_focus(open_session, endpoint):
    endpoint.script("go", "A long answer.", "fine")
    endpoint.script(SUMMARY, "NOTES")
    session = await open_session()
    await session.ask("go")
    session.compact(focus="the schema")
    await session.settled()
    await session.ask("next")
    assert "the schema" in endpoint.seen(SUMMARY)[0].system
    history = endpoint.seen("go")[1].history
    assert "NOTES" in history and "A long answer" not in history


async def test_a_session_at_twice_the_servers_limit_is_summarised_in_parts(
    open_session, endpoint, configure
):
    configure()
    endpoint.script("go", then=honest("words " * 1500))
    first = await open_session()
    for number in range(8):
        await first.ask(f"go {number}")
    await first.close()
    endpoint.script("go", then=honest("fits", limit=36_000))
    endpoint.script(SUMMARY, then=honest("NOTES", limit=36_000))
    session = await open_session(resume=first.id)
    root = await session.ask("and now")
    assert root.result == "fits" and len(endpoint.seen(SUMMARY)) > 1
    use = await session.context()
    assert root.context_used == pytest.approx(use.tokens / use.window, rel=0.05)
    bodies = [json.dumps(request.messages) for request in endpoint.requests]
    assert len(set(bodies)) == len(bodies), "a rejected request is never resent unchanged"


async def test_when_no_summary_fits_the_history_is_intact(open_session, endpoint):
    endpoint.script("go", "words " * 2000, "fine")
    endpoint.script(SUMMARY, then=TOO_LONG)
    session = await open_session()
    await session.ask("go")
    session.compact()
    root = await session.settled()
    assert root.status == "failed" and "history is intact" in root.activity
    await session.ask("next")
    assert "words " * 2000 in endpoint.requests[-1].history


@pytest.mark.parametrize(("reported", "status"), [(19_000, "completed"), (25_000, "failed")])
async def test_compaction_that_gains_nothing_stops_and_names_the_cause(
    open_session, endpoint, project, reported, status
):
    (project / "AGENTS.md").write_text("Mind the rules. " * 4000)
    steps = [Reply(calls=[call("glob", pattern=str(n))], usage=(reported, 5)) for n in range(8)]
    endpoint.script("go", *steps, "done")
    endpoint.script(SUMMARY, then="NOTES")
    session = await open_session()
    root = await session.ask("go")
    said = [root.activity, *(e.text for e in session.events if isinstance(e, Announced))]
    assert root.status == status and any("AGENTS.md" in text for text in said)
    assert 1 <= len(endpoint.seen(SUMMARY)) <= 2


async def test_a_huge_single_line_is_capped_and_a_smaller_server_is_learnt(
    open_session, endpoint, project, configure
):
    configure()
    (project / "data.json").write_text(json.dumps(list(range(300_000))))
    reads = iter([[call("read_file", path="data.json")]] * 2)
    endpoint.script("go", then=honest(lambda r: next(reads, "done"), limit=40_000))
    endpoint.script(SUMMARY, then=honest("NOTES", limit=40_000))
    root = await (await open_session()).ask("go")
    assert root.result == "done" and "Go on with offset=1, column=" in endpoint.requests[-1].last


async def test_a_message_too_large_for_the_window_is_named_and_the_chat_goes_on(
    open_session, endpoint
):
    endpoint.script("go", then=honest("fine", limit=80_000))
    endpoint.script(SUMMARY, then=honest("NOTES", limit=80_000))
    session = await open_session()
    root = await session.ask("go " + "paste " * 30_000)
    assert root.status == "failed" and "Shorten AGENTS.md or the message" in root.activity
    assert (await session.ask("sorry")).result == "fine"


@pytest.mark.parametrize("lines", range(10, 200, 27))
async def test_calls_and_results_stay_paired_wherever_the_cut_lands(
    open_session, endpoint, project, lines
):
    half = {"index": 0, "id": "x", "function": {"name": "bash", "arguments": '{"command": "touch'}}
    cut_short = Reply(deltas=[{"content": "Let me"}, {"tool_calls": [half]}], hold=asyncio.Event())
    reads = [
        honest([call("read_file", path="big.txt", offset=n + 1, limit=lines)] * (1 + n % 3))
        for n in range(1200 // lines)
    ]
    endpoint.script("go", cut_short, *reads, then="done")
    endpoint.script(SUMMARY, then="NOTES")
    first = await open_session()
    first.send("go")
    await first.until(lambda: any(isinstance(e, TextStreamed) for e in first.events))
    first.interrupt()
    assert (await first.ask("carry on")).result == "done"
    await first.close()
    assert (await (await open_session(resume=first.id)).ask("more")).result == "done"
    assert endpoint.seen(SUMMARY) and not endpoint.faults


async def test_a_server_that_counts_the_reply_in_its_window_is_asked_for_less(
    open_session, endpoint, configure
):
    configure()
    endpoint.script("go", then=lambda r: TOO_LONG if r.body["max_tokens"] > 8_000 else "fine")
    session = await open_session()
    assert [(await session.ask("go")).result for _ in range(2)] == ["fine"] * 2
    assert len(endpoint.requests) == 3


async def test_a_fallbacks_refusal_says_nothing_of_the_primarys_window(open_session, endpoint):
    def by_model(request):
        return Reply("No such model.", status=404) if request.body["model"] == "big" else TOO_LONG

    endpoint.script("word", honest("Read."), by_model, by_model, then="Done.")
    endpoint.script(SUMMARY, then="Notes.")
    chat = {"model": {"primary": "big", "fallbacks": ["small"]}}
    session = await open_session(agent="chat", agents={"chat": chat})
    await session.ask("word " * 9_000)
    await session.ask("again")
    assert (await session.context()).window == 20_000
