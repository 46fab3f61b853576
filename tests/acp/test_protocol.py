import asyncio
import base64
import json

import pytest
from acp import RequestError, schema

from agentcli.acp.content import hunks, shown
from agentcli.config.trust import untrusted
from tests.endpoint import Reply, call
from tests.mcp.conftest import Stub
from tests.tools.test_images import picture

PNG = base64.b64encode(picture("PNG")).decode()


def said(call_):
    return "".join(part.content.text for part in call_["content"] if part.type == "content")


def held():
    return asyncio.get_running_loop().create_future()


async def test_text_and_reasoning_arrive_while_the_reply_is_still_open(connect, endpoint):
    hold = asyncio.Event()
    deltas = [{"reasoning_content": "Hm."}, {"content": "Hello, "}, {"content": "you."}]
    endpoint.script("hi", Reply(deltas=deltas, hold=hold))
    editor = await (await connect()).begin()
    turn = asyncio.create_task(editor.prompt("hi"))
    await editor.until(lambda: editor.text() == "Hello, you.")
    hold.set()
    assert await turn == "end_turn"
    assert (editor.text(), editor.text("agent_thought_chunk")) == ("Hello, you.", "Hm.")
    [usage] = editor.of("usage_update")
    assert (usage.size, usage.cost.amount) == (128_000, pytest.approx(0.0003))


async def test_an_edit_is_asked_about_with_its_diff_and_then_shown(connect, endpoint, project):
    (file := project / "a.sql").write_text("-- old\nkeep\n")
    change = call("edit_file", path="a.sql", old="-- old", new="-- new")
    endpoint.script("fix", call("read_file", path="a.sql"), change, "Done.")
    editor = await (await connect()).begin()
    editor.choose = ["allow"]
    await editor.prompt("fix")
    [(asked, options)], edit = editor.asked, editor.calls["edit_file a.sql"]
    assert asked.tool_call_id == edit["tool_call_id"]
    assert [option.kind for option in options] == ["allow_once", "allow_always", "reject_once"]
    for diff in (asked.content[1], edit["content"][0]):
        assert (diff.path, diff.old_text) == (str(file), "-- old\nkeep\n")
        assert diff.new_text == file.read_text() == "-- new\nkeep\n"
    assert (edit["kind"], edit["status"]) == ("edit", "completed")
    assert editor.calls["read_file a.sql"]["locations"][0].path == str(file)


@pytest.mark.parametrize("choice", ["refuse", None, "allow_edits", "unheard of"])
async def test_only_an_offered_yes_runs_a_command(choice, connect, endpoint, project):
    endpoint.script("go", call("bash", command="touch made"), "Stopped.")
    editor = await (await connect()).begin()
    editor.choose = [choice]
    await editor.prompt("go")
    assert not (project / "made").exists()
    assert editor.calls["bash touch made"]["status"] == "failed"


async def test_always_is_not_asked_again(connect, endpoint):
    endpoint.script("go", *[call("bash", command="touch made")] * 2, "Done.")
    editor = await (await connect()).begin()
    editor.choose = ["always"]
    await editor.prompt("go")
    assert len(editor.asked) == 1 and "Error" not in endpoint.requests[-1].history


async def test_an_editor_that_cannot_ask_ends_the_turn(connect, endpoint, project):
    endpoint.script("go", call("bash", command="touch made"))
    editor = await (await connect()).begin()
    editor.choose = [RequestError.method_not_found("session/request_permission")]
    with pytest.raises(RequestError, match="could not be put"):
        await editor.prompt("go")
    assert not (project / "made").exists()


