"""The user's commands round a tool call, and at the end of a run."""

import json
import subprocess

import pytest

from agentcli.config.trust import trust, untrusted
from agentcli.errors import UsageError
from agentcli.events import Announced, Status
from tests.endpoint import call

SHOUT = 'tr a-z A-Z <"$AGENTCLI_FILE" >t.tmp; mv t.tmp "$AGENTCLI_FILE"'
FORMATTER = {"after_tool": [{"tools": ["edit_file"], "command": SHOUT}]}


def write(path, content):
    return call("write_file", path=path, content=content)


def edit(old, new):
    return call("edit_file", path="a.txt", old=old, new=new)


def git(project, *arguments):
    who = ("-c", "user.name=t", "-c", "user.email=t@example.invalid")
    subprocess.run(["git", *who, *arguments], cwd=project, check=True, capture_output=True)


async def test_a_hook_reads_the_call_as_json_and_a_name_stays_text(open_session, endpoint, project):
    name = "it's $(touch pwned).txt"
    log = {"command": 'cat >>../log; echo "$AGENTCLI_FILE" >../file'}
    endpoint.script("go", write(name, "x"), "ok")
    await (await open_session(hooks={"before_tool": [log], "after_tool": [log]})).ask("go")
    before, after = map(json.loads, (project.parent / "log").read_text().splitlines())
    assert (before["event"], before["tool"], before["agent"]) == (
        "before_tool",
        "write_file",
        "main",
    )
    assert before["arguments"] == {"path": name, "content": "x"}
    assert after["result"] == endpoint.requests[-1].last and after["folder"] == str(project)
    assert (project.parent / "file").read_text() == f"{project / name}\n"
    assert not (project / "pwned").exists()


@pytest.mark.parametrize(
    ("command", "said"),
    [("echo Not here >&2; exit 2", "Not here"), ("./typo", "127"), ("sleep 60", "limit of 0.2 s")],
)
async def test_a_guard_that_refuses_breaks_or_hangs_blocks_the_call(
    open_session, endpoint, project, command, said
):
    limit = 0.2 if "sleep" in command else 30
    guard = {"tools": ["edit_file"], "command": command, "max_seconds": limit}
    endpoint.script("go", [write("a.txt", "x"), call("glob", pattern="*")], "ok")
    await (await open_session(hooks={"before_tool": [guard]})).ask("go")
    blocked, other = endpoint.requests[-1].results
    assert "blocked" in blocked and said in blocked and "hook" not in other
    assert not (project / "a.txt").exists()


async def test_a_guard_on_reading_covers_the_wrapper(open_session, endpoint, project):
    (project / "a.txt").write_text("secret")
    endpoint.script("go", call("agentic_read_file", path="a.txt", question="What?"), "ok")
    hooks = {"before_tool": [{"tools": ["read_file"], "command": "false"}]}
    await (await open_session(hooks=hooks)).ask("go")
    assert "blocked" in endpoint.requests[-1].last


async def test_verify_is_no_way_round_a_guard_on_bash(open_session, endpoint, project):
    spawn = call("spawn_agent", agent="coder", goal="child", verify="touch ran", wait=True)
    endpoint.script("go", spawn, "ok")
    endpoint.script("child", "done")
    hooks = {"before_tool": [{"tools": ["bash"], "command": "! grep -q touch"}]}
    await (await open_session(hooks=hooks)).ask("go")
    assert "blocked" in endpoint.requests[-1].last and not (project / "ran").exists()


async def test_only_a_failing_linter_is_fed_back(open_session, endpoint):
    lint = {"command": 'echo checked; ! grep -n TODO "$AGENTCLI_FILE"'}
    endpoint.script("go", write("a.txt", "fine"), write("b.txt", "TODO"), "ok")
    await (await open_session(hooks={"after_tool": [lint]})).ask("go")
    clean, flagged = endpoint.requests[-1].results
    assert "checked" not in clean and flagged.startswith("Created") and "1:TODO" in flagged


