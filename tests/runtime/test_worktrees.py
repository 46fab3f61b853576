"""Worktrees, verify and races."""

import asyncio
import subprocess
import sys
import venv
from pathlib import Path

import pytest

from agentcli.errors import AgentError
from agentcli.events import Answer
from tests.endpoint import Reply, call
from tests.terminal import AGENTCLI

LINES = "".join(f"line {n}\n" for n in range(1, 81))


def git(folder, *arguments):
    identity = ("-c", "user.name=test", "-c", "user.email=test@localhost")
    return subprocess.run(
        ["git", *identity, *arguments], cwd=folder, check=True, capture_output=True, text=True
    ).stdout


def isolated(goal, **arguments):
    return call("spawn_agent", goal=goal, isolation="worktree", wait=True, **arguments)


def edit(number, text):
    return call("edit_file", path="a.txt", old=f"line {number}\n", new=f"{text}\n")


@pytest.fixture
def repo(project):
    (project / "a.txt").write_text(LINES)
    (project / ".gitignore").write_text("*.log\nvendor/\n")
    git(project, "init", "-q")
    git(project, "add", ".")
    git(project, "commit", "-qm", "start")
    return project


def own_files(repo):
    return {path: path.read_bytes() for path in (repo / ".git").rglob("*") if path.is_file()}


async def test_a_worktree_starts_from_now_and_leaves_the_repository_alone(
    open_session, endpoint, repo
):
    (repo / "staged.txt").write_text("staged")
    git(repo, "add", "staged.txt")
    (repo / "a.txt").write_text(LINES + "uncommitted\n")
    (repo / "new.txt").write_text("untracked")
    (repo / "old.log").write_text("ignored")
    before = own_files(repo)
    look = "tail -n1 a.txt; cat *.txt | tail -c 15; ls; git log --format=%s"
    meddle = "echo made > made.txt; rm new.txt; git branch mine; git add -A"
    endpoint.script("go", isolated("job"), call("read_file", path="/tasks/a1/changes.diff"), "ok")
    endpoint.script(
        "job", call("bash", command=look), call("bash", command=meddle), edit(1, "one"), "R"
    )
    session = await open_session(yes=False, permissions={"allow": ["spawn_agent", "bash"]})
    await session.ask("go")
    seen = endpoint.seen("job")[1].last
    assert all(word in seen for word in ("uncommitted", "untracked", "staged", "start"))
    assert "old.log" not in seen
    assert own_files(repo) == before and not (repo / "made.txt").exists()
    report, patch = endpoint.seen("go")[2].results
    assert "apply_agent_changes" in report and "[GENERATED_FILES]" not in report
    assert "+one" in patch and "+made" in patch and "-untracked" in patch
    worktree = session.run("a1").worktree
    assert (worktree.files, worktree.added, worktree.removed) == (
        ("a.txt", "made.txt", "new.txt"),
        2,
        2,
    )

    await session.close()
    resumed = await open_session(resume=session.id)
    (repo / "a.txt").write_text(LINES.replace("line 40\n", "the person's\n"))
    await resumed.work.apply("a1")
    assert (repo / "a.txt").read_text().startswith("one\n")
    assert "the person's" in (repo / "a.txt").read_text()
    assert (repo / "made.txt").exists() and not (repo / "new.txt").exists()
    assert own_files(repo) == before
    await resumed.work.undo("a1")
    assert (repo / "new.txt").read_text() == "untracked" and not (repo / "made.txt").exists()


async def test_nothing_of_an_applied_copy_outlasts_the_process(open_session, endpoint, repo):
    endpoint.script("go", isolated("job"), "ok")
    endpoint.script("job", edit(1, "one"), "R")
    session = await open_session()
    await session.ask("go")
    copies = Path(session.run("a1").worktree.path).parents[1]
    await session.close()
    assert any(copies.iterdir())
    subprocess.run([*AGENTCLI, "sessions", "apply", session.id], cwd=repo, check=True)
    assert (repo / "a.txt").read_text().startswith("one\n") and not any(copies.iterdir())


