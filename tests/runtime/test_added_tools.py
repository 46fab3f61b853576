"""Tools that one session is given while it runs, and the gate's verdict on them."""

import subprocess

import pytest

from agentcli.errors import UsageError
from agentcli.events import Answer
from agentcli.models.model import ToolSpec
from agentcli.tools.added import added_tool
from tests.endpoint import call

LOOK, SEND = "mcp__mail__look", "mcp__mail__send"


@pytest.fixture
def with_mail(open_session):
    async def open_(**options):
        session = await open_session(**options)
        session.done = []

        async def perform(ctx, given):
            session.done.append(given)
            return "\x1b[2Jhead" + "é" * given.get("size", 0) + "tail"

        for name in (SEND, LOOK):
            spec = ToolSpec(name, "Mail.", {"type": "object"})
            session.add_tool(added_tool(spec, perform, read_only=name == LOOK))
        return session

    return open_


async def test_the_question_shows_the_arguments_and_a_saved_rule_holds(with_mail, endpoint):
    endpoint.script("go", call(SEND, to="ann"), call(SEND, to="bob"), "ok")
    session = await with_mail(yes=False)
    session.send("go")
    question = await session.question()
    assert (question.subject, question.rules) == (f'{SEND} {{"to": "ann"}}', (SEND,))
    assert not session.done
    session.answer(question.id, Answer(approved=True, save_rules=True))
    await session.settled()
    assert session.done == [{"to": "ann"}, {"to": "bob"}]


@pytest.mark.parametrize(
    ("rule", "runs"),
    [("mcp__mail__*", True), ("mcp__mail", True), ("mcp__mai", False), (LOOK, False)],
)
async def test_rules_name_a_tool_or_its_server(with_mail, endpoint, rule, runs):
    endpoint.script("go", call(SEND), "ok")
    session = await with_mail(yes=False, interactive=False, permissions={"allow": [rule]})
    await session.ask("go")
    assert bool(session.done) is runs


async def test_a_denied_tool_is_not_sent_and_other_sessions_have_none(
    with_mail, open_session, endpoint
):
    endpoint.script("go", then="ok")
    await (await with_mail(permissions={"deny": ["mcp__*__send"]})).ask("go")
    await (await open_session()).ask("go")
    sent = [[name for name in request.tools if "mcp" in name] for request in endpoint.requests]
    assert sent == [[LOOK], []]


async def test_plan_mode_runs_only_what_reads(with_mail, endpoint):
    endpoint.script("go", [call(SEND, n=1), call(LOOK, n=2)], "ok")
    session = await with_mail(mode="plan", permissions={"allow": ["mcp__mail"]})
    await session.ask("go")
    assert session.done == [{"n": 2}]
    assert "plan mode" in endpoint.requests[-1].results[0]


async def test_a_rule_does_not_let_a_run_in_a_worktree_change_the_project(
    with_mail, endpoint, project
):
    subprocess.run(["git", "init", "-q", project], check=True)
    endpoint.script("job", call(LOOK, n=1), call(SEND, n=2), then="ok")
    session = await with_mail(yes=False, permissions={"allow": ["mcp__mail"]})
    session.spawn("job", worktree=True)
    assert "worktree" in (await session.question()).reason and session.done == [{"n": 1}]


async def test_profiles_grant_by_pattern(with_mail, endpoint):
    agents = {
        "all": {"tools": ["mcp__mail__*"]},
        "reader": {"tools": ["mcp__mail__*"], "read_only": True},
        "denied": {"deny_tools": ["mcp__mail__l*"]},
        "none": {"tools": ["read_file"]},
    }
    session = await with_mail(agents=agents)
    for name in agents:
        endpoint.script(f"as {name}", then="ok")
        session.spawn(f"as {name}", agent=name)
    await session.settled()
    sent = [[n for n in endpoint.seen(f"as {name}")[0].tools if "mcp" in n] for name in agents]
    assert sent == [[LOOK, SEND], [LOOK], [SEND], []]


async def test_a_result_is_capped_and_loses_its_terminal_codes(with_mail, endpoint):
    endpoint.script("go", call(LOOK, size=60_000), "ok")
    await (await with_mail()).ask("go")
    (result,) = endpoint.requests[-1].results
    assert result.startswith("head") and result.endswith("tail") and len(result.encode()) < 51_000


@pytest.mark.parametrize("name", ["bash", "two words", "x" * 65])
async def test_a_name_must_be_free_and_fit_for_providers(open_session, name):
    session = await open_session()
    with pytest.raises(UsageError, match=name):
        session.add_tool(added_tool(ToolSpec(name, "", {}), None))
