import asyncio
import time

from msgspec.structs import replace

from agentcli.events import Notice, NoticeKind, NoticePosted, RunChanged, RunKind, Status
from tests.endpoint import Reply, call


async def test_a_run_is_opened_steered_continued_and_stopped(chat, endpoint):
    hold = asyncio.Event()
    steps = Reply("Looking", hold=hold), "Steered.", Reply("More", hold=asyncio.Event())
    endpoint.script("survey", *steps)
    endpoint.script("Result of subagent", then="Noted.")
    async with chat() as person:
        person.say("/subagent survey [b the code")
        await endpoint.until("survey")
        await person.sees("└─● a1 general", "1 running")
        person.press("tab", "down", "enter")
        await person.sees("Chat › a1 general", "› survey [b the code", "Looking", "steer a1")
        person.say("only src")
        await person.sees("queued")
        hold.set()
        await person.sees("Steered.", "Receipt", "continue a1")
        person.say("and tests")
        await person.sees("More")
        person.say("/stop a1")
        await person.sees("■ a1 general stopped")
        person.press("escape")
        await person.stops_seeing("Chat › a1")
    assert "only src" in endpoint.seen("survey")[1].last


async def test_the_panel_folds_away_on_a_narrow_screen(chat, endpoint):
    endpoint.script("survey", "All fine.")
    endpoint.script("Result of subagent", then="Noted.")
    async with chat(size=(80, 24)) as person:
        person.say("/subagent survey")
        assert "Inbox" not in await person.sees("inbox 1", "Tab agents")
        person.press("tab", "tab")
        await person.sees("Inbox", "1 new")
        person.press("enter")
        await person.sees("Chat › a1 general")
        await person.until(lambda: "nbox" not in person.text)
        assert all(notice.read for notice in person.app.session.notices())


async def test_a_run_at_its_cap_is_topped_up_from_the_inbox(chat, endpoint):
    costly = Reply(calls=[call("glob", pattern="*")], usage=(100, 49_900))
    endpoint.script("survey", costly, "Finished after all.")
    endpoint.script("Result of subagent", then="Noted.")
    async with chat() as person:
        person.say("/subagent --max-cost 0.5 survey")
        await person.sees("$ a1 general at its cap")
        person.press("tab", "tab", "enter")
        await person.sees("go on with up to $0.50 more?")
        person.press("y")
        await person.sees("Finished after all.")


async def test_a_run_that_is_out_of_turns_is_offered_turns_and_no_money(chat, endpoint):
    endpoint.script("survey", call("glob", pattern="*"), "Finished after all.")
    endpoint.script("Result of subagent", then="Noted.")
    async with chat() as person:
        person.say("/subagent --max-turns 1 --max-cost 0.5 survey")
        await person.sees("# a1 general out of turns", "1 new")
        person.press("tab", "tab", "enter")
        assert "/topup" not in await person.sees("as many turns again?", "/continue")
        person.press("y")
        await person.sees("Finished after all.")
        assert person.app.session.run("a1").max_cost == 0.5


async def test_a_run_that_is_out_of_tokens_is_offered_tokens(chat, configure, endpoint):
    configure(models={"big": {"price": None}}, limits={"max_tokens": 50_000})
    wordy = Reply(calls=[call("glob", pattern="*")], usage=(100, 49_000))
    endpoint.script("survey", wordy, "Finished after all.")
    endpoint.script("Result of subagent", then="Noted.")
    async with chat() as person:
        person.say("/subagent survey")
        await person.sees("# a1 general out of tok", "1 new")
        person.press("tab", "tab", "enter")
        await person.sees("go on with 100% more tokens?")
        person.press("y")
        await person.sees("Finished after all.")


async def test_quitting_with_a_live_run_asks_first(chat, endpoint):
    endpoint.script("survey", Reply("Looking", hold=asyncio.Event()))
    async with chat() as person:
        person.say("/subagent survey")
        await person.sees("1 running")
        person.press("ctrl+d")
        await person.sees("Quit and stop 1 running agent?", "y yes")
        person.press("n")
        await person.stops_seeing("Quit and stop")
        assert person.app.return_code is None
        person.say("/quit")
        await person.sees("y yes")
        person.press("y")
        await person.until(lambda: person.app.return_code == 0)


