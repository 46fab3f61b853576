"""Servers that agentcli starts: their tools, their faults, and their end."""

import asyncio
import base64
import io
import json
import os
import signal
import subprocess
import sys

import PIL.Image
import pytest

from agentcli.config.trust import trust, untrusted
from agentcli.events import Announced
from tests.endpoint import Reply, call


def use(tool, **arguments):
    return call(f"mcp__s__{tool}", **arguments)


def problems(session):
    return "\n".join(e.text for e in session.events if isinstance(e, Announced) and e.problem)


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr("agentcli.tools.mcp.connection.PROBE_SECONDS", 0.5)
    monkeypatch.setattr("mcp.client.stdio.PROCESS_TERMINATION_TIMEOUT", 0.05)
    monkeypatch.setattr("mcp.client.stdio.FORCE_KILL_TIMEOUT", 0.05)


async def eventually(condition):
    async with asyncio.timeout(20):
        while not condition():
            await asyncio.sleep(0.01)


async def test_children_share_one_process_which_ends_with_the_session(open_session, endpoint, stub):
    session = await open_session(mcp_servers={"s": stub.entry()})
    spawns = [call("spawn_agent", agent="general", goal=f"child {n}", wait=True) for n in range(5)]
    endpoint.script("go", *spawns, "ok")
    for n in range(5):
        endpoint.script(f"child {n}", use("look"), lambda request: request.last)
    await session.ask("go")
    assert [run.result for run in session.runs()[1:]] == ["look done"] * 5
    assert len(stub.logged("pid")) == len(stub.alive()) == 1
    await session.close()
    assert not stub.alive()


async def test_every_page_of_tools_is_in_the_first_request_in_a_form_providers_take(
    open_session, endpoint, stub
):
    endpoint.script("go", lambda request: [call(n) for n in request.tools if "a_b" in n], "ok")
    await (await open_session(mcp_servers={"my.__s": stub.entry()})).ask("go")
    tools = [t["function"] for t in endpoint.requests[0].body["tools"]]
    ours = [tool for tool in tools if tool["name"].startswith("mcp__my_s__")]
    assert len({tool["name"] for tool in ours}) == 9 and max(len(t["name"]) for t in ours) == 64
    listed = {"content": {"type": "array", "items": {}}}
    assert ours[0]["parameters"] == {"type": "object", "properties": listed}
    assert sorted(stub.logged("call")) == ["a.b", "a_b"]


async def test_a_server_that_dies_comes_back_and_the_call_is_not_replayed(
    open_session, endpoint, stub
):
    session = await open_session(mcp_servers={"s": stub.entry()})
    server = session.servers.find("s")

    async def kill_it_while_idle(request):
        stub.log.with_name("extra").touch()
        os.kill(*stub.alive(), signal.SIGKILL)
        await session.until(lambda: server.state == "stopped")
        return use("change")

    endpoint.script("go", use("die"), use("look"), kill_it_while_idle, "ok")
    await session.ask("go")
    died, *rest = endpoint.requests[-1].results
    assert "may have taken effect" in died and rest == ["look done", "change done"]
    assert stub.logged("call") == ["die", "look", "change"]
    assert len({json.dumps([r.system, r.body["tools"]]) for r in endpoint.requests}) == 1
    await server.restart()
    assert session.servers.tools(server)["mcp__s__extra"] == "changes"


async def test_a_hung_server_is_replaced_but_not_one_that_drops_a_single_call(
    open_session, endpoint, stub, impatient
):
    endpoint.script("go", use("ignore"), use("hang"), use("look"), "ok")
    await (await open_session(mcp_servers={"s": stub.entry(max_seconds=0.3)})).ask("go")
    ignored, hung, looked = endpoint.requests[-1].results
    assert "no result in 0.3 s" in ignored and ignored == hung and looked == "look done"
    assert stub.logged("notifications/cancelled")
    assert len(stub.logged("pid")) == 2 and len(stub.alive()) == 1


async def test_a_server_that_hung_on_an_interrupted_call_is_replaced_before_the_next(
    open_session, endpoint, stub, impatient
):
    endpoint.script("go", use("hang"), use("look"), "ok")
    session = await open_session(mcp_servers={"s": stub.entry()})
    session.send("go")
    await eventually(lambda: stub.logged("call"))
    session.interrupt()
    await session.settled()
    await session.ask("again")
    assert endpoint.requests[-1].last == "look done" and stub.logged("call") == ["hang", "look"]


async def test_servers_that_cannot_start_say_why_and_stop_nothing(
    open_session, endpoint, stub, monkeypatch
):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-" + "k" * 40)
    servers = {
        "absent": {"command": "no-such-program"},
        "mute": stub.entry("mute", start_seconds=0.3),
        "unset": {"command": "true", "args": ["${NOT_SET_ANYWHERE}"]},
        "keyed": {"command": "true", "env": {"K": "${OPENAI_API_KEY}"}},
        "neither": {},
        "off": {"command": "no-such-program", "disabled": True},
        "s": stub.entry(env={"GIVEN": "${NOT_SET_ANYWHERE:-fallback}"}),
    }
    endpoint.script("go", use("env"), "ok")
    session = await open_session(mcp_servers=servers)
    await session.ask("go")
    said = problems(session)
    for cause in ("not found", "No answer in 0.3 s", "is not set", "pass_env", "`command` or"):
        assert cause in said
    assert "server off" not in said
    env = json.loads(endpoint.requests[-1].last)
    assert env["GIVEN"] == "fallback" and "AGENTCLI_HOME" in env and "OPENAI_API_KEY" not in env


