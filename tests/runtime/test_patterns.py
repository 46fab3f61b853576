"""Worker, fan-out, manager and monitor."""

import asyncio
import time

import pytest

from agentcli.events import ROOT, NoticeKind
from agentcli.messages import Role
from tests.endpoint import Reply, call


def spawn(goal, **arguments):
    return call("spawn_agent", goal=goal, **arguments)


def sleep(seconds, prompt="look again"):
    return call("schedule_next_turn", wake_in_sec=seconds, next_prompt=prompt)


def alert(text):
    return call("report_alert", text=text)


def busy(request):
    """A model that never finishes, at $0.01 a call on `big`."""
    return Reply("still at it", [call("glob", pattern=str(request.size))], usage=(1000, 800))


async def test_a_worker_runs_while_its_parent_goes_on(open_session, endpoint, project):
    finish = asyncio.Event()
    endpoint.script("go", spawn("test"), call("write_file", path="a", content=""), "mine", "both")
    endpoint.script("test", Reply("green", hold=finish))
    session = await open_session()
    session.send("go")
    await session.until(lambda: session.run(ROOT).result == "mine")
    assert (project / "a").exists() and session.run("a1").status.live
    finish.set()
    assert (await session.settled()).result == "both"


async def test_in_a_fan_out_a_runaway_stops_at_its_own_cap(open_session, endpoint):
    goals = ("fine 1", "runaway", "fine 2")
    endpoint.script("go", [spawn(goal, max_cost=0.1, wait=True) for goal in goals], "collated")
    endpoint.script("fine", then="looks good")
    endpoint.script("runaway", then=busy)
    session = await open_session()
    assert (await session.ask("go")).result == "collated"
    assert list(session.statuses().values()) == ["completed", "budget_exceeded", "completed"]
    assert 0.05 < session.run("a2").tree.cost_usd <= 0.1
    assert "still at it" in endpoint.seen("go")[1].results[1]
    assert [n.run for n in session.notices() if n.kind is NoticeKind.CAP] == ["a2"]


async def test_a_managers_cap_holds_its_children_and_leaves_it_one_answer(open_session, endpoint):
    endpoint.script("go", spawn("manage", max_cost=0.3, wait=True), call("list_agents"), "done")
    endpoint.script("manage", [spawn("runaway", wait=True)] * 3, "collated")
    endpoint.script("runaway", then=busy)
    session = await open_session()
    await session.ask("go")
    manager = session.run("a1")
    assert (manager.status, manager.result) == ("completed", "collated")
    assert 0.2 < manager.tree.cost_usd <= 0.3
    assert "the cap of a1" in session.run("a2").activity
    audit = endpoint.seen("go")[2].last.splitlines()
    assert [line.split(" (")[0] for line in audit] == ["a1", "  a2", "  a3", "  a4"]


@pytest.mark.parametrize(("max_agents", "spawned"), [(200, 3 + 9), (5, 5)])
async def test_agents_that_all_spawn_are_held_by_depth_and_count(
    open_session, endpoint, max_agents, spawned
):
    endpoint.script("breed", then=lambda r: "done" if r.results else [spawn("breed")] * 3)
    session = await open_session(limits={"max_agents": max_agents})
    await session.ask("breed")
    assert list(session.statuses().values()) == ["completed"] * spawned
    refusals = {result for r in endpoint.requests for result in r.results if "Refused" in result}
    assert any("limits.max_depth" in refusal for refusal in refusals)
    assert any("limits.max_agents" in refusal for refusal in refusals) == (max_agents == 5)
    assert session.stats().total.turns == len(endpoint.requests)


async def test_one_stop_ends_the_whole_tree_and_no_request_follows(open_session, endpoint):
    never = asyncio.Event()
    endpoint.script(
        "breed", then=lambda r: Reply(hold=never) if r.results else [spawn("breed")] * 3
    )
    session = await open_session(limits={"max_running": 50})
    session.send("breed")
    await endpoint.until("breed", 2 * 13)
    session.stop_all()
    await session.settled()
    await session.close()
    assert {run.status for run in session.runs()} == {"cancelled"}
    assert len(endpoint.requests) == 2 * 13


async def test_denials_pass_down_and_an_interrupt_loses_nothing(open_session, endpoint, project):
    def stubborn(request):
        if request.results:
            return Reply("still trying", hold=asyncio.Event())
        return [call("bash", command="touch forbidden"), spawn("stubborn")]

    endpoint.script("go", [spawn("easy", wait=True), spawn("stubborn", wait=True)], "ok")
    endpoint.script("easy", "MARKER")
    endpoint.script("stubborn", then=stubborn)
    first = await open_session(permissions={"deny": ["bash(touch *)"]})
    first.send("go")
    await first.reaches("a1", "completed")
    await first.until(
        lambda: len(first.runs()) == 4 and first.streaming("a3") and first.streaming("a2")
    )
    first.interrupt()
    await first.settled()
    await first.close()
    second = await open_session(resume=first.id)
    await second.ask("what now?")
    assert not (project / "forbidden").exists()
    assert endpoint.seen("go")[1].history.count("MARKER") == 1
    assert "still trying" in await second.history("a2")


async def test_a_monitor_stays_bounded_and_quiet_wakes_cost_the_parent_nothing(
    open_session, endpoint
):
    wakes = 300
    endpoint.script("go", spawn("watch the queue", max_turns=2), "watching", "it is over")
    checks = [call("list_agents"), Reply("all quiet", [sleep(0)])] * wakes
    endpoint.script("watch the queue", *checks, call("report_completed", result="deployed"))
    session = await open_session()
    await session.ask("go")
    sizes = [request.size for request in endpoint.seen("watch the queue")]
    assert session.run("a1").status == "completed"
    assert max(sizes[200:]) - max(sizes[100:200]) < 100
    assert len(endpoint.seen("go")) == 3
    last = endpoint.seen("watch the queue")[-1]
    assert f"[Wake {wakes}, " in last.last and last.last.endswith("look again")
    stored = await session.transcript("a1")
    assert sum(message.role is Role.WAKE for message in stored) == wakes


