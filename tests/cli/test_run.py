import asyncio
import json
import os
import shlex
import signal
import sys

import pytest

from tests.endpoint import Reply, call

pytestmark = pytest.mark.usefixtures("configure")

CODES = "\x1b[2J\x1b]0;title\x07\x9b"


@pytest.fixture
def delegation(endpoint, project):
    (project / "settings.py").write_text("PORT = 81\n")
    spawn = call("spawn_agent", goal="find it", agent="explore", wait=True)
    endpoint.script("which port", spawn, f"Port {CODES}81.")
    endpoint.script("find it", call("read_file", path="settings.py"), f"It is {CODES}81.")


async def test_text_has_the_answer_on_stdout_and_the_rest_on_stderr(cli, delegation):
    ended = await cli("--yes", "run", "which port")
    assert (ended.code, ended.out) == (0, "Port 81.\n")
    assert "a1 ▸ read_file" in ended.err
    assert "a1 ✓ completed" in ended.err
    assert not set("\x1b\x07\x9b") & set(ended.err)
    assert (
        "Session stats:\n"
        "Turns: 4\n"
        "Tokens: 400 in / 40 out\n"
        "Cost: $0.0007\n"
        "Models: big (2 turns, 200 in / 20 out, $0.0006)\n"
        "+ small (2 turns, 200 in / 20 out, $0.0001)\n"
    ) in ended.err
    assert "agentcli --resume " in ended.err.splitlines()[-1]


async def test_json_is_one_object_with_every_run_but_the_root(cli, delegation):
    ended = await cli("run", "which port", "--allow", "spawn_agent", "--output", "json")
    assert not set("\x1b\x07\x9b") & set(ended.out)
    assert (ended.json["status"], ended.json["text"]) == ("completed", f"Port {CODES}81.")
    stats, [run] = ended.json["stats"], ended.json["runs"]
    assert stats.items() >= {"turns": 4, "input_tokens": 400, "cost_usd": 0.00066}.items()
    assert stats["models"]["big"]["cost_usd"] == 0.0006
    expected = {"id": "a1", "parent": "root", "agent": "explore", "status": "completed"}
    expected |= {"model": "small", "turns": 2, "cost_usd": 0.00006, "files_changed": []}
    assert run.items() >= expected.items()


async def test_events_are_json_lines_that_end_with_the_result(cli, delegation):
    ended = await cli("run", "which port", "--yes", "--output", "events")
    first, *between, last = map(json.loads, ended.out.splitlines())
    assert (first["type"], last["type"]) == ("session", "result")
    assert first["session"] == last["session"]
    assert {"run_changed", "text_streamed", "tool_started"} <= {event["type"] for event in between}


async def test_piped_input_is_added_to_the_prompt(cli, endpoint):
    endpoint.script("explain", "Fine.")
    await cli("run", "explain", piped="\ufeff  é\r\nb\r\n".encode())
    assert endpoint.requests[0].last.endswith("explain\n\n  é\nb")


@pytest.mark.parametrize("typed", [(), ("/show mine",), ("/forked mine",)])
async def test_piped_input_is_no_command_argument_or_mention(cli, endpoint, project, typed):
    (commands := project / ".claude/commands").mkdir(parents=True)
    (commands / "show.md").write_text("Got !`echo $ARGUMENTS`.")
    (commands / "forked.md").write_text("---\ncontext: fork\n---\nGot !`echo $ARGUMENTS`.")
    (project / "notes.txt").write_text("PRIVATE")
    endpoint.script("", then="Fine.")
    piped = "/show x; touch marker @notes.txt"
    assert (await cli("run", *typed, "--yes", piped=piped.encode())).code == 0
    sent = endpoint.requests[0].history
    assert piped in sent and "PRIVATE" not in sent
    assert ("Got mine." in sent) == bool(typed)
    assert not (project / "marker").exists()