async def test_a_turn_follows_its_subagent_to_the_end(connect, endpoint, project):
    hold = asyncio.Event()
    spawn = call("spawn_agent", agent="general", goal="write the note")
    endpoint.script("begin", spawn, "Waiting.", "It is written.")
    write = call("write_file", path="note.txt", content="hello\n")
    endpoint.script("write the note", write, Reply("Wrote it.", hold=hold))
    editor = await (await connect()).begin()
    editor.choose = ["allow_edits"]
    turn = asyncio.create_task(editor.prompt("begin"))
    await editor.until(lambda: "Waiting." in editor.text() and len(editor.calls) == 4)
    assert editor.calls["a1 general: write the note"]["status"] == "in_progress"
    hold.set()
    assert await turn == "end_turn" and editor.text() == "Waiting.It is written."
    assert "general on big, up to $3.00" in editor.asked[0][0].content[0].content.text
    line = editor.calls["a1 general: write the note"]
    assert line["status"] == "completed" and "Changed: note.txt\n\nWrote it." in said(line)
    [diff] = editor.calls["a1: write_file note.txt"]["content"]
    assert (diff.path, diff.old_text, diff.new_text) == (str(project / "note.txt"), None, "hello\n")
    assert {each["status"] for each in editor.calls.values()} == {"completed"}


async def test_a_sleeping_monitor_does_not_hold_the_turn(connect, endpoint):
    spawn = call("spawn_agent", agent="general", goal="watch it")
    endpoint.script("begin", spawn, "It is watching.")
    endpoint.script("watch it", call("schedule_next_turn", wake_in_sec=3600))
    editor = await (await connect(yes=True)).begin()
    assert await editor.prompt("begin") == "end_turn"
    assert "sleeping" in said(editor.calls["a1 general: watch it"])


async def test_cancel_stops_the_whole_tree_and_the_thread_goes_on(connect, endpoint, project):
    spawn = call("spawn_agent", agent="general", goal="the child")
    endpoint.script("begin", spawn, Reply("Half", hold=asyncio.Event()), "Again.")
    endpoint.script("the child", call("bash", command="touch made"))
    editor = await (await connect()).begin()
    editor.choose = ["allow", held()]
    turn = asyncio.create_task(editor.prompt("begin"))
    await editor.until(lambda: len(editor.asked) == 2 and editor.text())
    await editor.agent.cancel(session_id=editor.id)
    assert await turn == "cancelled" and not (project / "made").exists()
    assert {each["status"] for each in editor.calls.values()} == {"completed", "failed"}
    assert await editor.prompt("more") == "end_turn" and editor.text() == "HalfAgain."


async def test_the_turn_limit_is_asked_about(connect, endpoint):
    endpoint.script("go", *(call("glob", pattern=name) for name in "ab"))
    editor = await (await connect(limits={"chat_turns": 1})).begin()
    assert [await editor.prompt(text) for text in ("go", "Yes.")] == ["end_turn"] * 2
    assert await editor.prompt("no") == "max_turn_requests" and not editor.asked
    assert len(endpoint.requests) == 2 and "limit of 1 turn" in editor.text()


async def test_the_cap_is_asked_about(connect, endpoint):
    editor = await (await connect(forms=True, limits={"session_cost": 0.0001})).begin()
    assert await editor.prompt("go") == "max_tokens" and not endpoint.requests
    assert "Raise the cap" in editor.forms[0][0] and not editor.asked


@pytest.mark.parametrize("forms", [True, False])
async def test_the_model_asks_the_person(forms, connect, endpoint):
    endpoint.script("go", call("ask_user", question="Which?", options=["red", "blue"]), "Fine.")
    editor = await (await connect(forms=forms)).begin()
    editor.filled = {"choice": "blue"}
    assert await editor.prompt("go") == "end_turn"
    if forms:
        assert editor.forms[0][1].requested_schema.properties["choice"].enum == ["red", "blue"]
    else:
        assert "asks: Which?\n- red\n- blue" in editor.text() and len(endpoint.requests) == 1
        assert await editor.prompt("blue") == "end_turn"
    assert endpoint.requests[-1].last == "The user answered: blue"


