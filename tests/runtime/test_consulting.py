"""The calls of the consult_secondary_agent vocabulary, with the arguments that its users write."""

import asyncio

import pytest

from tests.endpoint import Reply, call

REGISTER = "The project uses Express 4 + Zod. The register route is in src/routes/auth.ts line 42."
TURN = "Stop working on auth — focus on the database layer instead."


@pytest.fixture
async def session(configure, open_session):
    configure(tools={"enable": ["consult_secondary_agent", "get_sub_agent_result"]})
    return await open_session()


@pytest.mark.parametrize(
    "arguments",
    [
        {"task": "Write a function that parses ISO dates.", "agent_role": "coder"},
        {
            "task": "Summarise the latest React 19 release notes.",
            "agent_role": "researcher",
            "allow_tools": True,
        },
        {
            "task": "Add input validation to the register endpoint.",
            "agent_role": "coder",
            "context": REGISTER,
        },
    ],
)
async def test_a_role_answers_and_its_result_is_stored(session, endpoint, arguments):
    consult = call("consult_secondary_agent", **arguments)
    endpoint.script("go", consult, call("get_sub_agent_result"), "ok")
    endpoint.script(arguments["task"], "R1")
    await session.ask("go")
    [asked] = endpoint.seen(arguments["task"])
    assert session.run("a1").agent == arguments["agent_role"]
    assert ("write_file" in asked.tools) == (arguments["agent_role"] == "coder")
    assert (REGISTER in asked.history) == ("context" in arguments)
    results = endpoint.requests[-1].results
    assert ["status: completed" in text and "R1" in text for text in results] == [True, True]


async def test_a_chain_lists_its_files_and_hides_their_code(session, endpoint):
    task, chain = "Implement the auth module", ["tester", "reviewer"]
    consult = call("consult_secondary_agent", task=task, agent_role="coder", chain=chain)
    endpoint.script("go", consult, "ok")
    endpoint.script(
        task,
        call("write_file", path="src/auth.ts", content="export const auth = 1\n"),
        "CODED\n```ts\nexport const auth = 1\n```",
        call("write_file", path="src/auth.test.ts", content="test()\n"),
        "TESTED",
        "REVIEWED",
    )
    await session.ask("go")
    assert "TESTED" in endpoint.seen(task)[-1].history
    result = endpoint.requests[-1].last
    assert "[GENERATED_FILES]: src/auth.ts, src/auth.test.ts" in result and "REVIEWED" in result
    assert "[System: Code Block Hidden for Brevity." in result and "export const" not in result


async def test_the_latest_subagent_is_corrected_and_then_cancelled(session, endpoint):
    working = Reply(calls=[call("glob", pattern="*")], hold=asyncio.Event())

    async def correct(_):
        await endpoint.until("job")
        return call("interrupt_sub_agent", message=TURN)

    async def cancel(_):
        working.hold.set()
        await endpoint.until("job", 2)
        return call("interrupt_sub_agent", cancel=True)

    endpoint.script("go", call("spawn_agent", goal="job"), correct, cancel, "ok")
    endpoint.script("job", working, Reply("on it", hold=asyncio.Event()))
    await session.ask("go")
    assert TURN in endpoint.seen("job")[1].last
    assert "status: cancelled" in endpoint.requests[-1].last
