import asyncio

import pytest

from agentcli.events import Answer, RunKind
from tests.endpoint import Reply, call

ANSWER = "It is set at big.py:250: `value_250 = 250`."


def read(path="big.py", question="which value?"):
    return call("agentic_read_file", path=path, question=question)


@pytest.fixture(autouse=True)
def big(project):
    (project / "big.py").write_text("".join(f"value_{n} = {n}\n" for n in range(1, 1001)))


async def test_a_read_is_one_small_call_and_only_the_digest_comes_back(open_session, endpoint):
    endpoint.script("go", read(), "ok")
    endpoint.script("which value?", ANSWER + " And big.py:7: `value_900 = 900`, gone.py:3.")
    session = await open_session(limits={"max_agents": 0})
    await session.ask("go")
    [small] = endpoint.seen("which value?")
    assert small.body["model"] == "small" and "999\tvalue_999 = 999" in small.history
    history = endpoint.seen("go")[1].history
    assert "value_999" not in history and "big.py:\n250\tvalue_250 = 250" in history
    assert "big.py:900 [corrected from line 7]" in history and "gone.py:3 [unverified]" in history
    assert (session.run("a1").kind, session.notices()) == (RunKind.WRAPPER, [])
    assert session.stats().saved_usd > 0


async def test_a_small_file_comes_back_as_it_is_with_no_call(open_session, endpoint, project):
    (project / "small.py").write_bytes(b"\xef\xbb\xbfone\r\ntwo\r\n")
    endpoint.script("go", read("small.py"), "ok")
    session = await open_session()
    await session.ask("go")
    assert endpoint.requests[1].last == "1\tone\n2\ttwo" and not session.statuses()


async def test_input_past_the_window_is_split_asked_side_by_side_and_merged(
    open_session, endpoint, configure
):
    async def part(request):
        if "merge them" in request.history:
            return ANSWER
        await endpoint.until("which value?", 3)
        return ANSWER if "value_250 " in request.history else "Not here."

    configure(models={"small": {"context_tokens": 4_000}})
    endpoint.script("go", read(), "ok")
    endpoint.script("which value?", then=part)
    await (await open_session()).ask("go")
    *parts, merge = endpoint.seen("which value?")
    sent = "".join(request.history for request in parts)
    assert len(parts) == 3 and all(sent.count(f"\tvalue_{n} =") == 1 for n in range(1, 1001))
    assert merge.history.count("Not here.") == 2
    assert "big.py:\n250\tvalue_250 = 250" in endpoint.seen("go")[1].last


async def test_a_wrapper_works_in_a_subagent_and_takes_no_slot(open_session, endpoint):
    async def side_by_side(request):
        await endpoint.until("which value?", 3)
        return ANSWER

    endpoint.script("go", call("spawn_agent", goal="job", agent="reviewer", wait=True), "ok")
    endpoint.script("job", [read()] * 3, "See big.py:250.")
    endpoint.script("which value?", then=side_by_side)
    session = await open_session(limits={"max_running": 1, "max_depth": 1})
    await session.ask("go")
    assert [run.parent for run in session.runs()[2:]] == ["a1"] * 3
    assert [citation.holds for citation in session.run("a1").receipt.citations] == [True]


@pytest.mark.parametrize(
    ("wrapper", "overrides", "turns", "model"),
    [
        (call("agentic_grep", pattern="value_25", question="where?"), {}, 3, "small"),
        (call("agentic_research", question="where? `value_250`"), {}, 5, "small"),
        (
            call("agentic_grep", pattern="value_25", question="where?"),
            {"agentic_grep": {"model": "big", "max_turns": 2}},
            2,
            "big",
        ),
    ],
)
async def test_the_runtime_searches_first_and_the_last_turn_must_answer(
    open_session, endpoint, wrapper, overrides, turns, model
):
    def dig(request):
        more = [call("read_file", path="big.py", offset=len(request.messages), limit=1)]
        return Reply(ANSWER if request.body.get("tool_choice") == "none" else "", more)

    endpoint.script("go", wrapper, "ok")
    endpoint.script("where?", then=dig)
    session = await open_session(wrappers=overrides)
    await session.ask("go")
    asked = endpoint.seen("where?")
    assert "big.py:250:value_250 = 250" in asked[0].history
    assert (len(asked), asked[0].body["model"]) == (turns, model)
    assert session.run("a1").status == "completed" and ANSWER in endpoint.seen("go")[1].last