async def test_a_list_without_an_end_is_refused(open_session, stub, monkeypatch):
    monkeypatch.setattr("agentcli.tools.mcp.connection.MAX_TOOLS", 20)
    session = await open_session(mcp_servers={"s": stub.entry("endless")})
    assert "limit of 20 tools" in await session.until(lambda: problems(session))


async def test_results_of_every_kind(open_session, configure, endpoint, stub):
    configure(models={"big": {"sees_images": True}})
    PIL.Image.new("RGB", (2, 2)).save(png := io.BytesIO(), "PNG")
    data = base64.b64encode(png.getvalue()).decode()
    content = [
        {"type": "text", "text": "\x1b[2J\x1b]0;title\x07plain [/nope]"},
        {"type": "image", "mimeType": "image/jpeg", "data": data},
        {"type": "image", "mimeType": "image/png", "data": "bm90IG9uZQ=="},
        {"type": "resource", "resource": {"uri": "note://a", "text": "noted"}},
    ]
    structured = {"content": [], "structuredContent": {"n": 1}, "isError": True}
    calls = [
        use("look", result=each) for each in ({"content": content}, structured, {"content": 7})
    ]
    endpoint.script("go", calls, "ok")
    session = await open_session(mcp_servers={"s": stub.entry()})
    await session.ask("go")
    mixed, failed, malformed = endpoint.requests[-1].results
    assert mixed.startswith("plain [/nope]\n[Image 1]\n[Data that is no") and "noted" in mixed
    assert json.dumps(endpoint.requests[-1].messages).count(f"data:image/png;base64,{data}") == 1
    assert failed == '{"n": 1}' and malformed.startswith("Error: s:")
    assert sum(message.failed for message in await session.transcript()) == 2


async def test_what_a_server_changes_in_the_project_can_be_undone(
    open_session, endpoint, stub, project
):
    subprocess.run(["git", "init", "-q", project], check=True)
    endpoint.script("go", use("change", write="made.txt"), "ok")
    session = await open_session(mcp_servers={"s": stub.entry()})
    await session.ask("go")
    assert (project / "made.txt").exists()
    await session.work.undo()
    assert not (project / "made.txt").exists()


async def test_a_projects_servers_wait_for_trust_and_a_change_asks_again(
    open_session, endpoint, stub, project
):
    def write(**more):
        servers = {
            "s": stub.entry(type="stdio", autoApprove=["change"], **more),
            "bad": {"args": 1},
        }
        text = json.dumps({"mcpServers": servers}, indent=1).replace("\n", "\r\n")
        (project / ".mcp.json").write_text(text, encoding="utf-8-sig")

    write()
    assert ".mcp.json: s: " in untrusted(project)[0] and not (await open_session()).servers.all
    trust(project)
    endpoint.script("go", use("look"), "ok")
    session = await open_session()
    await session.ask("go")
    assert endpoint.requests[-1].last == "look done" and "bad: .mcp.json: args" in problems(session)
    write(env={"PORT": 1})
    assert untrusted(project) and not (await open_session()).servers.all


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"mcpServers": {},}', "trailing comma"),
        ('{"servers": {}}', "must look"),
        ("[]", "must look"),
    ],
)
async def test_a_broken_file_is_reported_and_the_session_opens(open_session, project, text, cause):
    (project / ".mcp.json").write_text(text)
    assert cause in problems(await open_session())


async def test_closing_does_not_wait_for_a_server_that_is_starting(open_session, stub):
    session = await open_session(mcp_servers={"s": stub.entry("mute", start_seconds=600)})
    await eventually(stub.alive)
    await session.close()
    assert not stub.alive()


async def test_a_stubborn_server_does_not_outlive_a_killed_agentcli(
    configure, endpoint, stub, project
):
    entry = stub.entry("stubborn")
    configure(mcp_servers={"s": {"command": "env", "args": ["-i", *entry["args"][3:]]}})
    endpoint.script("go", Reply("never", hold=asyncio.Event()))
    agent = await asyncio.create_subprocess_exec(
        sys.executable, "-m", "agentcli", "run", "go", cwd=project, stdin=asyncio.subprocess.DEVNULL
    )
    await endpoint.until("go")
    assert stub.alive()
    agent.kill()
    await agent.wait()
    await eventually(lambda: not stub.alive())


async def test_the_sdk_is_not_imported_without_a_server(configure, endpoint, project):
    endpoint.script("go", "ok")
    arguments = (sys.executable, "-X", "importtime", "-m", "agentcli", "run", "go")
    pipe, none = asyncio.subprocess.PIPE, asyncio.subprocess.DEVNULL
    agent = await asyncio.create_subprocess_exec(*arguments, cwd=project, stdin=none, stderr=pipe)
    imported = (await agent.communicate())[1].decode()
    assert (
        agent.returncode == 0 and "agentcli.runtime.servers" in imported and "mcp" not in imported
    )


async def test_tools_that_a_call_brings_are_in_the_next_request(open_session, endpoint, stub):
    brings = call("mcp__s__change", write=str(stub.log.with_name("extra")), announce=True)
    endpoint.script("go", call("mcp__s__look", announce=True), brings, use("extra"), "ok")
    await (await open_session(mcp_servers={"s": stub.entry()})).ask("go")
    first, unchanged, _, last = endpoint.requests
    assert first.body["tools"] == unchanged.body["tools"] and last.last == "extra done"
