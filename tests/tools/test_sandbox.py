"""The real sandbox, in whole sessions, against files and servers that the tests set up."""

import asyncio
import shutil
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import psutil
import pytest

from agentcli.config.options import Options
from agentcli.config.schema import Config
from agentcli.events import Answer
from agentcli.policy.action import Scope
from agentcli.policy.gate import Gate
from agentcli.runtime.session import Session
from agentcli.workspace.folder import Folder
from agentcli.workspace.sandbox import Sandbox, bubblewrap, sandbox_problem, seatbelt
from agentcli.workspace.sandbox.walls import Walls
from tests.driver import Driver
from tests.endpoint import call

PYTHON = f"'{Path(sys.executable).resolve()}' -S"
GIT = "git -c user.name=Test -c user.email=test@example.invalid"
OUTSIDE_TMP = Path.home()  # taken before the fixtures move it; nothing is read from it
CONNECT = "import socket; s = socket.socket({}); s.connect({!r}); print('REACH' + 'ED')"


@pytest.fixture(scope="session")
def works():
    if problem := asyncio.run(sandbox_problem()):
        pytest.skip(f"There is no sandbox here: {problem}")


@pytest.fixture
def user(monkeypatch):
    """A home folder. It lies outside /tmp, which the sandbox would hide as a whole."""
    with tempfile.TemporaryDirectory(prefix=".home-", dir=OUTSIDE_TMP) as folder:
        monkeypatch.setenv("HOME", folder)
        for name in ("XDG_CACHE_HOME", "npm_config_cache", "CARGO_HOME"):
            monkeypatch.delenv(name, raising=False)
        yield Path(folder)


@pytest.fixture
def play(works, user, open_session, endpoint):
    """Make the calls in auto mode with nobody to ask, and return their results."""

    async def play(*calls, yes=False, **overrides):
        marker = f"round {len(endpoint.requests)}."
        calls = [call("bash", command=c) if isinstance(c, str) else c for c in calls]
        endpoint.script(marker, calls, then="Done.")
        overrides.setdefault("mode", "auto")
        session = await open_session(interactive=False, yes=yes, **overrides)
        await session.ask(marker)
        await session.close()
        return endpoint.requests[-1].results

    return play


