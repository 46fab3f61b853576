"""Messages, results and stops that arrive at awkward moments."""

import asyncio

import pytest

from agentcli.events import ROOT
from tests.endpoint import Reply, call


def spawn(goal, **arguments):
    return call("spawn_agent", goal=goal, **arguments)


async def test_a_message_during_the_final_report_does_not_replace_it(open_session, endpoint):
    first = Reply("R1", hold=asyncio.Event())
    endpoint.script("go", spawn("job", wait=True), "ok")
    endpoint.script("job", first, "R2")
    session = await open_session()
    session.send("go")
    await endpoint.until("job")
    session.send("one more thing", "a1")
    first.hold.set()
    await session.settled()
    assert "R1\n\nR2" in endpoint.seen("go")[1].last


async def test_a_failed_follow_up_keeps_the_stored_result(open_session, endpoint):
    endpoint.script(
        "go", spawn("job", wait=True), call("interrupt_sub_agent", message="more"), then="ok"
    )
    endpoint.script("job", "R1", Reply("no", status=400))
    session = await open_session()
    await session.ask("go")
    assert (session.run("a1").status, session.run("a1").result) == ("failed", "R1")
    assert (await session.history()).count("R1") == 1


async def test_stopping_everything_wakes_no_finished_manager(open_session, endpoint):
    endpoint.script("go", spawn("manage", wait=True), "ok")
    endpoint.script("manage", spawn("job", wait=True), "R1")
    endpoint.script("job", "R2", Reply(hold=asyncio.Event()))
    session = await open_session()
    await session.ask("go")
    session.send("more", "a2")
    await endpoint.until("job", 2)
    session.stop_all()
    await session.settled()
    assert len(endpoint.seen("manage")) == 2


async def test_an_empty_reply_while_children_work_is_waiting(open_session, endpoint):
    answer = Reply("R1", hold=asyncio.Event())
    endpoint.script("go", spawn("job"), Reply(""), "thanks")
    endpoint.script("job", answer)
    session = await open_session()
    session.send("go")
    await session.reaches(ROOT, "waiting")
    answer.hold.set()
    assert (await session.settled()).result == "thanks"


@pytest.mark.parametrize(
    "look",
    [
        call("list_agents"),
        call("read_file", path="/tasks/a1/output.md"),
        call("agentic_read_file", path="/tasks/a1/output.md", question="Done?"),
    ],
)
async def test_any_kind_of_polling_is_held(open_session, endpoint, look):
    answer = Reply(deltas=[], hold=asyncio.Event())
    endpoint.script("go", spawn("job"), then=lambda r: "done" if "R1" in r.history else look)
    endpoint.script("job", answer, "R1")
    session = await open_session()
    session.send("go")
    await session.reaches(ROOT, "waiting")
    assert len(endpoint.seen("go")) == 4
    answer.hold.set()
    assert (await session.settled()).result == "done"


async def test_a_monitor_keeps_its_plan_and_may_spawn_at_every_wake(open_session, endpoint):
    sleep = call("schedule_next_turn", wake_in_sec=0)
    endpoint.script("go", spawn("watch", wait=True), "ok")
    endpoint.script(
        "watch", Reply("THE PLAN", [sleep]), *[spawn("help", wait=True), sleep] * 6, "R"
    )
    endpoint.script("help", then="helped")
    session = await open_session(limits={"max_agents": 2})
    await session.ask("go")
    assert len(endpoint.seen("help")) == 6
    assert endpoint.seen("watch")[-1].history.count("THE PLAN") == 1


async def test_a_hidden_key_is_never_written_over(
    open_session, endpoint, configure, project, monkeypatch
):
    key = "sk-0123456789abcdefghij"
    monkeypatch.setenv("MY_KEY", key)
    configure(models={"big": {"api_key_env": "MY_KEY"}})
    (project / "a.py").write_text(f"KEY = '{key}'\nport = 1\n")
    rewrite = call("write_file", path="a.py", content="KEY = '[key hidden]'\nport = 2\n")
    endpoint.script("go", call("read_file", path="a.py"), rewrite, "ok")
    await (await open_session()).ask("go")
    assert key in (project / "a.py").read_text() and "edit_file" in endpoint.requests[2].last
