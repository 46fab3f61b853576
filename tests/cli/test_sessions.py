import asyncio
import json
import subprocess

import pytest

from agentcli.cli import sessions
from agentcli.cli.worktrees import settle_work
from agentcli.config.options import Options
from agentcli.errors import UsageError
from agentcli.runtime.stored.removal import delete
from agentcli.store import typed
from agentcli.store.database import Store
from agentcli.store.search import search
from tests.endpoint import call


@pytest.fixture
async def store():
    store = await Store.open()
    yield store
    await store.close()


@pytest.fixture
async def with_work(open_session, endpoint, project):
    """A closed session in which a1 has left a file in its worktree."""
    subprocess.run(["git", "init", "-q"], cwd=project, check=True)
    endpoint.script("go", call("spawn_agent", goal="mend", isolation="worktree", wait=True), "ok")
    endpoint.script("mend", call("write_file", path="new.txt", content="zanzibar\r\n"), "R1")
    session = await open_session()
    await session.ask("go quokka")
    await session.close()
    return session.id


async def test_queries_are_taken_as_people_type_them(open_session, endpoint, store):
    said = "The Café retries don't work in C++, see src/app.py => 数据库连接失败 AND more"
    endpoint.script("first", call("grep", pattern="one\nneedle_name"), said)
    endpoint.script("second", "Work on the app, and see.")
    first, second = await open_session(), await open_session()
    await first.ask("first: authentication")
    await first.transcript()
    await second.ask("second")
    await second.close()

    async def found(query):
        return [hit.session.id for hit in await search(store, query, await store.sessions(), 9)]

    typed = ("cafe", "RETRY", "don't", "c++", "src/app.py", "auth", "=>", "连接", "needle_name")
    for query in (*typed, "authentication - café?", '"retries don\'t work"', '"café', "-café*"):
        assert await found(query) == [first.id], query
    assert await found("work AND see") == [second.id, first.id]
    for query in ('"work retries"', "café second", "text:x", "NEAR(a b)", "'; DROP TABLE said"):
        assert await found(query) == [], query
    with pytest.raises(UsageError, match="nothing to search for"):
        await found(' "" ')


async def test_an_open_session_can_be_shown_but_not_deleted(
    open_session, endpoint, store, home, tmp_path, capsys
):
    endpoint.script("go", call("spawn_agent", goal="look", wait=True), "do\x1b[2Jne")
    endpoint.script("look", "R1")
    session = await open_session()
    await session.ask("go")
    exported = await session.export("json")
    (home / "config.yaml").write_text("not: [valid")
    await asyncio.to_thread(sessions.show_session, session.id[:4].upper(), None)
    assert "Assistant: done" in (shown := capsys.readouterr().out) and "  a1  general" in shown
    await asyncio.to_thread(sessions.export_session, session.id, None, tmp_path / "a.JSON")
    assert (tmp_path / "a.JSON").read_text() == exported
    with pytest.raises(UsageError, match="File exists"):
        await asyncio.to_thread(sessions.export_session, session.id, None, tmp_path / "a.JSON")
    with pytest.raises(UsageError, match="open in another"):
        await delete(store, [session.id], discard_work=True)


async def test_delete_spares_unapplied_work_and_then_leaves_no_trace(
    with_work, open_session, endpoint, store, home
):
    endpoint.script("other", then="wombat")
    other = await open_session()
    await other.ask("other")
    await other.close()
    with pytest.raises(UsageError, match=r"a1 of session .* has unapplied work"):
        await delete(store, [other.id, with_work], discard_work=False)
    assert len(await store.sessions()) == 2 and list(home.glob("worktrees/*/*/new.txt"))
    await delete(store, [with_work], discard_work=True)
    files = [file for file in home.rglob("*") if file.is_file()]
    assert not [file for file in files if with_work in str(file)]
    left = b"".join(file.read_bytes() for file in files)
    assert b"wombat" in left and b"quokka" not in left and b"zanzibar" not in left
    await delete(store, [other.id], discard_work=False)
    assert not list(home.glob("snapshots/*")) and not list(home.glob("locks/*"))
    again = await open_session()  # its messages get the ids of the deleted ones
    await again.ask("other numbat")
    await again.close()
    assert await search(store, "numbat", await store.sessions(), 9)
    assert not await search(store, "quokka", await store.sessions(), 9)


async def test_a_worktree_is_seen_and_applied_later_without_a_model(with_work, cli, home, project):
    ended = await cli("run", "--resume", with_work, "--output", "json")
    assert json.loads(ended.out)["runs"][0]["worktree"]["files"] == ["new.txt"]
    assert f"agentcli sessions diff {with_work} a1" in ended.err
    (home / "config.yaml").unlink()
    assert "+zanzibar\r\n" in (await cli("sessions", "diff", with_work)).out
    assert (await cli("sessions", "apply", with_work, "a1")).code == 0
    assert (project / "new.txt").read_bytes() == b"zanzibar\r\n"


async def test_work_is_not_applied_to_another_folder_when_its_own_is_gone(with_work, project):
    options = Options(folder=project.rename(project.with_name("moved")), resume=with_work)
    with pytest.raises(UsageError, match="is gone"):
        await asyncio.to_thread(settle_work, options, "apply", None)


async def test_delete_takes_what_was_typed_out_of_the_history(with_work, store, home):
    (home / "history.jsonl").write_text('"go quokka"\n"of no session"\n')
    for row in (("!ls", with_work), ("go quokka", "another")):
        typed.add(*row)
    await delete(store, [with_work], discard_work=True)
    assert typed.load() == [("of no session", ""), ("go quokka", "another")]
