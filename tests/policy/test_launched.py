"""A file that a hook or an MCP server runs is guarded like the configuration that names it."""

import json

import msgspec
import pytest

from agentcli.config.options import Options
from agentcli.config.schema import Config
from agentcli.policy.action import Access, Action, Decision, Scope
from agentcli.policy.gate import Gate


@pytest.fixture
def asks(project):
    (project / "my scripts").mkdir()
    (project / "my scripts/fmt.sh").touch()
    (project / "link").symlink_to("my scripts/fmt.sh")

    def asks(path, scope=None, **settings):
        gate = Gate(msgspec.convert({"mode": "edit"} | settings, Config), Options(folder=project))
        verdict = gate.judge(Action("edit_file", Access.EDIT, path), scope or Scope(project))
        return verdict.decision is Decision.ASK

    return asks


def hook(command):
    return {"after_tool": [{"command": command}]}


@pytest.mark.parametrize(
    "command",
    [
        "'./my scripts/fmt.sh' $AGENTCLI_FILE",
        r"true&&sh my\ scripts/fmt.sh;true",
        '"$AGENTCLI_PROJECT/my scripts/fmt.sh"',
        '"$(git rev-parse --show-toplevel)"/link',
        'cd "my scripts" && ./fmt.sh',
        "bash -c 'sh link || true'",
        "tool --config=link",
        "sh <link # it's unbalanced",
    ],
)
def test_the_ways_that_a_command_names_a_file(asks, command):
    assert asks("my scripts/fmt.sh", hooks=hook(command))
    assert not asks("my scripts/other.sh", hooks=hook(command))


def test_a_script_that_is_not_there_yet_but_not_a_word_or_a_log(asks):
    hooks = hook("make build >>out.log; sh new/check.sh; ls ./build")
    assert asks("new/check.sh", hooks=hooks)
    assert not asks("build", hooks=hooks) and not asks("out.log", hooks=hooks)


def test_only_a_rule_that_names_it_allows_it(asks):
    for rule, asked in (("edit_file(**)", True), ("edit_file(a.sh)", False)):
        assert asks("a.sh", hooks=hook("sh a.sh"), permissions={"allow": [rule]}) == asked


def test_a_worktree_runs_its_own_copy(asks, tmp_path):
    copy = tmp_path.resolve() / "copy"
    assert asks("a.sh", Scope(copy, may_edit=True, copy=copy), hooks=hook("sh a.sh"))


def test_the_files_of_servers(asks, project):
    assert asks("a.py", mcp_servers={"a": {"command": "python", "args": ["a.py"]}})
    entry = {"command": "node", "args": ["${ROOT:-.}/my scripts/b.js"]}
    (project / ".mcp.json").write_text(json.dumps({"mcpServers": {"b": entry, "broken": 1}}))
    assert asks("my scripts/b.js") and not asks("a.py")
