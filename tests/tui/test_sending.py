import asyncio

import PIL.Image

from agentcli.store import typed
from tests.endpoint import Reply


async def queue(person, *texts):
    person.say("apples")
    await person.sees("Half")
    for text in texts:
        person.say(text)
    await person.sees(f"› {texts[-1]}", "queued")


async def test_up_takes_queued_messages_back_and_they_are_sent_once(chat, endpoint):
    hold = asyncio.Event()
    endpoint.script("apples", Reply("Half", hold=hold), "Read.")
    async with chat() as person:
        await queue(person, "pears", "plums")
        person.press("up", "!")
        await person.stops_seeing("queued")
        hold.set()
        await person.stops_seeing("Esc interrupt")
        assert len(endpoint.requests) == 1
        person.press("enter")
        await person.sees("Read.")
    assert endpoint.requests[1].history == "apples\nHalf\npears\n\nplums!"


async def test_escape_returns_a_queued_message_ahead_of_the_draft(chat, endpoint):
    endpoint.script("apples", Reply("Half", hold=asyncio.Event()), "Read.")
    async with chat() as person:
        await queue(person, "pears")
        person.press(*"plums", "escape", "enter")
        assert "queued" not in await person.sees("Read.")
    assert endpoint.requests[1].history == "apples\nHalf\npears\n\nplums"


async def test_a_failed_turn_returns_it_but_never_into_a_draft(chat, endpoint):
    hold = asyncio.Event()

    async def refuse(_):
        await hold.wait()
        return Reply("No such thing", status=400)

    endpoint.script("apples", refuse)
    async with chat() as person:
        person.say("apples")
        await endpoint.until("apples")
        person.say("pears")
        person.press(*"/cost")
        await person.sees("queued", "/cost")
        hold.set()
        await person.sees("No such thing", "queued")
        person.press("enter")
        await person.until(lambda: person.app.composer.text == "pears")


async def test_one_that_was_never_read_returns_after_a_resume_with_its_image(
    chat, endpoint, tmp_path
):
    PIL.Image.new("RGB", (4, 4)).save(picture := tmp_path / "shot.png")
    endpoint.script("apples", Reply("Half", hold=asyncio.Event()), "Read.")
    async with chat() as person:
        person.say("apples")
        await person.sees("Half")
        person.say(str(picture))
        await person.sees("queued")
    async with chat(continue_last=True) as person:
        await person.until(lambda: person.app.composer.text == "[image 1] ")
        person.press("enter")
        await person.sees("Read.")
    assert endpoint.requests[1].history.count("An image was left out") == 1  # this model is blind


async def test_a_subagent_that_has_not_begun_keeps_its_goal(chat, configure, endpoint):
    configure(limits={"max_running": 1})
    endpoint.script("first", Reply("Looking", hold=asyncio.Event()))
    async with chat() as person:
        for text in ("/subagent first", "/subagent second", "/open a2", "only src"):
            person.say(text)
        await person.sees("› only src")
        person.say("/stop A2")
        await person.until(lambda: person.app.composer.text == "only src")
        assert person.app.session.take_back("a2") == []


async def test_a_message_that_comes_during_verify_is_read(chat, endpoint, project):
    endpoint.script("survey", "Done.", "Done again.")
    endpoint.script("Result of subagent", then="Noted.")
    async with chat() as person:
        person.say("/subagent --verify 'until test -e go; do sleep 0.02; done' survey")
        await person.sees("verifying")
        person.say("/steer a1 and docs")
        await person.sees("To a1")
        (project / "go").touch()
        await person.sees("Done again.")


async def test_a_draft_survives_a_history_search_and_leaving(chat, endpoint):
    endpoint.script("apples", "Fine.")
    async with chat() as person:
        person.say("apples")
        person.press(*"first draft", "ctrl+r", "enter", *" too")
        await person.sees("apples too")
    async with chat() as person:
        person.press("ctrl+r")
        await person.sees("first draft", "apples too")


async def test_a_key_of_no_known_shape_stays_out_of_the_history(chat, endpoint, home, monkeypatch):
    monkeypatch.setenv("AZURE_API_KEY", "0123abcd4567")
    endpoint.script("apples", "Fine.", "Noted.")
    async with chat() as person:
        person.say("apples")
        await person.sees("Fine.")
        person.say("why is 0123abcd4567 refused?")
        await person.sees("Noted.")
    assert [text for text, _ in typed.load()] == ["apples"]


async def test_a_goal_with_a_pasted_image_is_refused_and_kept(chat, tmp_path):
    PIL.Image.new("RGB", (4, 4)).save(picture := tmp_path / "shot.png")
    async with chat() as person:
        person.paste(str(picture))
        person.press("home", *"/subagent fix ", "enter")
        await person.sees("cannot carry a pasted image", "› /subagent fix [image 1]")


async def test_a_failed_turn_can_be_tried_again_with_a_click(chat, endpoint):
    endpoint.script("apples", Reply("No such thing", status=400), "Second time.")
    async with chat() as person:
        person.say("apples")
        await person.click("/continue try again")
        assert "try again" not in await person.sees("Second time.")


async def test_a_stopped_chat_says_that_a_result_waits_for_it(chat, endpoint):
    hold = asyncio.Event()
    endpoint.script("count pears", Reply("Seven.", hold=hold))
    endpoint.script("apples", Reply("Half", hold=asyncio.Event()), "Read.")
    async with chat() as person:
        person.say("/subagent count pears")
        await queue(person, "plums")
        person.press("escape")
        await person.sees("Interrupted")
        person.press("ctrl+u")
        hold.set()
        await person.sees("The chat has 1 result to read")
        person.say("go on")
        assert "to read" not in await person.sees("Read.")
