"""Roles, chains, specialists and the tools of other vocabularies."""

import asyncio

import pytest

from agentcli.events import Answer
from tests.endpoint import Endpoint, Reply, call

ROLES = [
    "coder",
    "reviewer",
    "tester",
    "debugger",
    "documenter",
    "planner",
    "data_analyst",
    "researcher",
    "general",
]
ENABLED = {"enable": ["consult_secondary_agent", "get_sub_agent_result", "sessions_spawn"]}
CODE = "def parse(text):\n    return date.fromisoformat(text)\n"


def consult(task, **arguments):
    return call("consult_secondary_agent", task=task, **arguments)


async def test_each_role_has_its_own_prompt_and_the_right_tools(open_session, endpoint):
    endpoint.script("go", [consult(f"as {role}", agent_role=role) for role in ROLES], "ok")
    for role in ROLES:
        endpoint.script(f"as {role}", "R")
    await (await open_session(tools=ENABLED)).ask("go")
    sent = {role: endpoint.seen(f"as {role}")[0] for role in ROLES}
    assert len({request.system for request in sent.values()}) == 9
    assert {r for r in ROLES if "read_file" not in sent[r].tools} == {"researcher"}
    readers = {"researcher", "planner", "reviewer"}
    assert {r for r in ROLES if "write_file" not in sent[r].tools} == readers
    assert {r for r in ROLES if "spawn_agent" in sent[r].tools} == {"general"}


async def test_other_vocabularies_are_off_until_enabled(open_session, endpoint):
    endpoint.script("go", consult("job"), "ok")
    session = await open_session()
    await session.ask("go")
    assert "consult_secondary_agent" not in endpoint.requests[0].tools
    assert "no tool named" in endpoint.requests[1].last and not session.statuses()


@pytest.mark.parametrize(
    "spawning",
    [
        consult("job"),
        call("sessions_spawn", agentId="coder", task="job"),
        call("task", agent_or_team="coder", prompt="job", description="a job"),
    ],
)
async def test_every_vocabulary_passes_the_same_gate(open_session, endpoint, spawning):
    endpoint.script("go", spawning, "ok", spawning, "ok")
    tools = {"enable": [spawning.name]}
    asking = await open_session(yes=False, tools=tools)
    asking.send("go")
    question = await asking.question()
    asking.answer(question.id, Answer(False))
    await asking.settled()
    denying = await open_session(tools=tools, permissions={"deny": ["spawn_agent(*)"]})
    await denying.ask("go")
    assert [row.goal for row in question.rows] == ["job"]
    assert not asking.statuses() and not denying.statuses()


async def test_a_chain_hands_each_stage_on_and_lists_every_file(open_session, endpoint):
    def stage(request):
        role = next(
            r for r in ("implement one", "write tests", "review code") if r in request.system
        )
        name = role.replace(" ", "_")
        if request.results or role == "review code":
            return f"{name} is done"
        return call("write_file", path=f"{name}.py", content="x")

    chained = consult("the auth module", agent_role="coder", chain=["tester", "reviewer"])
    endpoint.script("go", chained, call("get_sub_agent_result"), "ok")
    endpoint.script("the auth module", then=stage)
    session = await open_session(tools=ENABLED)
    await session.ask("go")
    assert [run.agent for run in session.runs()[2:]] == ["coder", "tester", "reviewer"]
    review = endpoint.seen("the auth module")[-1].history
    assert "implement_one is done" in review and "write_tests is done" in review
    result, stored = endpoint.seen("go")[2].results
    assert "[GENERATED_FILES]: implement_one.py, write_tests.py" in result
    assert "status: completed" in result and "review_code is done" in result
    assert stored == result and len(endpoint.seen("the auth module")) == 5


async def test_a_chain_stops_at_a_failed_stage_and_can_go_on_from_it(open_session, endpoint):
    endpoint.script("go", consult("job", agent_role="coder", chain=["tester"]), then="ok")
    endpoint.script("job", "TASK_FAILED: no spec", "coded", "tested")
    session = await open_session(tools=ENABLED)
    await session.ask("go")
    assert session.statuses() == {"a1": "failed", "a2": "failed"}
    session.send("here is the spec", "a1")
    await session.settled()
    assert list(session.statuses().values()) == ["completed"] * 3
    assert endpoint.seen("go")[-1].history.count("tested") == 1