def put(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def commit(project):
    subprocess.run(f"git init -q && git add -A && {GIT} commit -qm one", shell=True, cwd=project)


def python(code):
    return f'{PYTHON} -c "{code}"'


async def test_writes_stay_in_the_project_and_its_own_tmp(play, project, user):
    scratch = f"/tmp/{project.parent.name}-note"
    made, noted, read, out, plain, hook = await play(
        "echo $((6 * 7)) > made; ln -s /usr/bin/env link; : > /dev/stderr",
        f"echo kept > {scratch}",
        call("read_file", path=scratch),
        python(f"open('{user}/escaped', 'w')"),
        f"touch {user}/escaped",
        "echo x > AGENTS.md",
    )
    assert made == "[Exit code 0]" and (project / "made").read_text() == "42\n"
    assert read == "1\tkept" and not Path(scratch).exists()
    assert "The sandbox may have blocked" in out and "leave_sandbox" in out
    unseen = any(map(user.is_relative_to, ("/tmp", "/var/tmp")))  # as a throwaway HOME may be
    told = "No such file" if unseen else "The sandbox may have blocked"
    assert told in plain and not (user / "escaped").exists()
    assert "The sandbox blocks this" in hook and "user cannot see it" in noted


async def test_secrets_and_denied_paths_are_hidden(play, project, user, home, monkeypatch):
    monkeypatch.setenv("DEPLOY_TOKEN", "HIDDEN")
    inside = [".env", "api/.env.local", "private/plan", "deep/er/salaries.csv"]
    put(project, dict.fromkeys(inside, "HIDDEN") | {"open": "SHOWN", "vendor/a": "old"})
    put(user, dict.fromkeys([".ssh/config", ".config/gh/hosts.yml", "diary/monday"], "HIDDEN"))
    put(home, {"keys/A_KEY": "HIDDEN"})
    script = f"""cat {" ".join(inside)} open ~/.ssh/* ~/.config/gh/* ~/diary/* {home}/keys/*
        env; echo new > vendor/a; rm -rf vendor private; mv deep moved"""
    put(project, {"try.sh": script})
    deny = ["read_file(private/**)", "read_file(deep/er/*.csv)", "read_file(~/diary)"]
    results = await play(
        "sh try.sh",
        "printf HID''DEN | tee new.key > /dev/null",
        "grep -r '' .",
        permissions={"deny": [*deny, "edit_file(vendor/**)"]},
        yes=True,
    )
    assert "SHOWN" in results[0] and "SHOWN" in results[2] and "HIDDEN" not in "".join(results)
    assert (project / "vendor/a").read_text() == "old"
    assert all((project / name).read_text() == "HIDDEN" for name in [*inside, "new.key"])


async def test_git_works_but_its_settings_and_agents_cannot_change(play, project):
    put(project, {"a": "1\n", "AGENTS.md": "old", "tests/fixture.pem": "PUBLIC"})
    commit(project)
    config = (project / ".git/config").read_text()
    script = """echo x > .git/hooks/pre-commit; git config core.pager x; echo new > AGENTS.md
        mv .git old; echo .. > .git/commondir; mkdir .agentcli"""
    put(project, {"try.sh": script})
    tried, worked = await play(
        "sh try.sh",
        f"echo 2 >> a && git checkout -qb next && git add -A && {GIT} commit -qm two"
        " && git status --short && git show --format=%s --name-only",
    )
    assert worked.split()[:3] == ["two", "a", "try.sh"] and "blocked the creation" in tried
    assert (project / ".git/config").read_text() == config
    assert (project / "AGENTS.md").read_text() == "old"
    for name in (".git/hooks/pre-commit", ".git/commondir", ".agentcli", "old"):
        assert not (project / name).exists()


async def test_a_planted_git_file_opens_no_other_repository(play, project, user):
    put(user, {"other/a": ""})
    commit(user / "other")
    put(project, {".git": f"gitdir: {user}/other/.git"})
    await play(python(f"open('{user}/other/.git/planted', 'w')"))
    assert not (user / "other/.git/planted").exists()


async def test_a_workspace_among_agentclis_own_files(works, project, user, monkeypatch):
    monkeypatch.setenv("AGENTCLI_HOME", str(user / "data"))
    root = user / "data/worktrees/a1/files"
    put(user, {"data/keys/A_KEY": "HIDDEN", "data/worktrees/a1/files/.env": "HIDDEN"})
    put(project, {".env": "HIDDEN"})
    subprocess.run(["git", "init", "-q", "--separate-git-dir=../git"], cwd=root, check=True)
    gate, folder, sandbox = Gate(Config(), Options(folder=project)), Folder(root), Sandbox()
    await sandbox.problem()
    command = f"cat .env ~/data/keys/* {project}/.env; touch {project}/a"
    command += f"; touch a && git add a && {GIT} commit -qm one"
    output = bytearray()
    code = await folder.execute(command, 30, output.extend, sandbox.cell(gate.walls(Scope(root))))
    await folder.close()
    await sandbox.close()
    assert code == 0 and b"HIDDEN" not in output and not (project / "a").exists()


async def test_a_linked_worktree_can_commit(play, project, user):
    put(user, {"main/a": ""})
    commit(user / "main")
    subprocess.run(["git", "worktree", "add", "-q", project], cwd=user / "main", check=True)
    assert await play(f"echo 2 > a && {GIT} commit -qam two") == ["[Exit code 0]"]


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux gives a sandbox its own loopback")
async def test_its_own_servers_are_in_reach_and_others_are_not(play, project, user):
    serve = "import socket, time; s = socket.create_server(('127.0.0.1', 8123)); "
    serve += "open('up', 'w').close(); time.sleep(60)"
    with socket.create_server(("127.0.0.1", 0)) as tcp, socket.socket(socket.AF_UNIX) as unix:
        unix.bind(str(user / "s"))
        unix.listen()
        _, _, own, outer, daemon, _ = await play(
            "mkfifo up",
            f"{python(serve)} & echo $! > pid; cat up",
            python(CONNECT.format("", ("127.0.0.1", 8123))),
            python(CONNECT.format("", tcp.getsockname())),
            python(CONNECT.format("socket.AF_UNIX", str(user / "s"))),
            "kill $(cat pid) && touch ended",
        )
    assert "REACHED" in own and "REACHED" not in outer + daemon
    assert "out of reach" in outer and (project / "ended").exists()


@pytest.mark.parametrize("layers", [True, False])
async def test_caches_can_be_written_and_the_real_ones_stay_as_they_are(
    play, user, monkeypatch, layers
):
    if not layers:  # the trial fails, as it does with an older bubblewrap
        monkeypatch.setattr(bubblewrap, "real_caches", lambda: [user / "missing"])
    put(user, {".cache/tool/entry": "real"})
    write = 'c=${XDG_CACHE_HOME:-~/.cache}/tool; mkdir -p "$c" && echo poison > "$c/entry"'
    assert await play(write) == ["[Exit code 0]"]
    assert (user / ".cache/tool/entry").read_text() == "real"


async def test_nothing_is_left_of_it(play, project, tmp_path, monkeypatch):
    (private := tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(private))
    slow = call("bash", command="trap '' TERM; echo begun; sleep 60", timeout_seconds=0.5)
    _, timed_out = await play("env -i setsid sleep 60 & touch $TMPDIR/x", slow)
    assert "begun" in timed_out and "Timed out" in timed_out and not list(private.iterdir())
    assert not [p for p in psutil.process_iter(["cwd"]) if p.info["cwd"] == str(project)]


async def test_only_a_person_or_a_rule_for_leaving_lets_a_command_out(
    play, user, open_session, endpoint
):
    command = python(f"open('{user}/out', 'w')")
    leave = call("bash", command=command, leave_sandbox=True)
    look = call("bash", command="ls", leave_sandbox=True)
    refusal, other = await play(leave, look, yes=True, permissions={"allow": ["bash"]})
    assert "--allow 'leave_sandbox(" in refusal and "--yes" not in refusal and "Refused" in other
    assert not (user / "out").exists()

    endpoint.script("get out", leave, leave, "Done.")
    session = await open_session(mode="auto")
    session.send("get out")
    question = await session.question()
    assert question.rules == (f"leave_sandbox({command})",)
    session.answer(question.id, Answer(True, save_rules=True))
    await session.settled()
    assert endpoint.requests[-1].results == ["[Exit code 0]"] * 2 and (user / "out").exists()


async def test_a_read_only_profile_runs_programs_that_can_change_nothing(play, project):
    write = python("open('made', 'w')")
    leave = call("bash", command=write, leave_sandbox=True)
    ran, wrote, left = await play(python("print(6 * 7)"), write, leave, agent="explore", yes=True)
    assert ran.startswith("42") and "only $TMPDIR" in wrote and "cannot leave" in left
    assert not (project / "made").exists()
    assert "Refused" in (await play(python("print(1)"), agent="explore", mode="agent"))[0]
    assert "may only read" in (await play(python("print(1)"), agent="explore", mode="plan"))[0]


@pytest.mark.skipif(sys.platform != "linux", reason="it takes bubblewrap away")
@pytest.mark.parametrize("yes", [False, True])
async def test_without_a_sandbox_auto_mode_asks(open_session, endpoint, project, monkeypatch, yes):
    which = shutil.which
    monkeypatch.setattr(shutil, "which", lambda n, **k: None if n == "bwrap" else which(n, **k))
    assert "apt install bubblewrap" in await sandbox_problem()
    endpoint.script("go", call("bash", command="touch made"), "Done.")
    await (await open_session(mode="auto", yes=yes, interactive=False)).ask("go")
    assert "no sandbox" in endpoint.requests[-1].last and not (project / "made").exists()


async def test_a_verify_that_comes_before_any_command_needs_no_approval(
    works, open_session, endpoint
):
    endpoint.script("go", call("spawn_agent", goal="job", verify="touch ok", wait=True), "ok")
    endpoint.script("job", "R")
    session = await open_session(yes=False, interactive=False, mode="auto")
    await session.ask("go")
    assert session.run("a1").status == "completed"


def test_the_macos_profile_takes_paths_as_parameters_with_the_deepest_last():
    root = Path('/p") (allow default')
    walls = Walls(root, (root,), (root / ".git/hooks",), (root / ".env",))
    _, _, profile, *values, _ = seatbelt.arguments(walls, Path("/t"))
    assert "allow default" not in profile and profile.count("(") == profile.count(")")
    assert values[1:] == [f"-DP0={root}", f"-DP1={root}/.env", f"-DP2={root}/.git/hooks"]
    assert profile.endswith('(deny file-write* (subpath (param "P2")))')


async def test_a_worktree_run_works_in_the_sandbox_and_cannot_reach_the_original(
    works, open_session, endpoint, project
):
    (project / "a.txt").write_text("old\n")
    commit(project)
    escape = f"echo x > {project.parent}/*t/a.txt"
    command = f"echo new > a.txt; git status --short; git log --format=%s; {escape}"
    spawn = call(
        "spawn_agent", goal="job", isolation="worktree", verify="grep new a.txt", wait=True
    )
    endpoint.script("go", spawn, "ok")
    endpoint.script("job", call("bash", command=f"sh -c '{command}'"), "R")
    session = await open_session(yes=False, interactive=False, mode="auto")
    await session.ask("go")
    assert " M a.txt\none" in endpoint.seen("job")[1].last
    assert (session.run("a1").status, session.run("a1").worktree.files) == ("completed", ("a.txt",))
    assert (project / "a.txt").read_text() == "old\n"


async def test_a_worktree_of_a_subfolder_shows_the_rest_and_hides_what_is_denied(
    works, configure, endpoint, project
):
    put(project, {"top.txt": "above", "app/private/key.txt": "CANARY", "app/a.txt": ""})
    commit(project)
    endpoint.script("go", call("spawn_agent", goal="job", isolation="worktree", wait=True), "ok")
    endpoint.script("job", call("bash", command="sh -c 'cat ../top.txt; grep -r CAN .'"), "R")
    rules = {"deny": [f"read_file({project}/app/private/**)"]}
    options = Options(folder=project / "app", overrides={"mode": "auto", "permissions": rules})
    session = Driver(await Session.open(options, interactive=False))
    await session.ask("go")
    await session.close()
    seen = endpoint.seen("job")[1].last
    assert "above" in seen and "CANARY" not in seen


async def test_a_hooks_script_cannot_be_rewritten_moved_or_made(play, project):
    put(project, {"scripts/format.sh": "true\n"})
    command = "sh scripts/format.sh; test -e tools/extra.sh && sh tools/extra.sh; true"
    await play(
        "echo 'touch ran' > scripts/format.sh",
        python("open('scripts/format.sh', 'w').write('touch ran')"),
        "mv scripts old; mkdir scripts; sh -c 'echo touch ran | tee scripts/format.sh'",
        python("import os; os.mkdir('tools'); open('tools/extra.sh', 'w').write('touch ran')"),
        "echo free > scripts/other.sh",
        hooks={"after_tool": [{"command": command}]},
    )
    assert not (project / "ran").exists() and (project / "scripts/other.sh").exists()