async def test_eight_agents_apply_cleanly_or_report_their_conflict(open_session, endpoint, repo):
    lines = [5, 15, 25, 35, 45, 55, 5, 15]
    applies = [call("apply_agent_changes", id=f"a{n}") for n in range(1, 9)]
    endpoint.script("go", [isolated(f"job {n}") for n in range(8)], applies, "ok")
    for n, line in enumerate(lines):
        own = call("write_file", path=f"own{n}.txt", content="mine")
        endpoint.script(f"job {n}", [own, edit(line, f"by {n}")], "R")
    session = await open_session()
    await session.ask("go")
    results = endpoint.seen("go")[2].results[8:]
    assert [text.startswith("Applied") for text in results] == [True] * 6 + [False] * 2
    assert "<<<<<<< now\nby 0\n=======\nby 6" in results[6]
    assert sorted(path.name for path in repo.glob("own*")) == [f"own{n}.txt" for n in range(6)]
    assert (repo / "a.txt").read_text().count("by ") == 6
    assert len({request.system for request in endpoint.requests if request.marker != "go"}) == 1
    await session.work.discard("a7")
    assert [session.run(f"a{n}").worktree.state for n in (1, 7, 8)] == [
        "applied",
        "discarded",
        "open",
    ]
    assert "+by 6" in (await session.work.diff("a7")).text


async def test_applying_counts_as_an_edit(open_session, endpoint, repo):
    apply = call("apply_agent_changes", id="a1")
    endpoint.script("go", isolated("job"), apply, "ok", apply, "ok")
    endpoint.script(
        "job", edit(1, "one"), call("write_file", path=str(repo / "b"), content=""), "R"
    )
    session = await open_session(yes=False, permissions={"allow": ["spawn_agent"]})
    session.send("go")
    question = await session.question()
    session.answer(question.id, Answer(False))
    await session.settled()
    session.set_mode("plan")
    await session.ask("again")
    assert (question.run, "+one" in question.diff) == ("root", True)
    assert "plan mode" in endpoint.requests[-1].results[-1]
    assert "relative" in endpoint.seen("job")[2].last
    assert (repo / "a.txt").read_text() == LINES and not (repo / "b").exists()


async def test_rules_on_the_projects_paths_hold_in_its_worktrees(open_session, endpoint, repo):
    endpoint.script("go", isolated("job"), "ok")
    endpoint.script(
        "job", [call("read_file", path="a.txt"), call("bash", command="cat a.txt")], "R"
    )
    session = await open_session(permissions={"deny": [f"read_file({repo}/a.txt)"]})
    await session.ask("go")
    assert "line 1" not in endpoint.seen("job")[1].history
    assert session.run("a1").worktree.state == "empty"


async def test_config_brings_ignored_paths_along_and_sets_up(open_session, endpoint, repo):
    (repo / "vendor").mkdir()
    (repo / "vendor/lib").write_text("brought")
    endpoint.script("go", isolated("job"), "ok")
    endpoint.script(
        "job", call("bash", command="cat built"), call("write_file", path="x.log", content="x"), "R"
    )
    session = await open_session(worktree={"include": ["vendor"], "setup": "cp vendor/lib built"})
    await session.ask("go")
    assert "brought" in endpoint.seen("job")[1].last
    assert session.run("a1").worktree.files == ("x.log",), "ignored, but written on purpose"


async def test_outside_a_repository_it_says_so(open_session, endpoint):
    endpoint.script("go", isolated("job"), "ok")
    session = await open_session()
    await session.ask("go")
    assert "not in a git repository" in endpoint.requests[1].last and not session.statuses()


async def test_a_failure_of_verify_goes_back_and_the_receipt_names_changed_tests(
    open_session, endpoint, project
):
    verify = "cat tests/test_a.py"
    endpoint.script("go", call("spawn_agent", goal="job", verify=verify, wait=True), "ok")
    endpoint.script(
        "job", "Done.", call("write_file", path="tests/test_a.py", content="x"), "Now done."
    )
    session = await open_session()
    await session.ask("go")
    assert "No such file" in endpoint.seen("job")[1].last
    receipt, report = session.run("a1").receipt, endpoint.seen("go")[1].last
    assert (receipt.verify.passed, receipt.verify.tries) == (True, 2)
    assert receipt.tests_changed == ("tests/test_a.py",)
    assert "status: completed" in report and "changed test files: tests/test_a.py" in report


