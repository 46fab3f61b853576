import asyncio
import os
import subprocess
import sys
import time

import pytest

from agentcli.errors import AgentError
from agentcli.runtime.changes.recorder import CLOCK_TICK
from agentcli.runtime.changes.unsettled import DYING_SECONDS
from tests.endpoint import Reply, call

LINES = "".join(f"line {n}\n" for n in range(1, 41))


def edit(number, text, path="a.txt"):
    return call("edit_file", path=path, old=f"line {number}\n", new=f"{text}\n")


def bash(command):
    return call("bash", command=command)


def state(folder):
    def entry(path):
        return (
            path.readlink() if path.is_symlink() else (path.read_bytes(), os.access(path, os.X_OK))
        )

    files = (path for path in folder.rglob("*") if not path.is_dir() and ".git" not in path.parts)
    return {path: entry(path) for path in files}


@pytest.fixture(autouse=True)
def files(project):
    (project / "a.txt").write_text(LINES)
    (project / "b.txt").write_text(LINES)


@pytest.mark.parametrize("repository", [False, True])
async def test_a_turn_is_undone_byte_for_byte_and_so_is_the_undo(
    open_session, endpoint, project, repository
):
    if repository:
        subprocess.run(["git", "init", "-q"], cwd=project, check=True)
    else:
        (project.parent / ".git").mkdir()
    (project / ".gitattributes").write_text("* text=auto eol=lf\n")
    (project / ".gitignore").write_text("*.log\n")
    (project / "dos.txt").write_bytes(b"\xef\xbb\xbfone\r\n\xff\r\n")
    (project / "run.sh").touch(0o755)
    (project / "kept.log").write_text(LINES)
    (project / "folder").mkdir()
    (project / "folder/inner").write_text("inner")
    damage = (
        "rm -r dos.txt run.sh folder; touch folder $'odd\\xff\\nname'; chmod +x b.txt; "
        "ln -s a.txt link; mkdir -p new/deep; echo x > new/deep/file; echo more >> a.txt"
    )
    steps = [edit(1, "one"), bash(damage), edit(2, "two"), edit(1, "one", "kept.log")]
    endpoint.script("go", steps, "ok", "ok")
    before = state(project)
    session = await open_session()
    await session.ask("go")
    after, diff = state(project), await session.work.diff()
    assert "-line 1\n-line 2\n+one\n+two\n" in diff.text and "+more" in diff.text
    await session.close()
    session = await open_session(resume=session.id)
    await session.work.undo()
    assert state(project) == before and not (project / "new").exists()
    with pytest.raises(AgentError, match="no change"):
        await session.work.undo()
    await session.work.redo()
    assert state(project) == after
    await session.ask("next")
    assert "The user undid" in endpoint.requests[-1].history


async def test_undo_never_destroys_someone_elses_edit(open_session, endpoint, project):
    def person_edits_meanwhile(request):
        (project / "mine.txt").write_text("the person's")
        return bash("echo made > c.txt; echo made > d.txt")

    endpoint.script("go", edit(1, "one"), edit(1, "one", "b.txt"), person_edits_meanwhile, "ok")
    session = await open_session()
    await session.ask("go")
    for name, old, new in [("a", "line 30", "far"), ("b", "one", "near"), ("c", "made", "kept")]:
        file = project / f"{name}.txt"
        file.write_text(file.read_text().replace(old, new))
    said = await session.work.undo()
    assert (project / "a.txt").read_text() == LINES.replace("line 30", "far")
    assert (project / "b.txt").read_text().startswith("near")
    assert sorted(path.stem for path in project.iterdir()) == ["a", "b", "c", "mine"]
    assert "Left" in said and "b.txt" in said.partition("Left")[2]


