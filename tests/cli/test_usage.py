"""What needs no model, run in this process."""

import json
import logging
import stat
import sys

import pytest

from agentcli.cli.app import app
from agentcli.cli.failures import reported
from agentcli.cli.stats import session_stats
from agentcli.config.command import own_command
from agentcli.events import Spend, Stats


@pytest.fixture
def agentcli(project, monkeypatch, capsys, tmp_path):
    monkeypatch.chdir(project)
    monkeypatch.setattr(logging.getLogger(), "handlers", [])

    def run(*arguments, piped=b""):
        (tmp_path / "stdin").write_bytes(piped)
        with (tmp_path / "stdin").open() as stdin, pytest.raises(SystemExit) as ended, reported():
            monkeypatch.setattr(sys, "stdin", stdin)
            app(arguments, prog_name="agentcli")
        return ended.value.code, *capsys.readouterr()

    yield run
    logging.captureWarnings(False)


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["run"], "There is no prompt"),
        (["run", "x", "--max-cost", "nan"], "not an amount above 0"),
        (["run", "x", "--max-turns", "0"], "--max-turns"),
        (["run", "x", "--output", "xml"], "'events'"),
        (["run", "x", "--add-dir", "nowhere"], "nowhere"),
        (["run", "x", "--resume", ""], "--resume was given an empty value"),
        (["-c", "run", "x", "--resume", "1"], "not both"),
        (["run", "x", "--model", "ollama/x", "--agent", "explorer"], "Did you mean `explore`?"),
        (["chat"], "needs a terminal"),
    ],
)
def test_bad_usage_exits_with_2(agentcli, monkeypatch, arguments, said):
    monkeypatch.setattr("os.isatty", lambda _: False)
    code, out, err = agentcli(*arguments)
    assert (code, out) == (2, "")
    assert said in err


def test_binary_input_is_refused(agentcli):
    assert "not UTF-8 text" in agentcli("run", piped=b"\x89PNG\0")[2]


def test_no_model_gets_one_sentence(agentcli, monkeypatch):
    async def no_servers():
        return []

    monkeypatch.setattr("agentcli.models.discover.local_servers", no_servers)
    code, _, err = agentcli("run", "x")
    assert (code, err.count("\n")) == (2, 1)
    assert "--model local" in err


def test_version(agentcli):
    code, out, _ = agentcli("--version")
    assert (code, out[:11]) == (0, "agentcli 0.")


def test_an_unexpected_error_goes_to_a_private_log_without_keys(agentcli, home, monkeypatch):
    monkeypatch.setenv("MY_API_KEY", "sk-0123456789")
    monkeypatch.setattr("importlib.metadata.version", lambda _: {}["sk-0123" + "456789"])
    code, _, err = agentcli("--version")
    log = home / "agentcli.log"
    assert code == 1
    assert err == f"agentcli: stopped by an unexpected KeyError; the details are in {log}.\n"
    assert "KeyError: '[MY_API_KEY]'" in log.read_text()
    assert stat.S_IMODE(log.stat().st_mode) == 0o600


def test_agents_lists_effective_tools_and_problems(agentcli, home):
    (home / "agents/designer").mkdir(parents=True)
    (home / "agents/designer/TOOLS.md").write_text("Use read_file and `bash`. Do not grep much.")
    (home / "config.yaml").write_text(
        """
        model: big
        models: {big: {id: openai/big, base_url: "http://127.0.0.1:1/v1"}}
        agents:
          designer: {workspace: agents/designer, tools: [read_file, bash], deny_tools: bash}
          typos: {model: {primary: big, fallbacks: [bgi]}, tools: [raed_file], spawns: [nobody]}
          coordinator: {tools: [{type: subagent}]}
        teams: {loop: {members: [loop]}}
        """
    )
    code, out, _ = agentcli("agents", "--json")
    agents = {agent["name"]: agent for agent in json.loads(out)}
    assert code == 0
    assert all(agents[name]["problems"] == [] for name in ("main", "general", "explore"))
    assert agents["designer"]["source"] == str(home / "config.yaml")
    assert {"read_file", "bash"} & set(agents["designer"]["tools"]) == {"read_file"}
    [stale] = agents["designer"]["problems"]
    assert "`bash`" in stale
    assert "grep" not in stale
    assert {"task", "read_file"} <= set(agents["coordinator"]["tools"])
    assert agents["typos"]["model"] == "big"
    for said in ("Did you mean `read_file`?", "bgi", "`nobody`"):
        assert said in " ".join(agents["typos"]["problems"])
    assert "cycle" in agents["loop"]["problems"][0]
    assert stale in agentcli("agents")[1]


def test_stats_mark_what_is_unknown_or_estimated():
    spend = Spend(turns=1, input_tokens=9, output_tokens=2, unpriced=True, estimated=True)
    assert session_stats("s1", Stats(spend, {"m": spend}, saved_usd=0.03)).splitlines()[2:] == [
        "Tokens: 9 in / 2 out (partly estimated)",
        "Cost: price unknown",
        "Models: m (1 turn, 9 in / 2 out, price unknown)",
        "Delegation saved: about $0.0300 (estimate)",
        f"Resume: {own_command()} --resume s1",
    ]
