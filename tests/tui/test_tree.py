import asyncio
import time

from msgspec.structs import replace

from agentcli.events import Notice, NoticeKind, NoticePosted, RunChanged, Status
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