async def test_a_whole_read_after_a_digest_is_pointed_to_ranges_once(
    open_session, endpoint, project
):
    whole, ranged = call("read_file", path="big.py"), call("read_file", path="big.py", limit=2)
    change = call("bash", command="echo changed >> big.py")
    endpoint.script("go", read(), ranged, whole, whole, read(), change, whole, "ok")
    endpoint.script("which value?", then=ANSWER)
    await (await open_session()).ask("go")
    _, part, pointer, second, _, _, changed = endpoint.requests[-1].results
    assert "value_2 " in part and "offset and limit" in pointer and "value_9 " not in pointer
    assert "value_999" in second and "value_999" in changed


async def test_a_bare_read_of_a_large_file_can_be_made_to_ask(open_session, endpoint):
    reads = [call("read_file", path="big.py", limit=50), read(), call("read_file", path="big.py")]
    endpoint.script("go", reads, "ok")
    endpoint.script("which value?", ANSWER)
    session = await open_session(yes=False, wrappers={"approve_bare_reads_over_lines": 500})
    session.send("go")
    question = await session.question()
    session.answer(question.id, Answer(False))
    await session.settled()
    assert "1,000 lines" in question.reason
    assert ["refused" in result for result in endpoint.seen("go")[1].results] == [0, 0, 1]


async def test_a_wrapper_outlives_its_bare_tool_but_not_a_rule_on_paths(
    open_session, endpoint, project
):
    (project / "private.py").write_text("value_250 = 'hush'\n" * 300)
    search = call("agentic_grep", pattern="value_250", question="where?")
    endpoint.script("go", [read(), read("private.py"), search], "ok")
    endpoint.script("which value?", ANSWER)
    endpoint.script("where?", call("read_file", path="private.py"), ANSWER)
    session = await open_session(
        tools={"disable": ["read_file", "grep"]}, permissions={"deny": ["read_file(private.py)"]}
    )
    await session.ask("go")
    digested, denied, searched = endpoint.seen("go")[1].results
    assert ANSWER in digested and ANSWER in searched and denied.startswith("Error")
    assert "read_file" not in endpoint.requests[0].tools
    assert not [request for request in endpoint.requests if "hush" in request.history]


async def test_wrappers_can_be_turned_off(open_session, endpoint):
    endpoint.script("go", "ok")
    await (await open_session(wrappers={"enabled": False})).ask("go")
    assert not [name for name in endpoint.requests[0].tools if name.startswith("agentic_")]


async def test_a_failed_wrapper_says_so_and_esc_stops_a_live_one(open_session, endpoint):
    endpoint.script("go", read(), read())
    endpoint.script("which value?", *[Reply("no", status=400)] * 2, Reply(hold=asyncio.Event()))
    session = await open_session()
    session.send("go")
    await endpoint.until("which value?", 3)
    session.interrupt()
    await session.settled()
    assert "no digest. a1 ended failed" in endpoint.seen("go")[1].last
    assert session.statuses() == {"a1": "failed", "a2": "cancelled"}


async def test_what_a_profile_is_denied_does_not_come_back_in_a_wrapper(
    open_session, endpoint, configure
):
    configure(agents={"blind": {"deny_tools": ["read_file"]}})
    endpoint.script("go", call("agentic_grep", pattern="value_7 ", question="where?"), "ok")
    endpoint.script("where?", Reply(""), Reply(""), "There.")
    await (await open_session(agent="blind", wrappers={"agentic_grep": {"max_turns": 2}})).ask("go")
    assert not {"agentic_read_file", "agentic_research"}.intersection(endpoint.requests[0].tools)
    assert endpoint.seen("where?")[0].tools == ["grep"] and "There." in endpoint.requests[-1].last


async def test_the_same_question_again_and_again_stalls_however_it_is_answered(
    open_session, endpoint
):
    endpoint.script("go", then=read())
    endpoint.script("which value?", then=lambda _: f"Wording {len(endpoint.requests)}.")
    root = await (await open_session()).ask("go")
    assert root.status == "stalled" and len(endpoint.seen("which value?")) == 6