async def test_one_subagent_is_undone_and_what_cannot_be_pinned_is_named(
    open_session, endpoint, project, tmp_path
):
    wait = "touch {0}/{1}N; until [ -e {0}/{2}N ]; do sleep 0.01; done"
    meet = f"{wait.replace('N', '1')}; echo x > {{1}}.txt; {wait.replace('N', '2')}"
    spawns = [call("spawn_agent", goal=side, wait=True) for side in ("left", "right")]
    endpoint.script("go", call("spawn_agent", goal="alone", wait=True), spawns, "ok")
    endpoint.script("alone", bash("echo x > alone.txt"), "R")
    endpoint.script("left", edit(1, "left"), bash(meet.format(tmp_path, "l", "r")), "R")
    endpoint.script("right", edit(20, "right"), bash(meet.format(tmp_path, "r", "l")), "R")
    session = await open_session()
    await session.ask("go")
    assert "[GENERATED_FILES]: alone.txt" in endpoint.seen("go")[1].last
    receipt = session.run("a2").receipt
    assert (receipt.files_changed, "l.txt" in receipt.files_unpinned) == (("a.txt",), True)
    said = await session.work.undo("a2")
    assert (project / "a.txt").read_text() == LINES.replace("line 20", "right")
    assert "cannot be pinned" in said and (project / "l.txt").exists()
    await session.work.undo()
    assert sorted(path.name for path in project.iterdir()) == ["a.txt", "b.txt"]


async def test_rewind_takes_back_files_and_conversation(open_session, endpoint, project):
    endpoint.script("go", edit(1, "one"), "first", edit(2, "two"), "second", "third", then="ok")
    endpoint.script("<conversation>", "NOTES")
    first = await open_session()
    for prompt in ("go", "a mistake", "and more"):
        await first.ask(prompt)
    first.compact()
    await first.settled()
    turns = await first.work.turns()
    assert [(turn.text, turn.files) for turn in turns] == [
        ("go", 1),
        ("a mistake", 1),
        ("and more", 0),
    ]
    await first.work.rewind(turns[1].position)
    assert (project / "a.txt").read_text().startswith("one\nline 2\n")
    await first.close()
    second = await open_session(resume=first.id)
    await second.ask("better")
    assert endpoint.requests[-1].history.endswith("first\nbetter")
    assert [turn.text for turn in await second.work.turns()] == ["go", "better"]
    await second.work.redo()
    await second.ask("again")
    assert (
        "NOTES" in endpoint.requests[-1].history and "better" not in endpoint.requests[-1].history
    )
    assert (project / "a.txt").read_text().startswith("one\ntwo\n")


async def test_a_folder_too_large_to_snapshot_says_so_and_edits_still_undo(
    open_session, endpoint, project, monkeypatch
):
    monkeypatch.setattr("agentcli.workspace.snapshots.MAX_FILES", 25)
    endpoint.script("go", [bash("touch made"), edit(1, "one")], "ok")
    session = await open_session()
    await session.ask("go")
    said = await session.work.undo()
    assert "cannot be undone" in said and (project / "made").exists()
    assert (project / "a.txt").read_text() == LINES


async def test_a_private_file_comes_back_private(open_session, endpoint, project):
    (project / "a.txt").chmod(0o600)
    usual = (project / "b.txt").stat().st_mode
    endpoint.script("go", bash("rm a.txt b.txt"), "ok")
    session = await open_session()
    await session.ask("go")
    await session.work.undo()
    assert (project / "a.txt").stat().st_mode & 0o777 == 0o600
    assert (project / "b.txt").stat().st_mode == usual


async def test_a_file_that_only_ceased_to_be_ignored_is_not_deleted(
    open_session, endpoint, project
):
    (project / ".gitignore").write_text("data.db\n")
    (project / "data.db").write_text("precious")
    await asyncio.sleep(2 * CLOCK_TICK)
    endpoint.script("go", bash("echo x > .gitignore"), "ok")
    session = await open_session()
    await session.ask("go")
    await session.work.undo()
    assert (project / "data.db").exists() and (project / ".gitignore").read_text() == "data.db\n"


