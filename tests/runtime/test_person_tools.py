from agentcli.events import ROOT, Answer, QuestionKind, Todo
from tests.endpoint import call


async def test_a_grandchilds_question_gets_the_persons_answer(open_session, endpoint):
    endpoint.script("go", call("spawn_agent", goal="manage", wait=True), "ok")
    endpoint.script("manage", call("spawn_agent", goal="choose", wait=True), "R1")
    endpoint.script("choose", call("ask_user", question="Which?", options=["red", "blue"]), "R2")
    session = await open_session()
    session.send("go")
    question = await session.question()
    assert (question.run, question.kind) == ("a2", QuestionKind.TEXT)
    assert (question.subject, question.options) == ("Which?", ("red", "blue"))
    session.answer(question.id, Answer(True, "green"))
    await session.settled()
    assert endpoint.seen("choose")[1].last == "The user answered: green"


async def test_headless_a_question_is_refused_at_once(open_session, endpoint):
    endpoint.script("go", call("ask_user", question="Which?"), "ok")
    await (await open_session(interactive=False)).ask("go")
    assert "nobody to ask" in endpoint.requests[1].last


async def test_nor_does_a_small_window_bring_the_tool_back(open_session, endpoint, configure):
    asker = {"description": "Asks.", "tools": ["ask_user"]}
    configure(models={"big": {"context_tokens": 8000}}, agents={"asker": asker}, agent="asker")
    endpoint.script("go", call("ask_user", question="Which?"), "ok")
    await (await open_session(interactive=False)).ask("go")
    assert "nobody to ask" in endpoint.requests[1].last


async def test_the_checklist_outlasts_compaction_and_a_resume(open_session, endpoint):
    items = [{"text": "read", "status": "done"}, {"text": "write"}]
    endpoint.script("go", call("todo", items=items), "ok", "ok")
    endpoint.script("<conversation>", "NOTES")
    first = await open_session()
    await first.ask("go")
    first.compact()
    await first.settled()
    await first.close()
    second = await open_session(resume=first.id)
    await second.ask("more")
    assert second.run(ROOT).todo == (Todo("read", "done"), Todo("write"))
    assert "pending: write" in endpoint.requests[-1].history