async def test_hundreds_of_runs_sleepers_and_alerts(chat):
    async with chat() as person:
        await person.sees("agent · big")
        board = person.app.board
        asleep = {"status": Status.SLEEPING, "wake_at": time.time() + 7230, "parent": "root"}
        for number in range(1, 501):
            board.apply(RunChanged(replace(board.runs["root"], id=f"a{number}", **asleep)))
        board.apply(NoticePosted(Notice(1, NoticeKind.RESULT, "a1", "quiet", at=2)))
        board.apply(NoticePosted(Notice(2, NoticeKind.ALERT, "a2", "queue [b", at=1, count=3)))
        person.app.changed()
        text = await person.sees("◔ a1 main wakes in 2h00m", "×3", "2 new")
        assert text.index("! a2 queue [b") < text.index("a1 quiet")
        person.press("tab", "end")
        await person.sees("└─◔ a500")


async def test_finished_branches_fold_and_a_monitor_shows_its_daily_cost(chat):
    async with chat() as person:
        await person.sees("agent · big")

        def add(run_id, parent, **fields):
            root = person.app.board.runs["root"]
            person.app.receive(RunChanged(replace(root, id=run_id, parent=parent, **fields)))

        for number in range(1, 9):
            add(f"a{number}", "root")
        add("a9", "a8", agent="agentic_grep", kind=RunKind.WRAPPER)
        add("a10", "root", status=Status.SLEEPING, wake_at=time.time() + 90, cost_per_day=1.5)
        text = await person.sees("▸ 3 earlier runs", "a8 main ▸1", "$1.50/day", "wakes in 1m")
        assert "a3" not in text
        assert "a9" not in text
        await person.click("▸1")
        person.press("tab", "home", "down", "right")
        await person.sees("✓ a9 agentic_grep", "│ └─✓ a3")


async def test_steering_from_the_tree_stays_queued_and_two_keys_stop_all(chat, endpoint):
    endpoint.script("survey", Reply("Looking", hold=asyncio.Event()))
    async with chat() as person:
        person.say("/subagent survey")
        await endpoint.until("survey")
        await person.click("● a1", button=3)
        await person.sees("write to steer it", "end it")
        person.press("enter", *"only src", "enter", "escape")
        person.say("/steer a1 and docs")
        await person.sees("To a1 general: and docs")
        person.say("/open a1")
        assert (await person.sees("Chat › a1", "› only src", "› and docs")).count("queued") == 2
        person.press("ctrl+x")
        await person.sees("again to stop all")
        person.press("ctrl+x")
        await person.sees("■ a1 general stopped", "/continue")


async def test_a_subtask_that_the_model_opens_is_entered_and_finished(chat, endpoint):
    endpoint.script("go", call("start_subtask", goal="pick a name"), "Over to you.", "Thanks.")
    endpoint.script("pick a name", "Any wishes?", "Then: cart.", "We chose cart.")
    async with chat(yes=True) as person:
        person.say("go")
        await person.sees("Chat › a1 subtask", "Any wishes?", "your turn")
        person.press(*"short", "enter")
        await person.sees("Then: cart.")
        person.press("escape")
        await person.click("/open a1 a subtask waits")
        await person.click("/done finish and")
        assert "› a1" not in await person.sees("We chose cart.", "Thanks.")


async def test_the_person_opens_a_subtask(chat, endpoint):
    endpoint.script("pick a name", "Any wishes?", "None chosen.")
    endpoint.script("Result of subagent", then="Noted.")
    async with chat() as person:
        person.say("/done")
        await person.sees("is not a subtask")
        person.press("ctrl+c")
        person.say("/subtask pick a name")
        await person.sees("Chat › a1 subtask", "Any wishes?")
        person.say("/done")
        await person.sees("None chosen.", "Noted.")
