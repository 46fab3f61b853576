import pytest
from msgspec.structs import replace

from agentcli.errors import UsageError
from agentcli.events import ROOT, Answer, QuestionKind, RunKind
from tests.endpoint import call


def spawn(goal, **arguments):
    return call("spawn_agent", goal=goal, wait=True, **arguments)


async def test_the_spawns_of_a_reply_share_one_question(open_session, endpoint, project):
    calls = [
        spawn("first", agent="explore", max_cost=0.5),
        call("glob", pattern="*"),
        spawn("second"),
        spawn("third", max_turns=7),
    ]
    endpoint.script("go", calls, "ok")
    endpoint.script("first", "R1")
    endpoint.script("edited", call("write_file", path="a", content="x"), "R3")
    session = await open_session(yes=False)
    session.send("go")
    question = await session.question()
    first, _, third = question.rows
    assert (first.goal, first.agent, first.model, first.max_cost) == (
        "first",
        "explore",
        "small",
        0.5,
    )
    assert "write_file" in third.tools and "write_file" not in first.tools
    assert not session.statuses()

    edited = replace(third, goal="edited", model="small", max_cost=4.0)
    session.answer(question.id, Answer(True, rows=(first, edited), allow_edits=True))
    await session.settled()
    results = endpoint.seen("go")[1].results
    assert "R1" in results[0] and "refused" in results[2] and "goal is now: edited" in results[3]
    run = session.run("a2")
    assert (run.goal, run.model, run.max_cost) == ("edited", "small", 4.0)
    assert (project / "a").exists()


async def test_a_refusal_carries_the_persons_reason(open_session, endpoint):
    endpoint.script("go", spawn("job"), "ok")
    session = await open_session(yes=False)
    session.send("go")
    session.answer((await session.question()).id, Answer(False, "do it yourself"))
    await session.settled()
    assert "do it yourself" in endpoint.requests[1].last and not session.statuses()


@pytest.mark.parametrize(
    ("mode", "started"),
    [("plan", ["explore"]), ("ask", []), ("edit", ["explore", "coder"]), ("own", ["coder"])],
)
async def test_the_mode_decides_what_may_be_spawned(open_session, endpoint, mode, started):
    endpoint.script("go", [spawn("job", agent="explore"), spawn("job", agent="coder")], "ok")
    endpoint.script("job", then="R")
    session = await open_session(mode=mode, modes={"own": {"spawn": ["coder"]}})
    await session.ask("go")
    assert [run.agent for run in session.runs()[1:]] == started
    refusals = [result for result in endpoint.seen("go")[1].results if "Error" in result]
    assert len(refusals) == 2 - len(started) and all("yourself" in text for text in refusals)


async def test_auto_spawns_without_asking_and_the_person_is_bound_by_the_mode(
    open_session, endpoint
):
    endpoint.script("go", spawn("job"), "ok")
    endpoint.script("job", "R")
    session = await open_session(yes=False, mode="auto")
    await session.ask("go")
    session.set_mode("plan")
    with pytest.raises(UsageError, match="plan mode"):
        session.spawn("job")
    assert session.statuses() == {"a1": "completed"}


async def test_fork_context_adds_the_parents_history(open_session, endpoint):
    endpoint.script("go", "Tabs it is.", [spawn("forked", fork_context=True), spawn("clean")], "ok")
    endpoint.script("forked", "R1")
    endpoint.script("clean", "R2")
    session = await open_session()
    await session.ask("go with tabs")
    await session.ask("now delegate")
    forked = endpoint.seen("forked")[0].history
    assert "User: go with tabs\n\nAssistant: Tabs it is." in forked and forked.endswith("forked")
    assert endpoint.seen("clean")[0].history == "clean"


async def test_a_grandchilds_question_names_it_and_blocks_only_it(open_session, endpoint, project):
    endpoint.script("go", spawn("manage"), "ok")
    endpoint.script("manage", [spawn("risky"), spawn("safe")], "managed")
    endpoint.script("risky", call("bash", command="touch made"), "R")
    endpoint.script("safe", "R")
    session = await open_session(yes=False, permissions={"allow": ["spawn_agent"]})
    session.send("go")
    question = await session.question()
    await session.reaches("a3", "completed")
    assert (question.run, question.kind, question.subject) == (
        "a2",
        QuestionKind.TOOL,
        "touch made",
    )
    session.answer(question.id, Answer(True))
    await session.settled()
    assert (project / "made").exists()


