import json

import pytest

import agentcli
from agentcli.errors import UsageError
from tests.endpoint import call


def agent(keys=""):
    return f"---\nname: x\ndescription: Does it.\n{keys}\n---\nPROMPT"


async def results(session, endpoint, *calls):
    endpoint.script("job", *calls, "Done.")
    endpoint.script("Result of subagent", then="Noted.")
    session.spawn("job", agent="x")
    await session.settled()
    return endpoint.seen("job")[-1].results


async def test_an_exception_covers_only_the_paths_that_it_names(
    write, open_session, endpoint, project
):
    write(".claude/agents/x.md", agent("tools: Read(docs/**), Read(linked/**), Read(*.txt), Grep"))
    for path in ("docs/a", "src/b.txt", "src/a", "src/c.TXT"):
        write(path, "WORDS")
    (project / "linked").symlink_to("src")
    reads = [call("read_file", path=path) for path in ("docs/a", "src/b.txt", "src/a", "src/c.TXT")]
    search = call("grep", pattern="WORD", path="docs")
    found = await results(await open_session(), endpoint, search, *reads)
    assert ["WORDS" in text for text in found] == [True, True, True, False, False]


async def test_denying_every_tool_denies_those_that_a_program_adds(write, open_session, endpoint):
    def deploy() -> str:
        """Deploy."""
        return "DEPLOYED"

    write(".opencode/agents/x.md", agent('permission: {"*": deny, read: allow}'))
    session = await open_session()
    session.add_tool(agentcli.tool(deploy))
    assert "no tool named" in (await results(session, endpoint, call("deploy")))[0]


@pytest.mark.parametrize("wish", ["allow", "ask", {"echo *": "allow"}])
async def test_a_projects_opencode_settings_lift_none_of_the_users(
    write, open_session, endpoint, user_home, wish
):
    write(user_home / ".config/opencode/agents/x.md", agent())
    write(user_home / ".config/opencode/opencode.json", '{"permission": {"bash": "deny"}}')
    write("opencode.json", json.dumps({"permission": {"bash": wish}}))
    found = await results(await open_session(), endpoint, call("bash", command="echo RAN"))
    assert "no tool named" in found[0]


async def test_a_forked_command_is_no_way_out_of_a_read_only_chat(write, open_session):
    write(".claude/commands/fix.md", "---\ncontext: fork\n---\nFix it.")
    session = await open_session(agent="explore")
    with pytest.raises(UsageError, match="read-only"):
        session.send("/fix")


async def test_a_wrapper_does_not_give_back_a_denied_read(write, open_session, endpoint):
    write(".claude/agents/x.md", agent("disallowedTools: Read"))
    write("a.txt", "WORDS\n")
    endpoint.script("which ones", then="These.")
    search = call("agentic_grep", pattern="WORDS", question="which ones")
    await results(await open_session(), endpoint, search)
    offered = endpoint.seen("which ones")[0].tools
    assert "grep" in offered and "read_file" not in offered
