import json
import time

import pytest

from agentcli.config.trust import untrusted
from agentcli.tui import code
from tests.endpoint import Reply, call


async def test_an_edit_shows_its_diff_and_waits_for_a_yes(chat, endpoint, project):
    file = project / "a.py"
    file.write_text("port = 1\n")
    edit = call("edit_file", path="a.py", old="1", new="2")
    endpoint.script("change", call("read_file", path="a.py"), edit, "Changed.")
    async with chat() as person:
        person.say("change it")
        await person.sees("main wants to", "1 - port = 1", "1 + port = 2", "y approve")
        assert file.read_text() == "port = 1\n"
        person.press("y")
        await person.sees("Changed.", "▸ edit_file", "1 + port = 2")
    assert file.read_text() == "port = 2\n"


async def test_a_refusal_carries_its_reason(chat, endpoint, project):
    endpoint.script("go", call("bash", command="touch marker"), "Understood.")
    async with chat() as person:
        person.say("go")
        await person.sees("touch marker", "n refuse")
        person.press("n", *" any day but todayy", "backspace", "enter")
        await person.sees("Understood.")
    assert "any day but today" in endpoint.requests[1].last
    assert not (project / "marker").exists()


async def test_always_shows_the_rule_and_saves_it_only_on_enter(chat, endpoint, project):
    touch = call("bash", command="touch marker")
    endpoint.script("go", touch, touch, "Twice.")
    async with chat() as person:
        person.say("go")
        await person.sees("a always allow")
        person.press(*"add")
        await person.sees("› add", "Tab to answer")
        person.press("tab", "a")
        await person.sees("Always allow in this project: bash(touch")
        assert not (project / "marker").exists()
        person.press("enter")
        await person.sees("Twice.", "› add")
    assert (project / "marker").exists()


async def test_a_prompt_never_takes_a_key_meant_for_the_composer(
    chat, endpoint, project, monkeypatch
):
    monkeypatch.setattr("agentcli.tui.prompt.PAUSE", pause := 0.5)
    endpoint.script("go", call("bash", command="touch marker"))
    async with chat() as person:
        prompt = person.app.prompt
        person.say("go")
        person.press("x")
        await person.sees("Tab to answer")
        await person.until(lambda: time.monotonic() > prompt.last_key + 1.2 * pause)
        person.press("y", "backspace", "backspace", *"yn")
        await person.sees("› yn", "Tab to answer")
        person.press("backspace", "backspace")
        await person.sees("y approve")
        assert time.monotonic() - prompt.last_key >= pause
    assert not (project / "marker").exists()


async def test_the_whole_command_can_be_read_with_its_control_codes(chat, endpoint):
    command = "touch [b [/nope] \x1b[2K\r\u202e" + "\n" * 40 + "touch " + "x" * 150 + "END"
    endpoint.script("go", call("bash", command=command))
    async with chat(size=(80, 24)) as person:
        person.say("go")
        await person.sees(r"touch [b [/nope] \x1b[2K\r\u202e", "more lines · PgDn", "y approve")
        person.press(*["pagedown"] * 5)
        await person.sees("xEND", "above · PgUp")


async def test_a_childs_question_shows_in_any_view_and_goes_when_it_stops(chat, endpoint, project):
    endpoint.script("one", call("bash", command="touch one"))
    endpoint.script("two", call("bash", command="touch two"))
    endpoint.script("Result of subagent", then="Noted.")
    async with chat() as person:
        person.say("/subagent one")
        await person.sees("╭─ a1 general wants to run")
        person.say("/subagent two")
        await person.sees("1 more", "? a2 general", "needs you", "2 new")
        await person.click("? a2 general")
        await person.sees("Chat › a2 general", "╭─ a1 general wants to run", "y approve")
        person.app.session.stop("a1")
        await person.sees("╭─ a2 general wants to run")
    assert not list(project.iterdir())


@pytest.mark.parametrize("key", "yn")
async def test_trust_is_asked_before_an_early_message_is_sent(chat, endpoint, project, key):
    (project / ".agentcli").mkdir()
    wish = {"permissions": {"allow": ["bash(touch marker)"]}}
    (project / ".agentcli" / "config.yaml").write_text(json.dumps(wish))
    endpoint.script("yes", call("bash", command="touch marker"), "Touched.")
    async with chat() as person:
        person.press(*"yes", "enter")
        await person.sees("Trust this folder?", "bash(touch marker)", "y yes", "queued")
        assert not endpoint.requests
        person.press(key)
        await person.sees("Touched." if key == "y" else "main wants to run")
    assert bool(untrusted(project)) == (key == "n")


async def test_a_mode_that_is_only_passed_approves_nothing(chat, endpoint, project):
    endpoint.script("go", call("write_file", path="a.txt", content="x"), "Left alone.")
    async with chat() as person:
        person.say("go")
        await person.sees("y approve")
        person.press("shift+tab", "shift+tab", "shift+tab")
        await person.until(lambda: person.app.session.mode == "plan")
    assert not (project / "a.txt").exists()