async def test_nested_repositories_and_folders_turned_links_are_undone(
    open_session, endpoint, project
):
    for folder in ("lib", "lib/inner", "docs"):
        (project / folder).mkdir()
        (project / folder / "file").write_text("old")
    for folder in (".", "lib", "lib/inner"):
        subprocess.run(["git", "init", "-q"], cwd=project / folder, check=True)
    damage = "echo x | tee lib/file lib/new lib/inner/file; mv docs manual; ln -s manual docs"
    endpoint.script("go", bash(damage), "ok")
    before = state(project)
    session = await open_session()
    await session.ask("go")
    assert "by it or by you" in await session.work.undo()
    assert state(project) == before


async def appears(file):
    while not file.exists():
        await asyncio.sleep(0.01)


def job(command, after):
    return call(
        "bash", command=f"until [ -e {after} ]; do sleep 0.01; done; {command}", background=True
    )


async def test_what_a_subagents_job_changes_is_on_its_receipt(
    open_session, endpoint, project, tmp_path
):
    go, done = tmp_path / "go", tmp_path / "done"
    endpoint.script("Result of subagent", "noted")
    endpoint.script(
        "work", job(f"rm a.txt; touch {done}; sleep 60", go), Reply(hold=asyncio.Event())
    )
    session = await open_session()
    session.spawn("work")
    await endpoint.until("work", 2)
    await session.work.diff()  # the snapshot after the call has been taken
    go.touch()
    await appears(done)
    session.stop("a1")
    await session.settled()
    assert session.run("a1").receipt.files_changed == ("a.txt",)
    await session.work.undo("a1")
    assert (project / "a.txt").read_text() == LINES


async def test_a_job_that_ends_after_the_turn_is_undone_with_it(
    open_session, endpoint, project, tmp_path
):
    endpoint.script("go", job("echo x > built", tmp_path / "go"), "started", "ended")
    session = await open_session()
    await session.ask("go")
    (tmp_path / "go").touch()
    await endpoint.until("go", 3)
    await session.settled()
    assert "built" in await session.work.undo() and not (project / "built").exists()


async def test_what_the_person_saves_between_turns_is_not_a_servers(
    open_session, endpoint, project, tmp_path
):
    endpoint.script("go", job("true", tmp_path / "never"), "started", bash("touch made"), "ok")
    session = await open_session()
    await session.ask("go")
    (project / "a.txt").write_text("mine")
    await session.ask("more")
    (project / "b.txt").write_text("mine")
    await session.close()
    session = await open_session(resume=session.id)
    assert [turn.files for turn in await session.work.turns()] == [0, 1]
    assert (await session.work.diff()).files == ("made",)


async def test_what_a_command_had_changed_at_a_kill_is_undone_and_later_work_is_not(
    open_session, endpoint, project, home
):
    endpoint.script("go", bash("rm a.txt; echo x > made; touch ../done; sleep 60"), "ok")
    command = (sys.executable, "-m", "agentcli", "run", "--yes", "go")
    process = await asyncio.create_subprocess_exec(*command, cwd=project, stdin=subprocess.DEVNULL)
    await appears(project.parent / "done")
    process.kill()
    await process.wait()
    [note] = home.glob("snapshots/*/project/unsettled-*")
    died = time.time() - DYING_SECONDS  # in place of waiting that long
    os.utime(note, (died, died))
    await asyncio.sleep(2 * CLOCK_TICK)
    (project / "b.txt").write_text("mine")
    session = await open_session(resume=note.name.removeprefix("unsettled-"))
    assert session.run("root").receipt.files_changed == ("a.txt", "made")
    await session.work.undo()
    assert {path.name: path.read_text() for path in project.iterdir()} == {
        "a.txt": LINES,
        "b.txt": "mine",
    }
    assert not note.exists()
