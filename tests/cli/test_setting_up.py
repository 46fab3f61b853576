"""`init`, `doctor`, completion, and the command that the stats print."""

import asyncio
import json
import os
import re
import shlex
import socket
import subprocess
import sys
import sysconfig

import pytest

from agentcli.cli.doctor import run_doctor
from agentcli.cli.init import write_starter
from agentcli.config.command import own_command
from agentcli.config.load import load_config
from agentcli.config.options import Options
from agentcli.config.schema import Config
from agentcli.profiles.catalog import load_catalog
from tests.endpoint import Reply, call

SCRIPTS = sysconfig.get_path("scripts")


def working(request):
    return f"It is {request.last}." if request.results else call("look_up", name="doctor")


@pytest.fixture
def doctor(project, capsys, monkeypatch):
    async def no_problem():  # the sandbox has its own tests, and starting one is slow
        return ""

    monkeypatch.setattr("agentcli.cli.doctor.sandbox_problem", no_problem)

    async def run(*, offline=False):
        options = Options(folder=project)
        code = await asyncio.to_thread(run_doctor, options, offline=offline, as_json=True)
        findings = json.loads(capsys.readouterr().out)
        faults = [f"{f['check']} {f['text']}" for f in findings if f["result"] == "fault"]
        assert code == bool(faults)
        return faults

    return run


async def test_a_sound_set_up_passes(cli, configure, endpoint):
    endpoint.script("look_up", then=working)
    ended = await cli("doctor")
    assert ended.code == 0 and len(endpoint.requests) == 4
    assert ended.out.count("called a tool and read the result") == 2
    checks = set(re.findall(r"^(?:ok|warning) +(\w+)", ended.out, re.MULTILINE))
    assert checks >= {"config", "key", "endpoint", "tools", "ripgrep", "git", "sandbox"}


@pytest.mark.parametrize(
    ("step", "advice"),
    [
        ("I cannot.", "tools big: It called no tool.*tool_calls: text"),
        (lambda r: "No idea." if r.results else working(r), "tools big: .*did not repeat"),
        (Reply("bad key sk-mine-12345", status=401), "endpoint big: .*MY_KEY"),
    ],
)
async def test_a_model_fault_is_named(step, advice, doctor, configure, endpoint, monkeypatch):
    monkeypatch.setenv("MY_KEY", "sk-mine-12345")
    configure(models={"big": {"api_key_env": "MY_KEY"}})
    endpoint.script("look_up", then=step)
    faults = await doctor()
    assert re.match(advice, faults[0]) and "sk-mine" not in faults[0]


async def test_each_fault_is_found_beside_the_others(doctor, configure, endpoint, monkeypatch):
    with socket.socket() as ours:  # bound, and so nobody else's, but not listening
        ours.bind(("127.0.0.1", 0))
        down = {"base_url": f"http://127.0.0.1:{ours.getsockname()[1]}/v1"}
        configure(models={"big": down, "small": {"api_key_env": "MY_KEY"}}, theme="drak")
        monkeypatch.setenv("PATH", "")
        theme, git, unreachable, key = await doctor()
    assert "dark" in theme and "install git" in git and "Set MY_KEY" in key
    assert unreachable.startswith("endpoint big") and not endpoint.requests


async def test_nothing_is_called_offline_or_unconfigured(
    doctor, configure, endpoint, home, monkeypatch
):
    assert await doctor(offline=True) == []
    (home / "config.yaml").write_text("modle: big")
    assert "`model`" in (await doctor())[0]
    (home / "config.yaml").unlink()
    monkeypatch.setattr("aiohttp.ClientSession._request", lambda *a, **k: pytest.fail("a request"))
    assert "None is set up" in (await doctor())[0] and not endpoint.requests


def test_starters_change_nothing_until_they_are_uncommented(project, home, capsys):
    (project / ".git").mkdir()
    (below := project / "src").mkdir()
    write_starter(below, user=False)
    write_starter(below, user=True)
    assert load_config(Options(folder=below)) == Config()
    for file in (project / ".agentcli/config.yaml", home / "config.yaml"):
        file.write_text(re.sub("(?m)^# ", "", file.read_text().partition("\n\n")[2]))
    write_starter(below, user=False)
    assert "left as it is" in capsys.readouterr().out
    config = load_config(Options(folder=below, trust=True))
    assert (config.model, config.mode, config.limits.session_cost) == ("own", "edit", 5)
    assert not load_catalog(config, below).find("security").problems


def test_bash_completes_commands_and_options():
    script = """
        eval "$(_AGENTCLI_COMPLETE=source_bash agentcli)"
        COMP_WORDS=(agentcli doctor --off); COMP_CWORD=2
        _agentcli_completion agentcli; echo "${COMPREPLY[@]}"
    """
    env = os.environ | {"PATH": f"{SCRIPTS}:{os.environ['PATH']}"}
    assert subprocess.check_output(["bash", "-c", script], env=env) == b"--offline\n"


def test_the_printed_command_is_this_installation(monkeypatch, tmp_path):
    (other := tmp_path / "agentcli").touch(0o755)
    monkeypatch.setattr(sys, "argv", [f"{SCRIPTS}/agentcli"])
    for path, expected in [(SCRIPTS, "agentcli"), (other.parent, shlex.quote(sys.argv[0]))]:
        monkeypatch.setenv("PATH", str(path))
        assert own_command() == expected


def test_parsing_options_does_not_import_pydantic():
    code = """if True:
        import sys, agentcli.cli.app as cli
        cli.open_chat = lambda *_: print("pydantic" in sys.modules)
        cli.app(["--mode", "plan", "--max-turns", "3", "--add-dir", "."])
    """
    assert subprocess.check_output([sys.executable, "-c", code]) == b"False\n"