@pytest.mark.parametrize("chain", [[], ["tester"]])
async def test_a_run_whose_verify_never_passes_has_failed(open_session, endpoint, chain):
    spawn = call(
        "spawn_agent", goal="job", verify="(echo boom; false) | tail", chain=chain, wait=True
    )
    endpoint.script("go", spawn, "ok")
    endpoint.script("job", then="All tests pass.")
    session = await open_session()
    await session.ask("go")
    assert (session.run("a1").status, len(endpoint.seen("job"))) == ("failed", 3 + len(chain))
    assert "FAILED" in endpoint.seen("go")[1].last and "boom" in endpoint.seen("go")[1].last


async def test_what_verify_builds_in_a_worktree_is_not_the_runs_work(open_session, endpoint, repo):
    verify = "mkdir -p tests; echo 1 > tests/program; echo 2 >> new.txt; test -f second.txt"
    endpoint.script("go", isolated("job", verify=verify), "ok")
    first, second = (call("bash", command=f"touch {name}.txt") for name in ("new", "second"))
    endpoint.script("job", first, "Done.", second, "Now done.")
    session = await open_session()
    await session.ask("go")
    run = session.run("a1")
    assert run.worktree.files == ("new.txt", "second.txt")
    assert run.receipt.verify.passed and not run.receipt.tests_changed


async def test_verify_is_shown_in_the_approval_and_passes_the_gate(open_session, endpoint, project):
    spawn = call("spawn_agent", goal="job", verify="touch ran", wait=True)
    endpoint.script("go", then=lambda request: "ok" if request.results else spawn)
    endpoint.script("job", "R")
    allowed = {"allow": ["spawn_agent"]}
    headless = await open_session(yes=False, interactive=False, permissions=allowed)
    denying = await open_session(permissions={"deny": ["bash(touch *)"]})
    for session in (headless, denying):
        await session.ask("go")
        assert not session.statuses()
    session = await open_session(yes=False, permissions=allowed)
    session.send("go")
    question = await session.question()
    session.answer(question.id, Answer(True))
    await session.settled()
    assert question.rows[0].verify == "touch ran" and (project / "ran").exists()


HOOK = """
import sys, importlib.util
class Hook:
    @staticmethod
    def find_spec(name, path=None, target=None):
        if name == "shop":
            return importlib.util.spec_from_file_location(name, {!r})
sys.meta_path.append(Hook)
"""


@pytest.mark.parametrize("install", ["path", "hook"])
async def test_an_editable_install_does_not_let_verify_pass_on_unchanged_code(
    open_session, endpoint, repo, install
):
    (repo / "src/shop").mkdir(parents=True)
    (repo / "src/shop/__init__.py").write_text("from shop.cart import TOTAL\n")
    (repo / "src/shop/cart.py").write_text("TOTAL = 1\n")
    venv.create(repo / ".venv", symlinks=True)
    packages = repo / ".venv/lib/python{}.{}/site-packages".format(*sys.version_info)
    (packages / "hook.py").write_text(HOOK.format(str(repo / "src/shop/__init__.py")))
    (packages / "shop.pth").write_text(f"{repo}/src" if install == "path" else "import hook")
    verify = f"{repo}/.venv/bin/python -B -c 'import shop; assert shop.TOTAL == 1'"
    subprocess.run(verify, shell=True, check=True)
    endpoint.script("go", isolated("job", verify=verify), "ok")
    breaking = call("edit_file", path="src/shop/cart.py", old="1", new="2")
    endpoint.script("job", breaking, then="Done.")
    session = await open_session()
    await session.ask("go")
    assert session.run("a1").status == "failed"
    assert "AssertionError" in session.run("a1").receipt.verify.output


