import json

from markdown_it import MarkdownIt

from tests.endpoint import call

HOSTILE = "````\n# Heading\n<script>x</script> ![a](http://example.invalid/a.png) \x1b[2J`"


async def test_an_export_has_every_run_with_its_whole_receipt(open_session, endpoint):
    endpoint.script("go", call("spawn_agent", goal="mend", verify="echo fine", wait=True), "done")
    write = call("write_file", path="test_a.py", content="x = 1\n")
    endpoint.script("mend", [write, call("bash", command="exit 3")], "See test_a.py:1, gone.py:4")
    session = await open_session()
    await session.ask("go")
    data = json.loads(await session.export("json"))
    root, child = data["runs"]
    assert data["stats"]["cost_usd"] == session.stats().total.cost_usd > child["cost_usd"] > 0
    assert [message["text"] for message in root["messages"]] == [
        message.text for message in await session.transcript()
    ]
    assert child["files_changed"] == child["tests_changed"] == ["test_a.py"]
    assert {"command": "exit 3", "exit_code": 3} in child["commands"]
    assert child["verify"]["passed"] and child["worktree"] is None
    assert [cited["holds"] for cited in child["citations"]] == [True, False]
    text = await session.export("markdown")
    for fact in ("Ran `exit 3`: exited 3", "Verify `echo fine`: passed", "`gone.py:4`: unverified"):
        assert fact in text


async def test_outside_text_is_never_markup(open_session, endpoint):
    spawn = call("spawn_agent", goal=f"look {HOSTILE}", description=HOSTILE, wait=True)
    endpoint.script("go", [spawn, call("<b>`x", a=HOSTILE)], HOSTILE)
    endpoint.script("look ````", call("bash", command=f"echo '{HOSTILE}'"), HOSTILE)
    session = await open_session()
    await session.ask("go <script>`")
    text = await session.export("markdown")
    html = MarkdownIt().render(text)
    assert html.count("&lt;script&gt;") > 6 and html.count("<h1>") == 1
    assert not any(markup in html for markup in ("<script", "<img", "<b>", "\x1b"))


async def test_a_session_in_which_nothing_was_said_exports(open_session):
    session = await open_session()
    assert json.loads(await session.export("json"))["runs"] == []
    assert session.id in await session.export("markdown")
