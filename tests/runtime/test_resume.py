import asyncio
import sqlite3
import sys

import pytest

from agentcli.config.options import Options
from agentcli.errors import UsageError
from agentcli.events import ROOT
from agentcli.runtime.session import Session
from tests.endpoint import Reply, call


async def test_a_resumed_session_has_its_history_tree_inbox_and_cost(open_session, endpoint):
    endpoint.script("go", call("spawn_agent", goal="look", wait=True), "done", "again")
    endpoint.script("look", "R1")
    first = await open_session()
    await first.ask("go")
    await first.close()
    second = await open_session(resume=first.id[:6])
    assert (second.stats(), second.notices()) == (first.stats(), first.notices())
    assert [(r.id, r.status, r.result, r.tree) for r in second.runs()] == [
        (r.id, r.status, r.result, r.tree) for r in first.runs()
    ]
    await second.ask("more")
    before, after = endpoint.seen("go")[1:]
    assert after.messages[:-2] == before.messages


async def test_continue_takes_this_folders_last_session(open_session, endpoint, project, tmp_path):
    endpoint.script("go", then="ok")
    older, newer, silent = await open_session(), await open_session(), await open_session()
    await older.ask("go 1"), await newer.ask("go 2"), await older.ask("go 3")
    for session in (older, newer, silent):
        await session.close()
    resumed = await Session.open(Options(folder=project, continue_last=True))
    await resumed.close()
    assert resumed.id == older.id
    with pytest.raises(UsageError, match="no session"):
        await Session.open(Options(folder=tmp_path, continue_last=True))


async def test_a_session_has_one_owner_at_a_time(open_session, endpoint):
    endpoint.script("go", "ok")
    first = await open_session()
    await first.ask("go")
    with pytest.raises(UsageError, match="open in another agentcli"):
        await open_session(resume=first.id)


async def test_the_cap_mode_and_deny_rules_outlast_a_resume(open_session, endpoint):
    endpoint.script("go", then="ok")
    rules = {"deny": ["bash"], "allow": ["write_file"]}
    first = await open_session(limits={"session_cost": 1.5}, mode="plan", permissions=rules)
    await first.ask("go")
    await first.close()
    second = await open_session(resume=first.id, limits={"chat_turns": 9})
    await second.ask("more")
    assert (second.run(ROOT).max_cost, second.mode) == (1.5, "plan")
    assert "bash" not in endpoint.requests[1].tools and not second.config.permissions.allow


async def test_runs_at_work_are_interrupted_and_go_on_only_when_told(open_session, endpoint):
    endpoint.script("go", call("spawn_agent", goal="look"), "waiting", then="ok")
    endpoint.script("look", Reply("half", hold=asyncio.Event()), "R1")
    first = await open_session()
    first.send("go")
    await first.reaches(ROOT, "waiting")
    await first.until(lambda: first.streaming("a1"))
    await first.close()
    second = await open_session(resume=first.id)
    root = await second.settled()
    assert (root.status, second.run("a1").status) == ("completed", "interrupted")
    assert len(endpoint.requests) == 3
    second.continue_run("a1")
    await second.settled()
    assert "half" in endpoint.seen("look")[1].history
    assert (await second.history()).count("R1") == 1


async def test_after_a_kill_every_call_has_one_result_and_none_is_run_again(
    open_session, endpoint, project, home
):
    slow = call("bash", command="echo ran >> slow; sleep 60")
    calls = [call("spawn_agent", goal="look"), call("bash", command="echo ran >> quick"), slow]
    endpoint.script("go", calls, "ok")
    endpoint.script("look", Reply(hold=asyncio.Event()))
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-m", "agentcli", "run", "--yes", "go"),
        cwd=project,
        stdin=asyncio.subprocess.DEVNULL,
    )
    await endpoint.until("look")
    database = sqlite3.connect(home / "sessions.db")
    stored = "SELECT count(*) FROM messages WHERE run = 'root'"
    while not (project / "slow").exists() or database.execute(stored).fetchone() < (4,):
        await asyncio.sleep(0.01)
    process.kill()
    await process.wait()
    [(session_id,)] = database.execute("SELECT id FROM sessions")
    database.close()

    session = await open_session(resume=session_id)
    assert [run.status for run in session.runs()] == ["interrupted"] * 2
    assert session.run("a1").own.estimated, "the call that was under way is on the bill"
    await session.ask("well?")
    _, quick, cut = endpoint.seen("go")[1].results
    assert "Interrupted" in cut and "Interrupted" not in quick
    assert [(project / name).read_text() for name in ("quick", "slow")] == ["ran\n"] * 2
    assert endpoint.seen("go")[1].history.count("status: interrupted") == 1
