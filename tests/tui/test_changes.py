import subprocess

import pytest

from tests.endpoint import Reply, call


@pytest.fixture(autouse=True)
def repo(project):
    (project / "a.txt").write_text("old\n")
    identity = "-c user.name=test -c user.email=test@localhost"
    start = f"git init -q && git add . && git {identity} commit -qm start"
    subprocess.run(start, shell=True, cwd=project, check=True)


def write(path, content):
    return call("write_file", path=path, content=content)


async def test_a_worktree_is_verified_read_applied_and_undone(chat, endpoint, project):
    endpoint.script("add b", write("b.txt", "new [b\n"), "Added.")
    endpoint.script("Result of subagent", then="Noted.")
    async with chat(yes=True) as person:
        person.say("/subagent --worktree add b --verify 'cat b.txt'")
        await person.sees("1 file +1 -0", "verify passed", "Noted.")
        person.say("/receipt a1")
        await person.sees("verify cat b.txt (passed", "changed b.txt", "new [b")
        await person.click("/diff its changes")
        await person.sees("Chat › Diff", "▍b.txt", "1 + new [b")
        assert not (project / "b.txt").exists()
        await person.click("/apply bring")
        await person.sees("Applied the changes of a1")
        assert (project / "b.txt").exists()
        person.say("/undo a1")
        await person.sees("Undo these changes to 1 file?", "1 + new [b", "y yes")
        person.press("y", "enter")
        await person.until(lambda: not (project / "b.txt").exists())


async def test_a_rewind_takes_files_and_chat_back_and_can_be_redone(chat, endpoint, project):
    steps = write("b.txt", "b\n"), "Wrote b.", call("bash", command="echo new > a.txt"), "Wrote a."
    endpoint.script("first", *steps)
    async with chat(yes=True) as person:
        for prompt, reply in (("first", "Wrote b."), ("second", "Wrote a.")):
            person.say(prompt)
            await person.sees(reply)
            await person.until(lambda: not person.app.board.busy)
        person.say("/diff")
        assert "b.txt" not in await person.sees("▍a.txt", "1 - old", "1 + new")
        person.say("/rewind")
        await person.sees("Rewind to before", "1 file")
        person.press("enter")
        await person.sees("1 prompt will leave", "They changed a.txt", "y yes")
        person.press("y", "enter")
        assert "Wrote a." not in await person.sees("Put back a.txt", "Wrote b.", "› second")
        assert (project / "a.txt").read_text() == "old\n"
        person.press("ctrl+c")
        person.say("/redo")
        await person.sees("Wrote a.", "1 file restored")
    assert (project / "a.txt").read_text() == "new\n"


async def test_a_race_shows_its_attempts_side_by_side(chat, endpoint, project):
    def attempt(request):
        return "Done." if request.results else write("b.txt", request.body["model"] + "\n")

    endpoint.script("write b", then=attempt)
    async with chat(yes=True, size=(80, 24)) as person:
        person.say("/race 2 write b --verify 'grep small b.txt' --model big,small")
        text = await person.sees("/apply a2", "/apply a3")
        assert ["verify", "failed", "passed"] in [row.split() for row in text.split("\n")]
        person.press("escape")
        await person.click("/race a1 pick an attempt")
        await person.click("/apply a3")
        await person.sees("Applied the changes of a3")
        person.say("/race")
        await person.sees("discarded", "applied")
    assert (project / "b.txt").read_text() == "small\n"


async def test_a_race_says_why_an_attempt_failed(chat, endpoint):
    endpoint.script("tidy", then=Reply("Overdrawn", status=400))
    endpoint.script("Result of subagent", then="Noted.")
    async with chat(size=(160, 50)) as person:
        person.say("/race 2 tidy")
        await person.sees("› Race", "Overdrawn")