async def test_modes_models_and_the_plan(connect, endpoint, project):
    items = [{"text": "Read", "status": "done"}, {"text": "Write"}]
    endpoint.script("go", call("todo", items=items), call("bash", command="touch made"), "No.")
    editor = await (await connect()).begin()
    assert editor.opened.modes.current_mode_id == "agent"
    await editor.agent.set_session_mode(session_id=editor.id, mode_id="plan")
    reply = await editor.agent.set_config_option(
        session_id=editor.id, config_id="model", value="small"
    )
    assert [option.current_value for option in reply.config_options] == ["plan", "small"]
    with pytest.raises(RequestError, match="plna"):
        await editor.agent.set_session_mode(session_id=editor.id, mode_id="plna")
    await editor.prompt("go")
    assert endpoint.requests[0].body["model"] == "small" and not (project / "made").exists()
    [plan] = editor.of("plan")
    assert [(e.content, e.status) for e in plan.entries] == [
        ("Read", "completed"),
        ("Write", "pending"),
    ]
    assert "start_subtask" not in endpoint.requests[0].tools


async def test_an_attached_files_text_mentions_nothing(connect, endpoint, project):
    (project / "notes.txt").write_text("PRIVATE")
    file = schema.TextResourceContents(uri=f"{project.as_uri()}/b.py", text="see @notes.txt")
    endpoint.script("look", "Seen.")
    editor = await (await connect()).begin()
    await editor.prompt("look at", schema.EmbeddedResourceContentBlock(resource=file))
    [request] = endpoint.requests
    assert "see @notes.txt" in request.history and "PRIVATE" not in request.history


async def test_files_and_images_reach_the_model(connect, endpoint, project, configure):
    configure(models={"big": {"sees_images": True}})
    (linked := project / "my notes.txt").write_text("ON DISK")
    unsaved = schema.TextResourceContents(uri=f"{project.as_uri()}/b.py#L2:3", text="UNSAVED")
    endpoint.script("look", "Seen.")
    editor = await (await connect()).begin()
    await editor.prompt(
        "look at",
        schema.ResourceContentBlock(name="notes", uri=linked.as_uri()),
        schema.EmbeddedResourceContentBlock(resource=unsaved),
        schema.ImageContentBlock(data=PNG, mime_type="image/png"),
    )
    [request] = endpoint.requests
    assert "ON DISK" in request.history and "b.py (L2:3):\n<file>\nUNSAVED" in request.history
    assert f"data:image/png;base64,{PNG}" in json.dumps(request.body)


async def test_bad_requests_get_a_sentence(connect, endpoint):
    endpoint.script("go", Reply("no such model", status=404))
    editor = await (await connect()).begin()
    agent, here = editor.agent, str(editor.project)
    for request, words in [
        (agent.new_session(cwd="project"), "absolute path"),
        (agent.load_session(cwd=here, session_id="nothing"), "nothing"),
        (agent.prompt(session_id="nothing", prompt=[]), "not found"),
        (editor.prompt(" "), "empty"),
        (editor.prompt(schema.ImageContentBlock(data="é", mime_type="image/png")), "PNG"),
        (editor.prompt(schema.AudioContentBlock(data="", mime_type="audio/wav")), "audio"),
        (editor.prompt("go"), "no such model"),
    ]:
        with pytest.raises(RequestError, match=words):
            await request


async def test_a_session_is_listed_loaded_and_resumed(connect, endpoint, project, tmp_path):
    write = call("write_file", path="a.txt", content="one\n")
    endpoint.script("first", write, "Written.", "Second.", "Third.")
    before = await (await connect(yes=True)).begin()
    await before.prompt("first")
    await before.agent.close_session(session_id=before.id)

    editor = await connect()
    [listed] = (await editor.agent.list_sessions(cwd=str(project))).sessions
    assert (listed.session_id, listed.title) == (before.id, "first")
    editor.id = before.id
    await editor.agent.load_session(cwd=str(project), session_id=editor.id)
    assert (editor.text("user_message_chunk"), editor.text()) == ("first", "Written.")
    assert editor.calls["write_file a.txt"]["content"][0].new_text == "one\n"
    await editor.prompt("second")
    assert "Written." in endpoint.requests[-1].history

    editor.updates.clear()
    await editor.agent.resume_session(cwd=str(project), session_id=editor.id)
    await editor.prompt("third")
    assert editor.text() == "Third."
    with pytest.raises(RequestError, match="belongs to"):
        await editor.agent.load_session(cwd=str(tmp_path), session_id=editor.id)


