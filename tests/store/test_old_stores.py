"""format-1.db was written by version 0.1, with a scripted model. It is never written again.

Every later version must open it whole. If this fails, add a migration or a default.
"""

import json
import shutil
from pathlib import Path

import pytest

from agentcli.config.options import Options
from agentcli.events import Answer, Verification
from agentcli.runtime.session import Session
from agentcli.store.database import Store
from agentcli.store.search import search

SESSION = "7a767de8e4"


@pytest.fixture(autouse=True)
def old_store(home, configure):
    configure(teams={"crew": {"mode": "parallel", "members": ["coder", "tester"]}})
    shutil.copyfile(Path(__file__).with_name("format-1.db"), home / "sessions.db")


async def test_all_that_it_holds_is_there(project):
    session = await Session.open(Options(folder=project, resume=SESSION))
    try:
        exported = json.loads(await session.export("json"))
    finally:
        await session.close()
    assert [(run.id, run.parent, run.kind, run.status) for run in session.runs()] == [
        ("root", None, "chat", "cancelled"),
        ("a1", "root", "team", "completed"),
        ("a2", "root", "subagent", "completed"),
        ("a3", "a1", "subagent", "completed"),
        ("a4", "a1", "subagent", "completed"),
        ("a5", "root", "subagent", "sleeping"),
        ("a6", "root", "subagent", "completed"),
        ("a7", "root", "subtask", "interrupted"),
    ]
    assert sum(len(run["messages"]) for run in exported["runs"]) == 26
    assert (session.stats().total.turns, session.stats().total.cost_usd) == (12, 0.0036)
    alert = session.notices()[2]
    assert (len(session.notices()), alert.kind, alert.text) == (5, "alert", "The build is red.")
    mender = session.run("a2")
    assert (mender.worktree.state, mender.worktree.files) == ("open", ("lexer.py",))
    assert mender.receipt.verify == Verification("test -e lexer.py", True, 1, "[Exit code 0]")
    assert [cited.holds for cited in mender.receipt.citations] == [True]
    [change] = session._tree.changes.sets
    assert (change.runs, change.files[0].name) == (("root",), "notes.txt")


async def test_it_is_listed_and_found():
    store = await Store.open()
    hits = await search(store, "lexer grammar", await store.sessions(), 9)
    await store.close()
    assert [(hit.session.id, hit.session.title) for hit in hits] == [(SESSION, "Tidy the parser")]


async def test_it_goes_on(open_session, endpoint):
    endpoint.script("Tidy the parser", then="ok")
    endpoint.script("Watch the build", "It is green.")
    endpoint.script("Pick a name", "Named.")
    session = await open_session(resume=SESSION)
    assert session.continue_interrupted() == ["a7"]
    question = await session.question()
    assert question.subject == "Which name?"
    session.answer(question.id, Answer(True, "Ada"))
    await session.reaches("a5", "completed")
    await session.settled()
    assert "Look at the build again." in endpoint.seen("Watch the build")[0].last
    sent = endpoint.seen("Tidy the parser")[-1].history
    assert "were set aside" in sent and "Created notes.txt" not in sent
    assert sent.count("There are two files.") == sent.count("It is green.") == 1
