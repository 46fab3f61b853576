import asyncio
import json

from agentcli.events import ROOT, Answer, MessageQueued, TextStreamed
from agentcli.messages import Role
from tests.endpoint import Call, Reply, call


async def test_reads_edits_and_answers(open_session, endpoint, project):
    (project / "app.py").write_text("port = 80\n")
    (project / "AGENTS.md").write_text("Ports are sacred.")
    endpoint.script(
        "change",
        call("read_file", path="app.py"),
        call("edit_file", path="app.py", old="80", new="8080"),
        "Changed it.",
    )
    session = await open_session()
    root = await session.ask("change the port")
    assert (root.status, root.result) == ("completed", "Changed it.")
    assert (project / "app.py").read_text() == "port = 8080\n"
    assert "Ports are sacred." in endpoint.requests[0].system
    assert session.stats().total.turns == 3


async def test_the_prefix_is_identical_between_turns_and_siblings(open_session, endpoint):
    spawns = [call("spawn_agent", goal=f"child {n}", agent="explore", wait=True) for n in (1, 2)]
    endpoint.script("go", spawns, "done")
    endpoint.script("child", then="found")
    await (await open_session()).ask("go")
    for one, other in (endpoint.seen("go"), endpoint.seen("child")):
        assert (one.system, one.body["tools"]) == (other.system, other.body["tools"])
    first, second = endpoint.seen("go")
    assert second.messages[: len(first.messages)] == first.messages


async def test_calls_decide_and_not_the_finish_reason(open_session, endpoint):
    endpoint.script(
        "go",
        Reply(calls=[call("glob", pattern="*")], finish="stop"),
        Reply("x", finish="tool_calls"),
    )
    root = await (await open_session()).ask("go")
    assert (root.status, len(endpoint.requests)) == ("completed", 2)


async def test_bad_calls_get_results_that_say_how_to_mend_them(open_session, endpoint):
    bad = [call("reed_file", path="x"), Call("read_file", '{"path": '), call("read_file", file="x")]
    endpoint.script("go", bad, "ok")
    await (await open_session()).ask("go")
    unknown, broken, misnamed = endpoint.requests[1].results
    assert "no tool named 'reed_file'" in unknown and "read_file" in unknown
    assert "read_file(path, offset?, limit?" in broken
    assert "`file`" in misnamed


async def test_a_call_cut_off_by_the_output_limit_never_runs(open_session, endpoint, project):
    writes = [call("write_file", path=name, content="x") for name in ("whole", "cut")]
    endpoint.script("go", Reply(calls=writes, finish="length"), "ok")
    await (await open_session()).ask("go")
    assert [path.name for path in project.iterdir()] == ["whole"]
    assert "cut this call off" in endpoint.requests[1].results[1]


async def test_an_answer_that_was_cut_off_goes_on(open_session, endpoint):
    endpoint.script("go", Reply("The first ha", finish="length"), "lf, and the rest.")
    root = await (await open_session()).ask("go")
    assert root.result == "The first half, and the rest."


async def test_changes_run_in_order(open_session, endpoint, project):
    commands = [call("bash", command=f"sleep 0.0{3 - n}; echo {n} >> log") for n in range(3)]
    endpoint.script("go", [*commands, call("read_file", path="log")], "ok")
    await (await open_session()).ask("go")
    assert (project / "log").read_text() == "0\n1\n2\n"
    assert "2" in endpoint.requests[1].results[3]


async def test_three_empty_replies_stall(open_session, endpoint):
    endpoint.script("go", then=Reply(""))
    root = await (await open_session()).ask("go")
    assert (root.status, len(endpoint.requests)) == ("stalled", 3)


async def test_a_repeated_call_is_warned_at_three_and_stalls_at_six(open_session, endpoint):
    endpoint.script("go", then=call("glob", pattern="*.none"))
    root = await (await open_session()).ask("go")
    assert (root.status, len(endpoint.requests)) == ("stalled", 6)
    assert ["same call" in request.history for request in endpoint.requests[2:4]] == [False, True]


