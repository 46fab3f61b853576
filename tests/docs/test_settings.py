"""The examples that are saved in a file: each is put there, and must have its effect."""

import json
import os
import re
import shlex
from pathlib import Path

import acp
import yaml
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from tests.acp.conftest import Editor
from tests.docs.manual import errors, plays, pointed
from tests.endpoint import Reply, call
from tests.mcp.conftest import Stub
from tests.mcp.test_http import Guarded
from tests.models.providers import Providers
from tests.models.test_ollama import Ollama


def write(path, content="x"):
    return call("write_file", path=path, content=content)


@plays("configuration.md#configuration yaml")
async def test_a_whole_config(example, open_session, shell, endpoint, home, project, monkeypatch):
    (home / "config.yaml").write_text(pointed(example, "http://127.0.0.1:1234/v1", endpoint.url))
    (project / "a.py").write_text("x = 1\n" * 3000)
    shell.stand_in("pytest", "echo 1 passed")
    digest = call("agentic_read_file", path="a.py", question="What?")
    endpoint.script("go", [call("bash", command="pytest -q"), write("vendor/a"), digest], "ok")
    async with Providers() as anthropic:
        anthropic.step = lambda: "It sets x."
        monkeypatch.setenv("ANTHROPIC_API_BASE", anthropic.url)
        monkeypatch.setenv("ANTHROPIC_API_KEY", "sk-ant-stand-in")
        root = await (await open_session(interactive=False, yes=False)).ask("go")
    tested, denied, digested = endpoint.requests[1].results
    assert "1 passed" in tested and "vendor/**" in denied and "It sets x." in digested
    assert anthropic.bodies[0]["model"] == "claude-haiku-4-5"
    assert round(root.own.cost_usd, 8) == 2 * 0.00032 and root.max_cost == 5


@plays("models.md#settings yaml")
async def test_a_server_of_your_own(example, open_session, endpoint, home):
    (home / "config.yaml").write_text(pointed(example, "http://127.0.0.1:8000/v1", endpoint.url))
    endpoint.script("go", "ok")
    session = await open_session(model="coder")
    spent = (await session.ask("go")).own
    assert endpoint.requests[0].body["model"] == "qwen3-coder"
    assert not (spent.cost_usd or spent.unpriced) and (await session.context()).window == 128_000


@plays("models.md#ollama yaml")
async def test_a_window_for_ollama(example, open_session, home, monkeypatch):
    (home / "config.yaml").write_text(example)
    ollama = Ollama("qwen3-coder:30b")
    async with RawTestServer(ollama.answer) as server:
        monkeypatch.setenv("OLLAMA_API_BASE", str(server.make_url("")))
        assert (await (await open_session(model="coder")).ask("go")).result == "Done."
    assert ollama.loaded == 32_768 and "spawn_agent" in json.dumps(ollama.requests[0]["tools"])


@plays("mcp.md#mcp-servers yaml")
async def test_mcp_servers(
    example, open_session, configure, shell, endpoint, tmp_path, monkeypatch
):
    stub, tracker = Stub(tmp_path), Guarded()
    started = shlex.join(["sh", *stub.entry("git")["args"]])
    shell.stand_in("uvx", f'[ "$*" = mcp-server-git ] && exec {started}')
    tracker.valid.add("a-token")
    monkeypatch.setenv("TRACKER_TOKEN", "a-token")
    async with RawTestServer(tracker.handle) as server:
        text = pointed(example, "https://tracker.example/mcp", server.make_url("/mcp"))
        configure(**yaml.safe_load(text))
        git = [call("mcp__git__git_status"), call("mcp__git__change")]
        endpoint.script("go", lambda request: [*git, call(request.tools[-1])], "ok")
        session = await open_session(interactive=False, yes=False)
        await session.ask("go")
        await session.servers.close()
    assert stub.logged("call") == ["git_status"] and tracker.calls == 1
    assert "--allow" in endpoint.requests[1].results[1]


@plays("editors.md#editors json")
async def test_an_editor_starts_it(example, shell, configure, endpoint, project):
    [entry] = json.loads(example)["agent_servers"].values()
    endpoint.script("hello", "Hello, editor.")
    editor, command = Editor(project), [entry["command"], *entry["args"]]
    async with acp.spawn_agent_process(editor, *command, env=os.environ | entry["env"]) as started:
        editor.agent = started[0]
        await editor.agent.initialize(protocol_version=acp.PROTOCOL_VERSION)
        assert await (await editor.begin()).prompt("hello") == "end_turn"
        await editor.until(lambda: editor.text() == "Hello, editor.")


