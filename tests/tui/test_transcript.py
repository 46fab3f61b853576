import asyncio

from textual.geometry import Offset

from agentcli.events import MessageAdded, StreamDropped, TextStreamed
from agentcli.messages import Message, Role
from agentcli.tui.thread import Thread
from tests.endpoint import Reply, call

MARKUP = "[/nope] [k=a,\n[b"


async def test_outside_text_shows_literally(chat, endpoint, project):
    (project / "[b].txt").write_text(MARKUP)
    endpoint.script("go", call("bash", command="cat '[b].txt'"), Reply("no [/nope] [b", status=400))
    async with chat(yes=True) as person:
        person.say("go [/nope]")
        await person.sees("› go [/nope]", "[b].txt", "│ [/nope] [k=a,", "│ [b", "no [/nope] [b")


async def test_only_what_is_in_view_is_laid_out(chat):
    async with chat() as person:
        await person.sees("agent · big")
        thread = person.app.board.main
        thread.load([Message(Role.ASSISTANT, f"reply **{n}**.") for n in range(10_000)], "")
        person.app.changed()
        await person.sees("reply 9999.")
        person.press("ctrl+home")
        await person.sees("reply 0.", "more below")
        assert sum(bool(block._rows) for block in thread.blocks) < 50
        person.press("ctrl+end")
        await person.sees("reply 9999.")


async def test_the_view_stays_put_while_text_arrives(chat, endpoint):
    more = asyncio.Event()

    async def second(_):
        await more.wait()
        return "\n\n".join(f"later {n}." for n in range(50))

    first = "\n\n".join(f"early {n}." for n in range(50))
    endpoint.script("go", Reply(first, calls=[call("glob", pattern="*")]), second)
    async with chat() as person:
        person.say("go")
        await person.sees("▸ glob")
        person.press("pageup")
        await person.sees("more below")
        before = person.app.transcript.rows
        more.set()
        await person.until(lambda: not person.app.board.busy and person.app.pace.idle)
        assert person.app.transcript.rows == before
        person.press(*["pagedown"] * 6)
        assert "more below" not in await person.sees("later 49.")


async def test_output_shows_live_then_folds(chat, endpoint, project):
    command = "seq 101 130; until [ -e go ]; do sleep 0.01; done"
    thought = {"reasoning_content": "First thought.\n" + "filler " * 30 + "\nLast thought."}
    endpoint.script(
        "go", call("bash", command=command), Reply(deltas=[thought, {"content": "Ok."}])
    )
    async with chat(yes=True, size=(120, 60)) as person:
        person.say("go")
        await person.sees("○ bash", "│ 130")
        (project / "go").touch()
        text = await person.sees("earlier lines", "Ok.", "▸ Thinking")
        assert "│ 101" not in text
        assert "Last thought." not in text
        await person.click("▸ Thinking")
        await person.sees("Last thought.")
        person.press("ctrl+o")
        await person.sees("│ 101")


async def test_escape_interrupts_and_a_message_steers(chat, endpoint):
    hold = asyncio.Event()
    endpoint.script("go", Reply("Half", hold=hold), Reply("Again", hold=asyncio.Event()))
    async with chat() as person:
        person.say("go")
        await person.sees("Half", "Esc interrupt")
        person.say("mind the tests")
        await person.sees("queued")
        hold.set()
        assert "queued" not in await person.sees("Again", "› mind the tests")
        person.press("escape")
        await person.stops_seeing("Esc interrupt")
        await person.until(lambda: person.app.pace.idle)
        assert "Again" in person.text


async def test_a_selection_is_copied(chat, endpoint):
    endpoint.script("go", "one two\n\n한글 three four")
    async with chat() as person:
        person.say("go")
        await person.sees("three four")
        await person.until(lambda: person.app.pace.idle)
        end = Offset(*person.find(" four")) + Offset(1, 0)  # two of the characters are wide
        await person.pilot.mouse_down(offset=person.find("two"))
        await person.pilot.hover(offset=end)
        await person.pilot.mouse_up(offset=end)
        person.press("ctrl+c")
        await person.sees("Copied")
        assert person.app.clipboard == "two\n\n한글 three"


def test_a_retried_stream_leaves_no_trace(palette):
    thread = Thread("root", {})
    thread.apply(TextStreamed("root", "void\n\nalso void\n"))
    assert thread.blocks[0].lines(40, palette)
    thread.apply(StreamDropped("root"))
    thread.apply(TextStreamed("root", "real"))
    thread.apply(MessageAdded("root", Message(Role.ASSISTANT, "real")))
    assert [row.text for block in thread.blocks for row in block.lines(40, palette)] == ["", "real"]


async def test_search_finds_and_unfolds_what_is_folded_away(chat, endpoint, project):
    (project / "a.txt").write_text("hay\n" * 50 + "the Needle [b is here\n" + "hay\n" * 50)
    endpoint.script("go", call("read_file", path="a.txt"), "filler\n\n" * 60 + "The end.")
    async with chat() as person:
        person.say("go")
        await person.sees("The end.")
        person.press("ctrl+f", *"needle [b", "enter")
        assert "The end." not in await person.sees("│ 51", "the Needle [b is here", "more below")
        person.press("ctrl+end")
        await person.sees("The end.")


async def test_the_todo_list_shows_until_it_is_done(chat, endpoint):
    items = [{"text": "read", "status": "done"}, {"text": "mend [b", "status": "in_progress"}]
    done = [item | {"status": "done"} for item in items]
    endpoint.script("go", call("todo", items=items), "Half.", call("todo", items=done), "All.")
    async with chat() as person:
        person.say("go")
        await person.sees("Half.", "To do · 1 of 2 done", "✓ read", "● mend [b")
        person.say("on")
        assert "To do" not in await person.sees("All.")


async def test_the_persons_answer_stays_in_the_transcript(chat, endpoint):
    endpoint.script("go", call("ask_user", question="Which?", options=["red", "teal"]), "Chosen.")
    async with chat() as person:
        person.say("go")
        await person.sees("Answer:")  # until then the options are a line lower
        await person.click("2 teal")
        await person.stops_seeing("1 red")
        await person.sees("Chosen.", "teal")