async def test_pages_of_sessions_hold_each_once_though_one_is_added(connect, endpoint, monkeypatch):
    monkeypatch.setattr("agentcli.acp.agent.PAGE", 2)
    endpoint.script("go", then="Done.")
    editor = await connect()

    async def add():
        await (await editor.begin()).prompt("go")
        return editor.id

    async def page(cursor=None):
        listed = await editor.agent.list_sessions(cursor=cursor)
        return [each.session_id for each in listed.sessions], listed.next_cursor

    first, second, third = [await add() for _ in range(3)]
    ids, cursor = await page()
    fourth = await add()
    assert ids == [third, second] and await page(cursor) == ([first], None)
    assert (await page())[0] == [fourth, third]


@pytest.mark.parametrize("choice", ["always", "refuse"])
async def test_the_first_prompt_asks_for_trust(choice, connect, endpoint, project):
    (project / ".agentcli").mkdir()
    (project / ".agentcli/config.yaml").write_text('permissions: {allow: ["bash(touch *)"]}')
    endpoint.script("go", call("bash", command="touch made"), "Done.", "More.")
    editor = await (await connect()).begin()
    await editor.agent.set_session_mode(session_id=editor.id, mode_id="edit")
    editor.choose = [None, choice, "refuse"]
    assert await editor.prompt("go") == "cancelled" and not endpoint.requests
    await editor.prompt("go")
    await editor.prompt("again")
    assert "bash(touch *)" in editor.asked[0][0].content[0].content.text
    assert (project / "made").exists() == (not untrusted(project)) == (choice == "always")
    assert editor.of("current_mode_update")[-1].current_mode_id == "edit"
    [listed] = (await editor.agent.list_sessions()).sessions
    assert listed.session_id == editor.id


@pytest.mark.parametrize("choice", ["Yes", "No"])
async def test_trust_is_a_form_where_the_editor_has_them(choice, connect, endpoint, project):
    (project / ".agentcli").mkdir()
    (project / ".agentcli/config.yaml").write_text('permissions: {allow: ["bash(touch *)"]}')
    endpoint.script("go", "Done.")
    editor = await (await connect(forms=True)).begin()
    editor.filled = {"choice": choice}
    assert await editor.prompt("go") == "end_turn" and "bash(touch *)" in editor.forms[0][0]
    assert bool(untrusted(project)) == (choice == "No") and not editor.asked


async def test_a_folder_may_hold_the_only_model(connect, endpoint, project, home):
    (project / ".agentcli").mkdir()
    (home / "config.yaml").rename(project / ".agentcli/config.yaml")
    (home / "config.yaml").write_text("model: big")
    endpoint.script("go", "Done.")
    editor = await (await connect()).begin()
    editor.choose = ["always"]
    assert await editor.prompt("go") == "end_turn" and editor.text() == "Done."


def test_hunks_of_several_files(project):
    diff = (
        "--- a/x\n+++ b/x\n@@ -3 +3 @@\n--- a\n+++ b\n--- a/y\n+++ /dev/null\n@@ -1,1 +0,0 @@\n-z\n"
    )
    found = [(c.path[-1], c.old_text, c.new_text, line) for c, line in hunks(diff, project)]
    assert found == [("x", "-- a\n", "++ b\n", 3), ("y", "z\n", "", 1)]


def test_output_cannot_close_its_fence():
    assert shown("```\n![x](y)\x1b[2J").content.text == "````\n```\n![x](y)\n````"


async def test_the_editors_mcp_server_is_used_and_ends_with_the_session(
    connect, endpoint, tmp_path
):
    stub = Stub(tmp_path)
    env = [schema.EnvVariable(name="FROM_EDITOR", value="${HOME} $${NONE}")]
    endpoint.script("go", call("mcp__ide__env"), "Done.")
    editor = await (await connect()).begin(
        mcp_servers=[schema.McpServerStdio(name="ide", env=env, **stub.entry("${NONE}"))]
    )
    editor.choose = ["allow"]
    await editor.prompt("go")
    assert '"FROM_EDITOR": "${HOME} $${NONE}"' in endpoint.requests[-1].last and stub.alive()
    await editor.agent.close_session(session_id=editor.id)
    assert not stub.alive()
