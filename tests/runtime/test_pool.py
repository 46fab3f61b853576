"""The subagent toolset, and teams."""

import asyncio
import json

import pytest

from agentcli.events import ToolProgressed
from tests.endpoint import Reply, call

TEAMS = {
    "pair": {"mode": "parallel", "members": ["left", "right"]},
    "line": {"mode": "sequential", "members": ["pair", "last"]},
}


def task(node, prompt, **arguments):
    return call("task", agent_or_team=node, prompt=prompt, description="a few words", **arguments)


@pytest.fixture
def pool(configure, open_session):
    def open_(teams=TEAMS, **toolset):
        agents = {name: {"system_prompt": f"I am {name}."} for name in ("left", "right", "last")}
        agents["coordinator"] = {"tools": [{"type": "subagent", **toolset}]}
        configure(agents=agents, teams=teams)
        return open_session(agent="coordinator")

    return open_


async def test_nodes_are_listed_by_type_and_by_whether_they_are_idle(pool, endpoint):
    answer = Reply("R", hold=asyncio.Event())
    lists = [
        call("list_available_nodes"),
        call("list_available_nodes", node_type="team"),
        call("list_available_nodes", node_type="agent", only_idle=True),
    ]
    endpoint.script("go", task("left", "job", async_mode=True), lists, then="ok")
    endpoint.script("job", answer)
    session = await pool()
    session.send("go")
    results = (await endpoint.until("go", 3)).results[1:]
    everyone, teams, idle = ({node["name"] for node in json.loads(text)} for text in results)
    assert teams == {"pair", "line"} and {"left", "explore", "pair"} <= everyone
    assert idle == everyone - teams - {"left", "coordinator"}


@pytest.mark.parametrize("batched", [False, True])
async def test_a_waiting_task_shows_progress(pool, endpoint, batched):
    text = "This answer is long enough to come in pieces."
    endpoint.script("go", task("left", "job"), "ok")
    endpoint.script("job", call("glob", pattern="*.py"), Reply(text, pause=0.03))
    session = await pool(batch_stream_deltas=batched)
    await session.ask("go")
    step, *said = [e.text for e in session.events if isinstance(e, ToolProgressed)]
    assert "*.py" in step and "".join(said) == f"{text}\n"
    assert (len(said) == 1) == batched
    assert text in endpoint.seen("go")[1].last


async def test_an_async_tasks_output_can_be_read_while_it_streams(pool, endpoint):
    read = call("read_file", path="/tasks/a1/output.md")
    answer = Reply("so far", hold=asyncio.Event())

    async def peek(request):
        await session.until(lambda: session.streaming("a1"))
        return read

    def release(request):
        answer.hold.set()
        return "waiting"

    missing = call("read_file", path="/tasks/a7/output.md")
    endpoint.script(
        "go", task("left", "job", async_mode=True), peek, release, [read, missing], "ok"
    )
    endpoint.script("job", answer)
    session = await pool()
    await session.ask("go")
    started, early, late, unknown = endpoint.seen("go")[-1].results
    assert "/tasks/a1/output.md" in started and "so far" in early and "so far" in late
    assert "root, a1" in unknown


async def test_nested_teams_run_side_by_side_and_in_sequence(pool, endpoint):
    async def member(request):
        await endpoint.until("job", 2)  # neither of the pair answers until both have been asked
        return f"from {request.system.split('.')[0].removeprefix('I am ')}"

    endpoint.script("go", task("line", "job"), "ok")
    endpoint.script("job", then=member)
    session = await pool()
    await session.ask("go")
    tree = [(run.agent, run.parent) for run in session.runs()[1:]]
    assert tree == [
        ("line", "root"),
        ("pair", "a1"),
        ("left", "a2"),
        ("right", "a2"),
        ("last", "a1"),
    ]
    assert all(f"from {side}" in endpoint.seen("job")[2].history for side in ("left", "right"))
    result = endpoint.seen("go")[1].history
    assert [result.count(f"from {name}") for name in ("left", "right", "last")] == [1, 1, 1]
    assert session.run("a1").tree.turns == 3


async def test_a_team_keeps_the_results_of_members_that_did_succeed(pool, endpoint):
    endpoint.script("go", task("pair", "job"), "ok")
    endpoint.script("job", then=lambda r: "fine" if "I am left" in r.system else "TASK_FAILED")
    await (await pool()).ask("go")
    result = endpoint.seen("go")[1].last
    assert "a3 (failed) fell short" in result and "left: completed\nfine" in result


async def test_the_toolset_can_be_filtered_and_given_a_namespace(pool, endpoint):
    named = call("pool_task", agent_or_team="left", prompt="job")
    endpoint.script("go", named, "ok")
    endpoint.script("job", "R1")
    await (await pool(tools={"list_available_nodes": False}, namespace="pool")).ask("go")
    first, second = endpoint.seen("go")
    assert [name for name in first.tools if "task" in name or "nodes" in name][-1:] == ["pool_task"]
    assert "task" not in first.tools and "R1" in second.last


async def test_a_cyclic_team_is_refused_and_starts_nothing(pool, endpoint):
    endpoint.script("go", task("a", "job"), "ok")
    session = await pool(teams={"a": {"members": ["left", "b"]}, "b": {"members": ["a"]}})
    await session.ask("go")
    refusal = endpoint.requests[1].last
    assert "a → b → a" in refusal and "explore" in refusal and not session.statuses()