async def test_a_monitors_time_limit_is_for_a_wake_and_its_cap_for_its_life(open_session, endpoint):
    endpoint.script("go", spawn("watch", max_cost=0.1), then="ok")
    endpoint.script("watch", then=Reply(calls=[sleep(0.001)], usage=(1000, 800)))
    session = await open_session()
    await session.ask("go")
    monitor = session.run("a1")
    assert monitor.status == "budget_exceeded" and 0.05 < monitor.tree.cost_usd <= 0.1

    slow = Reply("x" * 16, [sleep(0)], pause=0.1)  # three chunks: five wakes outlast the limit
    endpoint.script("patrol", *[slow] * 5, "done")
    endpoint.script("go", spawn("patrol", max_seconds=1.4), then="ok")
    await session.ask("again")
    assert session.run("a2").status == "completed" and session.run("a2").seconds > 1.4


async def test_a_sleeping_monitor_shows_its_cost_a_day_and_can_be_asked(open_session, endpoint):
    endpoint.script("watch", Reply(calls=[sleep(300)], usage=(1000, 800)), "nothing so far")
    session = await open_session(limits={"max_running": 1})
    session.spawn("watch")
    monitor = await session.reaches("a1", "sleeping")
    assert monitor.cost_per_day == pytest.approx(0.01 * 288, rel=0.1)
    session.send("any news?", "a1")
    await session.until(lambda: session.run("a1").result)
    assert (await session.reaches("a1", "sleeping")).wake_at == monitor.wake_at


async def test_an_alert_reaches_the_person_and_the_parent_and_repeats_collapse(
    open_session, endpoint
):
    stuck = [alert("Job 7 is stuck"), sleep(0)]
    again = [alert("job 7  is STUCK"), sleep(0)]
    endpoint.script("go", spawn("watch"), then="noted")
    endpoint.script("watch", stuck, again, again, sleep(0), sleep(0), stuck, "done")
    session = await open_session()
    await session.ask("go")
    alerts = [(n.text, n.count) for n in session.notices() if n.kind is NoticeKind.ALERT]
    assert alerts == [("Job 7 is stuck", 3), ("Job 7 is stuck", 1)], "after quiet, it is news"
    assert endpoint.seen("go")[-1].history.count("Alert (warning) from subagent a1") == 2


async def test_an_alert_ends_a_wait_for_a_monitor(open_session, endpoint):
    endpoint.script("go", spawn("watch", wait=True), "I saw it")
    endpoint.script("watch", [alert("fire"), sleep(300)])
    session = await open_session()
    session.send("go")
    woken = await endpoint.until("go", 2)
    assert "sleeping until" in woken.results[0] and "fire" in woken.last


async def test_scheduler_none_removes_the_tool_and_a_spawn_cannot_bring_it_back(
    open_session, endpoint
):
    spawns = [spawn("inherits", wait=True), spawn("chooses", scheduler="sleep", wait=True)]
    endpoint.script("go", spawns, "ok")
    endpoint.script("inherits", sleep(1), "cannot")
    endpoint.script("chooses", "could")
    await (await open_session(scheduler="none")).ask("go")
    assert "schedule_next_turn" not in endpoint.seen("inherits")[0].tools
    assert "no tool named" in endpoint.seen("inherits")[1].last
    assert "schedule_next_turn" not in endpoint.seen("chooses")[0].tools


@pytest.mark.parametrize("wait", [False, True])
async def test_exit_on_defer_leaves_the_wake_to_a_later_resume(open_session, endpoint, wait):
    endpoint.script("go", spawn("manage", wait=wait), "set up", "told")
    endpoint.script("manage", spawn("watch", wait=wait), "it watches", "passed on")
    endpoint.script("watch", sleep(0), sleep(0), "deployed")

    async def cron(**options):
        session = await open_session(interactive=False, **options)
        if "resume" not in options:
            session.send("go")
        await session.settled()
        await session.close()
        return session

    first = await cron(scheduler="exit_on_defer")
    assert first.statuses() == {"a1": "waiting", "a2": "sleeping"}
    await cron(resume=first.id)
    assert [len(endpoint.seen(marker)) for marker in ("go", "manage", "watch")] == [2, 2, 2]
    last = await cron(resume=first.id)
    assert (last.run(ROOT).result, set(last.statuses().values())) == ("told", {"completed"})


async def test_a_resume_before_the_wake_is_due_runs_nothing(open_session, endpoint):
    endpoint.script("go", sleep(3600))
    first = await open_session(interactive=False, scheduler="exit_on_defer")
    await first.ask("go")
    await first.close()
    second = await open_session(interactive=False, resume=first.id)
    root = await second.settled()
    assert root.status == "sleeping" and root.wake_at > time.time() + 3000
    assert len(endpoint.requests) == 1


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        ({}, "either"),
        ({"wake_in_sec": -5}, "coming year"),
        ({"wake_in_sec": 1e30}, "coming year"),
        ({"wake_at": "teatime"}, "date and time"),
        ({"wake_at": "2001-01-01T00:00Z"}, "coming year"),
    ],
)
async def test_a_bad_wake_is_refused(open_session, endpoint, arguments, says):
    endpoint.script("go", call("schedule_next_turn", **arguments), "ok")
    await (await open_session(scheduler="sleep")).ask("go")
    assert says in endpoint.requests[1].last