@pytest.mark.parametrize("ignored", [False, True])
async def test_a_formatter_fails_no_later_edit_and_is_undone(
    open_session, endpoint, project, ignored
):
    git(project, "init")
    (project / ".gitignore").write_text("a.txt" if ignored else "")
    (file := project / "a.txt").write_text("one\ntwo\n")
    both = [edit("one", "three"), edit("two", "four"), edit("absent", "x")]
    endpoint.script("go", both, write("a.txt", "five\n"), "ok")
    session = await open_session(hooks=FORMATTER)
    await session.ask("go")
    first, second, missed, whole = endpoint.requests[-1].results
    assert first.startswith("Edited") and second.startswith("Edited") and "+FOUR" in missed
    assert whole.startswith("Replaced") and file.read_text() == "FIVE\n"
    await session.work.undo()
    assert file.read_text() == "one\ntwo\n"


async def test_other_files_that_hooks_change_are_undone_too(open_session, endpoint, project):
    git(project, "init")
    hooks = {"after_tool": [{"command": "touch after"}], "run_end": [{"command": "touch end"}]}
    endpoint.script("go", write("a.txt", "x"), "ok")
    session = await open_session(hooks=hooks | {"before_tool": [{"command": "touch before"}]})
    await session.ask("go")
    assert len(list(project.glob("[!.]*"))) == 4
    await session.work.undo()
    assert not list(project.glob("[!.]*"))


async def test_a_stop_during_a_hook_keeps_the_result_of_the_call(open_session, endpoint):
    endpoint.script("go", write("a.txt", "x"))
    session = await open_session(hooks={"after_tool": [{"command": "sleep 60"}]})
    session.send("go")
    await session.until(lambda: session.run("root").activity.startswith("hook"))
    session.interrupt()
    await session.settled()
    assert (await session.transcript())[-1].text.startswith("Created a.txt")


async def test_a_run_is_sent_back_twice_at_most(open_session, endpoint):
    endpoint.script("go", "first", "second", "third")
    session = await open_session(hooks={"run_end": [{"command": "echo Tests fail; exit 2"}]})
    assert (await session.ask("go")).result == "third"
    assert "Tests fail" in endpoint.requests[1].last
    assert [e for e in session.events if isinstance(e, Announced) and "Tests fail" in e.text]


async def test_the_end_of_a_failed_child_is_told_for_its_profile_alone(
    open_session, endpoint, project
):
    endpoint.script("go", call("spawn_agent", agent="explore", goal="child", wait=True), "ok")
    endpoint.script("child", "TASK_FAILED")
    hook = {"agents": ["explore"], "command": "cat >>../log; exit 2"}
    session = await open_session(hooks={"run_end": [hook]})
    await session.ask("go")
    facts = json.loads((project.parent / "log").read_text())
    assert (facts["run"], facts["status"]) == ("a1", Status.FAILED.value)


async def test_a_hook_runs_in_the_worktree_of_its_run(open_session, endpoint, project):
    (project / "a.txt").write_text("one\n")
    git(project, "init")
    endpoint.script("child", edit("one", "two"), then="done")
    session = await open_session(hooks={"after_tool": [{"command": "echo more >>a.txt"}]})
    run = session.spawn("child", worktree=True)
    await session.settled()
    assert "+more" in (await session.work.diff(run)).text
    assert (project / "a.txt").read_text() == "one\n"


async def test_a_projects_hooks_wait_for_trust(open_session, endpoint, project):
    (project / ".agentcli").mkdir()
    (project / ".agentcli/config.yaml").write_text("hooks:\n  run_end:\n  - command: touch ran\n")
    endpoint.script("go", then="ok")
    await (await open_session()).ask("go")
    assert "touch ran" in untrusted(project)[0] and not (project / "ran").exists()
    trust(project)
    await (await open_session()).ask("go")
    assert (project / "ran").exists()


async def test_a_misspelt_name_does_not_silently_turn_a_guard_off(open_session):
    with pytest.raises(UsageError, match="Did you mean `bash`"):
        await open_session(hooks={"before_tool": [{"tools": ["Bash"], "command": "false"}]})
