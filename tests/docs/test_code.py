"""The examples in Python and SQL."""

import ast
import re
import shlex

import pytest

import agentcli
from agentcli.policy.action import Access, Action
from agentcli.text import count
from agentcli.tools import tool
from agentcli.tui import commands
from agentcli.tui.app import ChatApp
from tests.docs.manual import plays
from tests.endpoint import call


@pytest.fixture
def printed(example, project, configure, monkeypatch, capsys):
    """Runs the example as the body of a `main` in the project."""
    monkeypatch.chdir(project)

    async def run():
        code = compile(example, "example", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
        await eval(code, {"agentcli": agentcli})
        return capsys.readouterr().out

    return run


@plays("python-api.md#python-api python")
async def test_a_whole_program(example, shell, endpoint, configure):
    endpoint.script("What does this", "It sells bolts.")
    assert (await shell(shlex.join(["python", "-c", example]))).out == "It sells bolts.\n"


@plays("python-api.md#find-a-saved-session python")
async def test_a_program_finds_a_session(printed, endpoint, tmp_path):
    endpoint.script("Add coupon codes.", "Begun.", "The tests.")
    endpoint.script("Round the totals.", "Done.")
    prompts = ["Add coupon codes.", "Round the totals."]
    for prompt in prompts:
        async with agentcli.open_session() as session:
            await agentcli.ask(session, prompt)
    assert [row.title for row in await agentcli.list_sessions()] == prompts[::-1]
    assert not await agentcli.list_sessions(tmp_path) and await agentcli.list_sessions(None)
    assert await printed() == "The tests.\n"


@plays("python-api.md#add-a-tool python")
async def test_a_programs_tool(printed, endpoint):
    endpoint.script("How many bolts", call("stock", item="bolt"), lambda r: f"{r.last} bolts.")
    assert await printed() == "40 bolts.\n"


@plays("python-api.md#add-a-profile-and-set-a-wrappers-options python")
async def test_a_programs_profile(printed, endpoint):
    endpoint.script("Audit cart.py.", "No faults.")
    endpoint.script("Result of subagent a1 (auditor", "Noted.")
    assert (await printed()).startswith("No faults. Receipt")
    assert "write_file" not in endpoint.seen("Audit cart.py.")[0].tools


@plays("python-api.md#answer-approvals python")
async def test_a_programs_approvals(printed, endpoint, project):
    writes = [call("write_file", path=name, content="x") for name in ("guide.md", "guide.sh")]
    endpoint.script("Write the guide", writes, "Done.")
    await printed()
    assert [file.name for file in project.iterdir()] == ["guide.md"]
    assert "Change only Markdown." in endpoint.requests[-1].last


@plays("python-api.md#read-events python")
async def test_a_program_reads_events(printed, endpoint):
    endpoint.script("List the files", call("glob", pattern="*"), "No file.")
    assert await printed() == '[root] glob "*"\nNo file.'


@plays("architecture.md#adding-to-it python")
async def test_a_new_tool(example, open_session, endpoint, project):
    (project / "a.txt").write_text("one\ntwo\n")
    names = vars(tool) | {"Action": Action, "Access": Access}
    exec(example, names)
    endpoint.script("go", call("count_lines", path="a.txt"), "ok")
    session = await open_session()
    session.add_tool(names["count_lines"])
    await session.ask("go")
    assert endpoint.requests[1].results == ["2"]


@plays("architecture.md#adding-to-it python 2")
async def test_a_new_slash_command(example, chat, request):
    exec(example, {"command": commands.command, "ChatApp": ChatApp, "count": count})
    request.addfinalizer(lambda: commands.built_in().pop("runs"))
    async with chat() as person:
        await person.until(lambda: person.app.ready)
        person.say("/runs")
        await person.sees("1 run")


@plays("web-and-data.md#data sql")
async def test_a_query(example, open_session, endpoint, project):
    (project / "sales").mkdir()
    for month in "12":
        (project / f"sales/{month}.csv").write_text("shop,amount\na,21\n")
    (project / "shops.json").write_text('[{"shop": "a", "region": "north"}]')
    endpoint.script("go", call("query_data", sql=example), "ok")
    await (await open_session(tools={"enable": ["query_data"]})).ask("go")
    assert re.search(r"north\W+42", endpoint.requests[1].last)
