"""The examples of the pages on hooks, profiles, modes, data and architecture, played."""

import re
import sys
from pathlib import Path

import yaml

from agentcli.policy.action import Access, Action
from agentcli.tools.tool import Context, Effect, tool
from tests.endpoint import call

DOCS = Path(__file__).parents[2] / "docs"


def example(page, language):
    return re.search(rf"^```{language}\n(.*?)^```", (DOCS / page).read_text(), re.M | re.S)[1]


async def test_the_hooks_guard_a_lock_file_and_format(open_session, endpoint, project, monkeypatch):
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=":")
    writes = [call("write_file", path=path, content="x=1") for path in ("uv.lock", "a.py")]
    endpoint.script("go", writes, "ok")
    await (await open_session(**yaml.safe_load(example("hooks.md", "yaml")))).ask("go")
    assert "Lock files are generated." in endpoint.requests[1].results[0]
    assert not (project / "uv.lock").exists() and (project / "a.py").read_text() == "x = 1\n"


async def test_the_mode_and_the_profile_limit_tools(open_session, endpoint, home, project):
    (home / "agents").mkdir()
    (home / "agents/auditor.md").write_text(example("profiles.md", "markdown"))
    endpoint.script("", then="ok")
    endpoint.script("go", call("write_file", path="a.txt", content="x"), then="ok")
    session = await open_session(mode="review", **yaml.safe_load(example("permissions.md", "yaml")))
    await session.ask("go")
    assert not (project / "a.txt").exists()
    session.set_mode("agent")
    await session.reaches(session.spawn("audit", agent="auditor"), "completed")
    sent = next(request for request in endpoint.requests if "path traversal" in request.system)
    assert sent.body["model"] == "small" and "grep" in sent.tools and "bash" not in sent.tools


async def test_the_query_and_the_new_tool_answer(open_session, endpoint, project):
    (project / "sales").mkdir()
    for month in "12":
        (project / f"sales/{month}.csv").write_text("shop,amount\na,21\n")
    (project / "shops.json").write_text('[{"shop": "a", "region": "north"}]')
    names = {"tool": tool, "Effect": Effect, "Context": Context, "Action": Action, "Access": Access}
    exec(example("architecture.md", "python"), names)
    query = call("query_data", sql=example("web-and-data.md", "sql"))
    endpoint.script("go", [query, call("count_lines", path="sales/1.csv")], "ok")
    session = await open_session(tools={"enable": ["query_data"]})
    session.add_tool(names["count_lines"])
    await session.ask("go")
    table, lines = endpoint.requests[1].results
    assert re.search(r"north\W+42", table) and lines == "2"
