import shutil

import pytest

from agentcli.config.load import load_config
from agentcli.config.options import Options
from agentcli.config.trust import trust, untrusted

USER = """\
model: mine
models: {mine: {id: x/mine, api_key_env: MY_KEY}}
limits: {session_cost: 5}
permissions: {deny: [bash(rm *)]}
tools: {disable: [write_file]}
wrappers: {approve_bare_reads_over_lines: 100}
agents: {careful: {read_only: true}}
"""


@pytest.fixture
def load(home, project):
    (home / "config.yaml").write_text(USER)
    (project / ".agentcli").mkdir()

    def load(text, **options):
        (project / ".agentcli/config.yaml").write_text(text)
        return load_config(Options(folder=project, **options))

    return load


@pytest.mark.parametrize(
    "text",
    [
        "model: theirs",
        "small_model: theirs",
        "models: {mine: {id: x/mine, base_url: 'http://127.0.0.1:1'}}",
        "agent: general",
        "mode: auto",
        "modes: {agent: {edits: run}}",
        "limits: {session_cost: 6}",
        "limits: {max_depth: 3}",
        "permissions: {allow: [bash]}",
        "tools: {enable: [task]}",
        "pass_env: [MY_KEY]",
        "scheduler: sleep",
        "wrappers: {agentic_grep: {model: theirs}}",
        "wrappers: {agentic_grep: {max_turns: 50}}",
        "wrappers: {approve_bare_reads_over_lines: 101}",
        "agents: {careful: {read_only: false}}",
        "teams: {careful: {members: [general]}}",
    ],
)
def test_what_loosens_waits_for_trust(load, project, text):
    before = load("")
    assert load(text) == before
    assert len(untrusted(project)) == 1
    assert load(text, yes=True) == before
    assert load(text, trust=True) != before
    assert untrusted(project) == []
    assert load(text) != before


@pytest.mark.parametrize(
    "text",
    [
        "mode: plan",
        "limits: {session_cost: 4}",
        "permissions: {ask: [read_file], deny: [bash]}",
        "tools: {disable: [bash]}",
        "scheduler: none",
        "wrappers: {approve_bare_reads_over_lines: 50}",
        "agents: {helper: {model: mine}}",
    ],
)
def test_what_tightens_applies_at_once(load, project, text):
    before = load("")
    assert load(text) != before
    assert untrusted(project) == []


def test_a_mode_looser_than_the_users_is_held_back(load, home):
    (home / "config.yaml").write_text("mode: ask")
    assert load("mode: plan").mode == "ask"


def test_even_a_trusted_project_keeps_the_users_deny_rules(load):
    config = load("permissions: {deny: []}\ntools: {disable: [bash]}", trust=True)
    assert config.permissions.deny == ("bash(rm *)",)
    assert config.tools.disable == ("write_file", "bash")


def test_a_redefined_model_does_not_inherit_the_users_key(load):
    config = load("models: {mine: {id: x/y, base_url: 'http://127.0.0.1:1'}}", trust=True)
    assert config.models["mine"].api_key_env is None


def test_trust_is_asked_for_again_only_when_a_loosening_changes(load, project):
    load("mode: edit\npermissions: {allow: [bash(make)]}")
    trust(project)
    load("# reordered\npermissions: {allow: ['bash(make)'], deny: [x]}\nmode: edit\ntheme: light")
    assert untrusted(project) == []
    config = load("mode: edit\npermissions: {allow: [bash]}")
    assert untrusted(project) == ['mode: "edit"', 'permissions.allow: ["bash"]']
    assert (config.mode, config.permissions.allow) == ("agent", ())


def test_trust_belongs_to_one_folder_and_is_kept_outside_it(load, project, tmp_path):
    load("mode: auto", trust=True)
    shutil.copytree(project, tmp_path / "copy")
    assert untrusted(tmp_path / "copy") == ['mode: "auto"']


def test_hidden_characters_show_in_what_is_held_back(load, project):
    load('models: {"a\\e[2K\\n\\u202e": {id: x}}')
    assert untrusted(project) == ['models.a\\x1b[2K\\n\\u202e: {"id": "x"}']


def test_the_users_own_folder_is_never_an_untrusted_project(project, monkeypatch):
    (project / ".agentcli").mkdir()
    (project / ".agentcli/config.yaml").write_text("permissions: {allow: [bash]}")
    monkeypatch.setenv("AGENTCLI_HOME", str(project / ".agentcli"))
    assert untrusted(project) == []
    assert load_config(Options(folder=project)).permissions.allow == ("bash",)
