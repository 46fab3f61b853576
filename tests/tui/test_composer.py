async def test_keys_in_one_burst_keep_their_order(chat, endpoint):
    endpoint.script("ab", "Hello.")
    async with chat() as person:
        person.press(*"axx", "backspace", "backspace", "c", "left", "b", "end", "ctrl+j", "d")
        person.press("\\", "enter", "e", "enter", *"next")
        await person.sees("Hello.", "› next")
    assert endpoint.requests[0].last == "abc\nd\ne"


async def test_history_outlives_the_session_and_keeps_the_draft(chat, endpoint, home):
    endpoint.script("first", then="Fine.")
    async with chat() as person:
        person.say("first\nin two lines")
        person.say("/mode agent")
        person.say("use KEY=sk-ant-" + "a" * 30)
        await person.sees("The mode is", "KEY=")
    assert (home / "history.jsonl").stat().st_mode & 0o077 == 0
    async with chat() as person:
        composer = person.app.composer
        person.press(*"draft", "up", "up")
        await person.until(lambda: composer.text == "first\nin two lines")
        person.press("down", "down")
        await person.until(lambda: composer.text == "draft")


async def test_a_paste_with_control_codes_is_sent_intact_and_never_drawn(chat, endpoint):
    endpoint.script("why", "Colours.")
    async with chat() as person:
        person.press(*"why")
        person.paste("\x1b[31mred\r\nnext")
        await person.sees("why[paste 1: 2 lines]")
        person.press("enter")
        assert "\x1b" not in await person.sees("Colours.")
    assert endpoint.requests[0].last == "why\x1b[31mred\nnext"