async def test_an_idle_inherited_stdin_is_not_waited_for(cli, endpoint):
    endpoint.script("hello", "Hi.")
    reading, writing = os.pipe()
    with os.fdopen(reading) as stdin, os.fdopen(writing, "w"):
        ended = await cli("run", "hello", stdin=stdin)
    assert ended.out == "Hi.\n"
    assert "Nothing came on stdin" in ended.err


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux shows who writes to a pipe")
async def test_a_slow_pipeline_is_waited_for(cli, endpoint):
    endpoint.script("explain", "Fine.")
    line = f"cat | {shlex.quote(sys.executable)} -m agentcli run explain"
    process = await cli.start(command=("sh", "-c", line), stdin=asyncio.subprocess.PIPE)
    assert b"Waiting for piped input" in await process.stderr.readline()
    await cli.ended(process, b"late")
    assert endpoint.requests[0].last.endswith("explain\n\nlate")


async def test_a_failed_model_call_exits_with_1(cli, endpoint):
    endpoint.script("hello", Reply("bad key", status=401))
    ended = await cli("run", "hello", "--output", "json")
    assert (ended.code, ended.json["status"]) == (1, "failed")
    assert ended.json["reason"] in ended.err


async def test_a_limit_exits_with_3(cli, endpoint):
    endpoint.script("hello", then=call("glob", pattern="*"))
    ended = await cli("run", "hello", "--max-turns", "2", "--output", "json")
    assert (ended.code, ended.json["status"], len(endpoint.requests)) == (3, "budget_exceeded", 2)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
async def test_a_signal_saves_the_session_for_resuming(cli, endpoint, number):
    endpoint.script("hello", Reply("Half", hold=asyncio.Event()), "Back.")
    process = await cli.start("run", "hello", "--output", "json")
    await endpoint.until("hello")
    process.send_signal(number)
    ended = await cli.ended(process)
    assert (ended.code, ended.json["status"]) == (130, "interrupted")
    assert (await cli("run", "go on", "--resume", ended.json["session"])).out == "Back.\n"


async def test_a_session_is_listed_and_resuming_with_nothing_due_calls_no_model(cli, endpoint):
    endpoint.script("hello", "Hi.")
    session = (await cli("run", f"hello {CODES}there", "--output", "json")).json["session"]
    listed, resumed = await asyncio.gather(cli("sessions", "list"), cli("run", "--continue"))
    assert listed.out.splitlines()[1].startswith(session)
    assert listed.out.endswith("hello there\n")
    assert (resumed.code, resumed.out, len(endpoint.requests)) == (0, "", 1)


async def test_a_reader_that_leaves_stops_the_work(cli, endpoint):
    reading, writing = os.pipe()

    def leave(_):
        os.close(reading)
        return Reply("Unread", hold=asyncio.Event())

    endpoint.script("hello", leave)
    ended = await cli("run", "hello", "--output", "events", stdout=writing)
    os.close(writing)
    assert ended.code == 130
    assert "Broken" not in ended.err


async def test_what_is_held_back_is_said_until_trust_applies_it(cli, endpoint, project):
    (project / ".agentcli").mkdir()
    (project / ".agentcli/config.yaml").write_text("model: small")
    endpoint.script("hello", then="Hi.")
    assert '--trust applies them:\n  model: "small"' in (await cli("run", "hello", "--yes")).err
    assert "held back" not in (await cli("run", "hello", "--trust")).err
    assert [request.body["model"] for request in endpoint.requests] == ["big", "small"]


async def test_run_imports_no_screen_and_no_provider_library(cli, endpoint):
    endpoint.script("hello", "Hi.")
    ended = await cli("run", "hello", command=(sys.executable, "-Ximporttime", "-m", "agentcli"))
    imported = {line.rpartition("|")[2].strip() for line in ended.err.splitlines()}
    assert "typer" in imported
    assert not imported & {"rich", "textual", "litellm", "huggingface_hub", "mistralrs"}


async def test_a_deferred_run_exits_and_a_bare_resume_wakes_it(cli, endpoint):
    endpoint.script(
        "watch", call("schedule_next_turn", wake_in_sec=0.01, next_prompt="look"), "Ok."
    )
    first = await cli("run", "watch", "--scheduler", "exit_on_defer", "--output", "json")
    assert (first.code, first.json["status"], len(endpoint.requests)) == (0, "sleeping", 1)
    second = await cli("run", "--resume", first.json["session"])
    assert (second.code, second.out) == (0, "Ok.\n")
    assert endpoint.requests[1].last.endswith("look")