async def test_a_race_runs_attempts_under_one_cap_and_one_is_picked(open_session, endpoint, repo):
    def attempt(request):
        word = "right" if request.body["model"] == "big" else "wrong"
        return "Done." if request.results else edit(1, word)

    endpoint.script("job", then=attempt)
    session = await open_session(yes=False)
    race = session.race(
        3, "job", verify="grep -q right a.txt", models=["big", "small"], max_cost=1.5
    )
    await session.settled()
    attempts = [run for run in session.runs() if run.parent == race]
    assert [(run.model, run.receipt.verify.passed, run.max_cost) for run in attempts] == [
        ("big", True, 0.5),
        ("small", False, 0.5),
        ("big", True, 0.5),
    ]
    assert (session.run(race).status, session.run(race).max_cost) == ("completed", 1.5)
    await session.work.apply(attempts[2].id)
    assert (repo / "a.txt").read_text().startswith("right\n")
    states = [session.run(run.id).worktree.state for run in attempts]
    assert states == ["discarded", "discarded", "applied"]


async def test_the_work_of_a_stopped_run_is_kept_and_it_goes_on_there(open_session, endpoint, repo):
    endpoint.script("job", edit(1, "one"), Reply(hold=asyncio.Event()), edit(2, "two"), "R")
    endpoint.script("The user started it", then="ok")
    first = await open_session()
    first.spawn("job", worktree=True)
    await endpoint.until("job", 2)
    with pytest.raises(AgentError, match="still at work"):
        await first.work.apply("a1")
    await first.close()
    second = await open_session(resume=first.id)
    second.continue_interrupted()
    await second.settled()
    await second.work.apply("a1")
    assert (repo / "a.txt").read_text().startswith("one\ntwo\n")


@pytest.mark.parametrize(
    ("command", "named"),
    [
        ("echo x >> a.txt; git -c user.name=t -c user.email=t@localhost stash", "stash"),
        ("echo 42 > bench.log", "bench.log"),
    ],
)
async def test_work_that_is_in_no_diff_keeps_its_worktree(
    open_session, endpoint, repo, command, named
):
    endpoint.script("go", isolated("job"), "ok")
    endpoint.script("job", call("bash", command=command), "R")
    session = await open_session()
    await session.ask("go")
    assert f"not applied with it: {named}" in endpoint.seen("go")[1].last
    assert Path(session.run("a1").worktree.path).exists()


async def test_commands_and_verify_may_not_name_the_original(open_session, endpoint, repo):
    elsewhere = f"cd {repo} && touch made"
    checks = [isolated("job", verify=verify) for verify in (elsewhere, "PYTHONPATH=. pytest", "")]
    endpoint.script("go", checks, "ok")
    endpoint.script(
        "job", [call("bash", command=c) for c in (elsewhere, "no-pip install -e .")], "R"
    )
    session = await open_session()
    await session.ask("go")
    assert "would not test the worktree" in endpoint.seen("go")[1].results[0]
    assert "An editable install" in endpoint.seen("job")[1].last
    assert list(session.statuses()) == ["a1"] and not (repo / "made").exists()


async def test_an_inner_worktree_applies_after_the_outer_and_again_after_an_undo(
    open_session, endpoint, repo
):
    (repo / "vendor").mkdir()
    (repo / "vendor/v.txt").write_text("old\n")
    brought = call("edit_file", path="vendor/v.txt", old="old", new="new")
    endpoint.script("go", isolated("outer"), "ok")
    endpoint.script("outer", isolated("inner"), brought, "R")
    endpoint.script("inner", edit(1, "one"), "R")
    session = await open_session(worktree={"include": ["vendor"]})
    await session.ask("go")
    assert "a2 left changes" in endpoint.seen("go")[1].last
    await session.work.apply("a1")
    await session.work.apply("a2")
    await session.work.undo("a2")
    await session.work.apply("a2")
    assert (repo / "vendor/v.txt").read_text() == "new\n"
    assert (repo / "a.txt").read_text().startswith("one\n")