@pytest.mark.parametrize(
    ("step", "status", "advice"),
    [
        ("It handles `TASK_FAILED` well.", "completed", "Use the result"),
        ("It prints:\n```\nTASK_FAILED code=3\n```", "completed", "Use the result"),
        ("**TASK_FAILED**: no access", "failed", "more context"),
        ("No access. TASK_FAILED", "failed", "more context"),
        (call("report_completed", result="no access", success=False), "failed", "more context"),
        (call("report_completed", result="all done"), "completed", "all done"),
        (Reply(""), "stalled", "smaller steps"),
    ],
)
async def test_each_status_comes_with_its_guidance(open_session, endpoint, step, status, advice):
    endpoint.script("go", consult("job"), "ok")
    endpoint.script("job", then=step)
    await (await open_session(tools=ENABLED)).ask("go")
    result = endpoint.seen("go")[1].last
    assert f"status: {status}" in result and advice in result


@pytest.mark.parametrize("show", [False, True])
async def test_only_code_that_really_was_saved_is_hidden(open_session, endpoint, show):
    report = f"Saved:\n```python\n{CODE}```\nAlso needed:\n```python\nimport date\n```"
    endpoint.script("go", consult("job", agent_role="coder"), call("check_agent"), "ok")
    endpoint.script("job", call("write_file", path="dates.py", content=CODE), report)
    await (await open_session(tools=ENABLED, show_full_code_output=show)).ask("go")
    result, whole = endpoint.seen("go")[2].results
    assert ("fromisoformat" in result, "Code Block Hidden" in result) == (show, not show)
    assert "import date" in result and "fromisoformat" in whole


async def test_the_parent_and_the_person_can_steer_and_cancel(open_session, endpoint):
    step = asyncio.Event()

    async def steer(request):
        await endpoint.until("job")
        return call("interrupt_sub_agent", message="Do the database instead.")

    async def cancel(request):
        session.send("And be quick.", "a1")
        step.set()
        await endpoint.until("job", 2)
        return call("interrupt_sub_agent", cancel=True)

    endpoint.script("go", call("spawn_agent", goal="job"), steer, cancel, "ok")
    endpoint.script("job", Reply("Nearly done.", hold=step), Reply(hold=asyncio.Event()))
    session = await open_session()
    await session.ask("go")
    assert endpoint.seen("job")[1].history.split()[-7:] == (
        ["Do", "the", "database", "instead.", "And", "be", "quick."]
    )
    assert "status: cancelled" in endpoint.seen("go")[3].last


async def test_a_specialist_has_its_own_docs_endpoint_fallbacks_and_tools(
    open_session, endpoint, configure, home, project
):
    folder = home / "designer"
    folder.mkdir()
    for name, text in {"AGENTS": "Design things.", "SOUL": "Be bold.", "TOOLS": " \n"}.items():
        (folder / f"{name}.md").write_text(text)
    designer = {
        "model": {"primary": "far", "fallbacks": ["small"]},
        "workspace": str(folder),
        "tools": ["read_file", "bash"],
    }
    unlisted = call("sessions_spawn", agentId="designer", task="logo", model="big")
    endpoint.script(
        "go", unlisted, call("sessions_spawn", agentId="designer", task="logo"), then="ok"
    )
    endpoint.script("logo", "R1")
    async with Endpoint() as far:
        far.script("logo", call("write_file", path="a", content=""), then=Reply("down", status=503))
        configure(models={"far": {"base_url": far.url}}, agents={"designer": designer})
        session = await open_session(tools=ENABLED)
        await session.ask("go")
    assert "Choose: far, small" in endpoint.seen("go")[1].last
    first = far.requests[0]
    assert "Design things." in first.system and "Be bold." in first.system
    assert "TOOLS" not in first.system and "write_file" not in first.tools
    assert "no tool named" in far.requests[1].last and not (project / "a").exists()
    assert (session.run("a1").model, session.run("a1").result) == ("small", "R1")
    assert endpoint.seen("go")[-1].history.count("R1") == 1