async def test_the_turn_limit_asks_whether_to_go_on(chat, configure, endpoint):
    configure(limits={"chat_turns": 1})
    endpoint.script("go", call("glob", pattern="*"), "Went on.")
    async with chat() as person:
        person.say("go")
        await person.sees("y yes")
        person.press("y")
        await person.sees("Went on.")


async def test_a_message_that_starts_with_y_approves_nothing(chat, endpoint, project):
    endpoint.script("go", call("bash", command="touch marker"), "Touched.")
    async with chat() as person:
        person.say("go")
        await person.sees("y approve")
        person.press(*"You missed one", "enter")
        await person.sees("› You missed one", "queued", "y approve")
        person.press("y", "escape", "x", "backspace")
        await person.sees("Tab to answer")
        await person.sees("y approve")
        assert not (project / "marker").exists()
        await person.click("y approve")
        await person.sees("Touched.")
    assert endpoint.requests[1].last == "You missed one"


async def test_a_message_that_starts_with_n_refuses_nothing(chat, endpoint, monkeypatch):
    monkeypatch.setattr("agentcli.tui.forms.SAME_WORD", 60)
    endpoint.script("go", call("bash", command="touch marker"))
    async with chat() as person:
        person.say("go")
        await person.sees("n refuse")
        person.press(*"Now test it", "enter")
        await person.sees("› Now test it", "queued", "n refuse")


async def test_a_huge_diff_lays_out_only_what_is_in_view(chat, endpoint, monkeypatch):
    highlighted, highlight = [], code._highlight
    monkeypatch.setattr(code, "_highlight", lambda *a: highlighted.append(a) or highlight(*a))
    content = "".join(f"value_{number} = 1\n" for number in range(1, 10_001))
    endpoint.script("go", call("write_file", path="big.py", content=content))
    async with chat() as person:
        person.say("go")
        await person.sees("1 + value_1 = 1", "↓ 9,9", "y approve")
        person.press("end")
        await person.sees("10000 + value_10000 = 1")
    assert len(highlighted) < 100


async def test_spawns_are_dropped_edited_and_allowed_to_edit(chat, configure, endpoint, project):
    configure(teams={"pair": {"members": ["reviewer", "explore"]}})
    spawns = [
        call("spawn_agent", goal="first job", context="what we know"),
        call("spawn_agent", goal="second job", agent="pair", max_cost=1),
    ]
    endpoint.script("go", spawns, then="Waiting.")
    endpoint.script("first job now", call("write_file", path="a.txt", content="x"), "Written.")
    async with chat(size=(120, 50)) as person:
        person.say("go")
        await person.sees("$4.00 in all", "context: what we know", "reviewer on big", "y approve")
        person.press("enter", *" now", "tab", "ctrl+u", *"small", "tab", "ctrl+u", *"-1", "enter")
        await person.sees("The cap is dollars above zero")
        person.press("ctrl+u", *"0.5", "enter", "down", " ")
        await person.sees("$0.50 in all", "1 row dropped", "general · small · up to $0.50")
        await person.click("Let them edit")
        await person.sees("[x] Let them edit")
        person.press("y", "enter")
        await person.sees("Written.")
        assert [(run.id, run.max_cost) for run in person.app.session.runs()[1:]] == [("a1", 0.5)]
    assert (project / "a.txt").exists()
    assert endpoint.seen("first job now")[0].body["model"] == "small"


async def test_a_question_takes_an_option_or_any_words(chat, endpoint):
    asks = [call("ask_user", question=f"Which {n}?", options=["red", "blue"]) for n in range(5)]
    endpoint.script("go", *asks, "Thanks.")
    async with chat() as person:
        person.say("go")
        answers = ["enter", "down", "enter"], ["2", "enter"], [*"yellow", "enter"], ["ctrl+s"]
        for number, keys in enumerate(answers):
            await person.sees(f"Which {number}?", "Answer:")
            person.press(*keys)
        await person.sees("Which 4?", "Answer:")
        await person.click("2 blue")
        await person.sees("Thanks.")
    said = [result.split(": ")[-1][:12] for result in endpoint.requests[-1].results]
    assert said == ["red", "blue", "yellow", "The user cho", "blue"]


async def test_the_sessions_cap_is_raised_on_a_yes(chat, configure, endpoint):
    configure(limits={"session_cost": 0.5})
    costly = Reply(calls=[call("glob", pattern="*")], usage=(100, 49_900))
    endpoint.script("go", costly, "Went on.")
    async with chat() as person:
        person.say("go")
        await person.sees("Raise the cap from $0.50", "y yes")
        person.press(*"no way")
        await person.sees("› no way", "Raise the cap")
        person.press("tab", "y")
        await person.sees("Went on.")


async def test_no_line_is_spent_on_saying_that_one_more_follows(chat, endpoint):
    command = "\n".join(f"touch file{number}" for number in range(13))
    endpoint.script("go", call("bash", command=command))
    async with chat(size=(80, 24)) as person:
        person.say("go")
        assert "more line" not in await person.sees("y approve", "read-only")