@plays("hooks.md#hooks yaml")
async def test_hooks_guard_format_and_send_back(example, open_session, shell, endpoint, project):
    shell.stand_in("pytest", "test -e a.py || { echo 1 failed; exit 1; }")
    endpoint.script("Result of subagent", then="Noted.")
    endpoint.script("mend it", write("uv.lock"), "Done.", write("a.py", "x=1"), "Now done.")
    session = await open_session(**yaml.safe_load(example))
    coder = await session.reaches(session.spawn("mend it", agent="coder"), "completed")
    _, blocked, sent_back, _ = endpoint.seen("mend it")
    assert "Lock files are generated." in blocked.last and not (project / "uv.lock").exists()
    assert "1 failed" in sent_back.last and coder.result == "Now done."
    assert (project / "a.py").read_text() == "x = 1\n"


@plays("changes.md#worktrees yaml")
async def test_a_worktree_is_set_up(example, open_session, shell, endpoint, project, repository):
    (project / ".gitignore").write_text(".env*\ndist\nnode_modules\n")
    (project / "packages/a/dist").mkdir(parents=True)
    for name in (".env.test", ".env", "packages/a/dist/a.js"):
        (project / name).write_text("x")
    shell.stand_in("npm", '[ "$*" = ci ] && mkdir node_modules && touch node_modules/b.js')
    endpoint.script("Result of subagent", then="Noted.")
    endpoint.script("mend it", write("new.txt"), "Done.")
    session = await open_session(**yaml.safe_load(example))
    copy = (await session.reaches(session.spawn("mend it", worktree=True), "completed")).worktree
    for name in (".env.test", "packages/a/dist/a.js", "node_modules/b.js"):
        assert Path(copy.path, name).exists()
    assert not Path(copy.path, ".env").exists()
    assert re.findall(r"\+\+\+ b/(.*)", (await session.work.diff("a1")).text) == ["new.txt"]


@plays("permissions.md#modes yaml")
async def test_a_mode_of_your_own(example, open_session, endpoint, project):
    spawns = [call("spawn_agent", goal="see", agent=a, wait=True) for a in ("explore", "coder")]
    endpoint.script("", then="Seen.")
    endpoint.script("begin", [write("a.txt"), call("bash", command="pytest"), *spawns], "ok")
    settings = yaml.safe_load(example)
    session = await open_session(interactive=False, yes=False, mode="review", **settings)
    await session.ask("begin")
    assert "--allow" in endpoint.requests[-1].results[1] and not list(project.iterdir())
    assert [run.agent for run in session.runs()[1:]] == ["explore"]


@plays("profiles.md#profiles-teams-and-instructions markdown", "profiles.md#teams yaml")
async def test_a_profile_in_a_file_and_its_teams(example, open_session, endpoint, project):
    profile, teams = example
    (project / ".agentcli/agents").mkdir(parents=True)
    (project / ".agentcli/agents/auditor.md").write_text(profile)
    endpoint.script("", then="ok")
    session = await open_session(**yaml.safe_load(teams))
    await session.reaches(session.spawn("ship it", agent="ship"), "completed")
    runs = {run.agent: run for run in session.runs()[1:]}
    assert list(runs) == ["ship", "general", "audit", "auditor", "explore"]
    sent = next(request for request in endpoint.requests if "path traversal" in request.system)
    assert sent.body["model"] == "small" and "grep" in sent.tools and "bash" not in sent.tools
    assert runs["auditor"].max_cost == 0.5


@plays("profiles.md#profiles-teams-and-instructions yaml")
async def test_a_profile_in_the_config(example, open_session, configure, endpoint, project):
    (project / "agents/designer").mkdir(parents=True)
    (project / "agents/designer/SOUL.md").write_text("Prefer calm colours.")
    configure(**yaml.safe_load(example))
    endpoint.script("Result of subagent", then="Noted.")
    endpoint.script("draw it", Reply("No such model.", status=404), "Drawn.")
    session = await open_session()
    await session.reaches(session.spawn("draw it", agent="designer"), "completed")
    first, second = endpoint.seen("draw it")
    assert (first.body["model"], second.body["model"]) == ("big", "small")
    assert "calm colours" in first.system and "bash" in first.tools and "grep" not in first.tools


@plays("profiles.md#the-subagent-toolset yaml")
async def test_the_subagent_toolset(example, open_session, configure, endpoint):
    configure(**yaml.safe_load(example))
    endpoint.script("find it", "Found.")
    endpoint.script("begin", call("pool_task", agent_or_team="explore", prompt="find it"), "ok")
    await (await open_session()).ask("begin")
    last = endpoint.requests[-1]
    assert "Found." in last.last and [n for n in last.tools if "pool" in n] == ["pool_task"]


@plays("web-and-data.md#searching yaml")
async def test_a_searxng(example, open_session, endpoint):
    async def searxng(request):
        assert (request.path, request.query["format"]) == ("/search", "json")
        return web.json_response({"results": [{"url": "x", "title": request.query["q"].upper()}]})

    endpoint.script("go", call("web_search", query="bolts"), "ok")
    async with RawTestServer(searxng) as server:
        text = pointed(example, "http://localhost:8888", server.make_url(""))
        await (await open_session(**yaml.safe_load(text))).ask("go")
    assert "BOLTS" in endpoint.requests[1].last and not errors(endpoint)