async def test_polling_with_a_pause_is_no_stall(open_session, endpoint):
    endpoint.script("go", *[call("bash", command="sleep 0; ls")] * 7, "ready")
    assert (await (await open_session()).ask("go")).status == "completed"


async def test_the_chat_asks_at_its_turn_limit(open_session, endpoint):
    endpoint.script("go", then=lambda r: call("glob", pattern=str(len(r.messages))))
    session = await open_session(limits={"chat_turns": 2})
    session.send("go")
    first = await session.question()
    session.answer(first.id, Answer(True))
    await endpoint.until("go", 4)
    session.answer((await session.question()).id, Answer(False))
    root = await session.settled()
    assert (root.status, len(endpoint.requests)) == ("budget_exceeded", 4)


async def test_a_message_typed_during_a_turn_steers_its_next_step(open_session, endpoint):
    hold = asyncio.Event()
    endpoint.script("go", Reply(calls=[call("glob", pattern="*")], hold=hold), "ok")
    session = await open_session()
    session.send("go")
    await endpoint.until("go")
    session.send("only the tests")
    hold.set()
    await session.settled()
    assert MessageQueued(ROOT, "only the tests") in session.events
    assert endpoint.requests[1].last == "only the tests"


async def test_esc_keeps_what_had_streamed_and_counts_its_cost(open_session, endpoint):
    half_call = {"index": 0, "id": "x", "function": {"name": "bash", "arguments": '{"comm'}}
    deltas = [{"content": "Half a thought"}, {"tool_calls": [half_call]}]
    endpoint.script("go", Reply(deltas=deltas, hold=asyncio.Event()), "ok")
    session = await open_session()
    session.send("go")
    await session.until(lambda: any(isinstance(e, TextStreamed) for e in session.events))
    session.interrupt()
    session.send("never mind")  # before the turn has wound up
    root = await session.settled()
    said = [(message.role, message.text) for message in await session.transcript()]
    assert said[1:] == [
        (Role.ASSISTANT, "Half a thought"),
        (Role.USER, "never mind"),
        (Role.ASSISTANT, "ok"),
    ]
    assert (root.own.turns, root.own.estimated) == (2, True)


async def test_a_failed_call_ends_the_turn_and_the_chat_goes_on(open_session, endpoint):
    endpoint.script("go", Reply("no such thing", status=400), "fine now")
    session = await open_session()
    root = await session.ask("go")
    assert root.status == "failed" and "no such thing" in root.activity
    assert (await session.ask("again")).result == "fine now"


async def test_a_mode_without_edits_is_told_outside_the_prefix(open_session, endpoint):
    endpoint.script("go", then="ok")
    session = await open_session(mode="plan")
    await session.ask("go")
    session.set_mode("edit")
    await session.ask("do it")
    first, second = endpoint.requests
    assert "Plan mode" in first.history and "no longer plan" in second.last
    assert first.system == second.system


async def test_a_key_reaches_neither_the_model_nor_the_store(
    open_session, endpoint, configure, project, home, monkeypatch
):
    key = "sk-0123456789abcdefghij"
    monkeypatch.setenv("MY_KEY", key)
    configure(models={"big": {"api_key_env": "MY_KEY"}})
    (project / "notes.txt").write_text(key)
    endpoint.script("go", [call("read_file", path="notes.txt"), call("bash", command="env")], "ok")
    session = await open_session()
    await session.ask(f"go with {key}")
    await session.close()
    assert key not in json.dumps(endpoint.requests[1].body)
    assert not [file for file in home.glob("sessions.db*") if key.encode() in file.read_bytes()]


async def test_text_that_is_not_unicode_is_still_sent(open_session, endpoint):
    endpoint.script("go", "ok")
    assert (await (await open_session()).ask("go \udcff")).status == "completed"
