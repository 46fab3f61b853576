"""Background jobs, in whole sessions. A job is held by a FIFO until the test lets it end."""

import asyncio
import os

import pytest

from agentcli.events import ROOT
from agentcli.runtime import jobs
from tests.endpoint import call
from tests.workspace.test_processes import alive

HELD = "echo $$ > pid; echo EARLY''WORD; echo > up; cat hold; echo LATE''WORD"
START = call("bash", command=HELD, background=True)
UP = call("bash", command="cat up")


@pytest.fixture(autouse=True)
def release(project):
    os.mkfifo(project / "hold")
    os.mkfifo(project / "up")
    return lambda: asyncio.to_thread((project / "hold").write_text, "")


def lives(project):
    return bool(alive([(project / "pid").read_text()]))


async def test_the_chats_job_outlasts_prompts_and_wakes_it_once(
    open_session, endpoint, project, release
):
    endpoint.script("serve", [START, UP], "Up.", call("job", id="j1"), "Fine.", "It ended.")
    session = await open_session()
    assert (await session.ask("serve")).status == "completed"
    await session.ask("how is it?")
    assert endpoint.requests[-1].results[-1] == "EARLYWORD\n[Still running]" and lives(project)
    await release()
    await session.until(lambda: session.run(ROOT).result == "It ended.")
    history = await session.history()
    assert (history.count("EARLYWORD"), history.count("LATEWORD")) == (1, 1)


async def test_an_end_that_a_call_returned_wakes_nobody(open_session, endpoint, project):
    start = call("bash", command="cat hold; exit 3", background=True)
    waits = [call("job", id=name, wait_seconds=30) for name in ("j1", "j1", "j9")]
    endpoint.script("go", [start, *waits], "Done.")
    session = await open_session()
    session.send("go")
    await session.until(lambda: session.run(ROOT).activity.startswith("job"))
    await asyncio.to_thread((project / "hold").write_text, "MARKER\n")
    await session.settled()
    first, again, unknown = endpoint.requests[-1].results[1:]
    assert first == "MARKER\n[Exit code 3]" and "has ended" in again and "no job" in unknown
    assert (await session.history()).count("MARKER") == 1


@pytest.mark.parametrize("how", ["tool", "stop_all", "close"])
async def test_a_stopped_job_keeps_its_output(open_session, endpoint, project, how):
    stop = [call("job", id="j1", stop=True)] if how == "tool" else []
    endpoint.script("serve", [START, UP, *stop], "Up.", "Yes.")
    session = await open_session()
    await session.ask("serve")
    if how == "stop_all":
        session.stop_all()
        await session.session._tree.root.jobs.close("")
    elif how == "close":
        await session.close()
        session = await open_session(resume=session.id)
    assert not lives(project)
    await session.ask("is it over?")
    assert endpoint.requests[-1].history.count("EARLYWORD") == 1 and len(endpoint.requests) == 3


async def test_a_child_that_has_answered_is_woken_by_its_job(
    open_session, endpoint, release, monkeypatch
):
    monkeypatch.setattr(jobs, "GRACE_SECONDS", 60)
    endpoint.script("go", call("spawn_agent", goal="build it", wait=True), "Done.")
    endpoint.script("build it", [START, UP], "Started.", lambda r: f"Saw {'LATEWORD' in r.last}.")
    session = await open_session()
    session.send("go")
    await session.until(lambda: [r for r in session.runs() if r.activity == "waiting for a job"])
    await release()
    await session.settled()
    assert "Saw True." in endpoint.seen("go")[-1].last


async def test_a_server_ends_with_its_child_and_the_parent_is_told(
    open_session, endpoint, project, monkeypatch
):
    monkeypatch.setattr(jobs, "GRACE_SECONDS", 0)
    endpoint.script("go", call("spawn_agent", goal="serve it", wait=True), "Done.")
    endpoint.script("serve it", [START, UP], "It is up.")
    await (await open_session()).ask("go")
    told = endpoint.seen("go")[-1].last
    assert "Job j1" in told and "EARLYWORD" in told and "was stopped" in told
    assert not lives(project)


async def test_a_server_does_not_keep_a_headless_run_alive(
    open_session, endpoint, project, monkeypatch
):
    monkeypatch.setattr(jobs, "GRACE_SECONDS", 0.05)
    endpoint.script("serve", [START, UP], "Up.")
    root = await (await open_session(interactive=False)).ask("serve")
    assert (root.status, root.result) == ("completed", "Up.") and not lives(project)