@pytest.mark.parametrize("yes", [False, True])
async def test_headless_a_child_is_allowed_or_refused_at_once(
    open_session, endpoint, tmp_path, yes
):
    (tmp_path / "outside.txt").write_text("from outside")
    endpoint.script("go", spawn("peek"), "ok")
    endpoint.script("peek", call("read_file", path=str(tmp_path / "outside.txt")), "R")
    rules = {"allow": ["spawn_agent"]}
    await (await open_session(interactive=False, yes=yes, permissions=rules)).ask("go")
    result = endpoint.seen("peek")[1].last
    assert ("from outside" in result, "--allow 'read_file(" in result) == (yes, not yes)


async def test_stopping_withdraws_a_question_and_a_resume_is_idle(open_session, endpoint, project):
    endpoint.script("go", [call("spawn_agent", goal="job")] * 2, then="ok")
    endpoint.script("job", then=call("bash", command="touch made"))
    first = await open_session(yes=False, permissions={"allow": ["spawn_agent"]})
    first.send("go")
    await first.question(2)
    stopped, other = first.questions()
    first.stop(stopped.run)
    await first.reaches(stopped.run, "cancelled")
    first.answer(stopped.id, Answer(True))  # a key pressed too late
    assert first.questions() == [other]
    first.interrupt()
    await first.close()
    second = await open_session(yes=False, resume=first.id)
    await second.settled()
    assert not second.questions()
    assert (await second.ask("hello")).status == "completed"
    assert not (project / "made").exists()


async def test_always_allow_settles_the_same_question_from_others(open_session, endpoint, project):
    endpoint.script("go", [spawn("job")] * 3, "ok")
    endpoint.script("job", then=lambda r: "R" if r.results else call("bash", command="touch made"))
    session = await open_session(yes=False, permissions={"allow": ["spawn_agent"]})
    session.send("go")
    session.answer((await session.question(3)).id, Answer(True, save_rules=True))
    await session.settled()
    assert [len(run.receipt.commands) for run in session.runs()[1:]] == [1, 1, 1]


async def test_switching_to_plan_refuses_an_open_edit(open_session, endpoint, project):
    endpoint.script("go", call("write_file", path="a", content="x"), "ok")
    session = await open_session(yes=False)
    session.send("go")
    assert "+x" in (await session.question()).diff
    session.set_mode("plan")
    await session.settled()
    assert not (project / "a").exists()


async def test_a_subtask_converses_and_only_its_summary_goes_back(open_session, endpoint):
    endpoint.script("go", call("start_subtask", goal="design it"), "over to you", "got it")
    endpoint.script("design it", "Red or blue?", "Blue, then.", "SUMMARY: blue")
    first = await open_session()
    first.send("go")
    await first.until(lambda: first.statuses() and first.run("a1").your_turn)
    await first.reaches(ROOT, "waiting")
    await first.close()
    session = await open_session(resume=first.id)
    assert session.run("a1").kind is RunKind.SUBTASK
    session.send("blue", "a1")
    await session.until(lambda: session.run("a1").result == "Blue, then.")
    session.finish_subtask("a1")
    assert (await session.settled()).result == "got it"
    history = endpoint.seen("go")[2].history
    assert history.count("SUMMARY: blue") == 1 and "Red or blue" not in history


async def test_a_finished_child_is_not_set_to_work_in_a_mode_without_subagents(
    open_session, endpoint
):
    endpoint.script("go", spawn("job"), "ok", call("interrupt_sub_agent", message="more"), "ok")
    endpoint.script("job", call("read_file", path="/tasks/root/output.md"), "R")
    session = await open_session()
    await session.ask("go")
    session.set_mode("ask")
    await session.ask("again")
    assert "allows no subagents" in endpoint.requests[-1].last
    assert "above you" in endpoint.seen("job")[1].last
