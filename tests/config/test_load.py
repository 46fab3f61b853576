import os
import stat

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agentcli.config.home import project_root
from agentcli.config.layers import chosen_theme, remember
from agentcli.config.load import load_config
from agentcli.config.options import Options
from agentcli.config.schema import Config
from agentcli.errors import UsageError

SAMPLE = """\
model: big
models:
  big:
    id: openai/café
    context_tokens: 128000
    price: {input: 2.0, output: 12}
limits:
  session_cost: 5.00
permissions:
  deny:
    - bash(rm *)
"""


@pytest.fixture
def load(home, project):
    def load(text, **options):
        (home / "config.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
        return load_config(Options(folder=project, **options))

    return load


def test_no_files_give_the_defaults(project):
    assert load_config(Options(folder=project)) == Config()


def test_each_layer_wins_over_the_one_before(load, project, monkeypatch):
    remember({"theme": "remembered", "limits": {"max_depth": 1}})
    assert load("").theme == chosen_theme(project) == "remembered"
    assert load("theme: user").theme == chosen_theme(project) == "user"
    (project / ".agentcli").mkdir()
    (project / ".agentcli/config.yaml").write_text("theme: project")
    assert load("theme: user").theme == chosen_theme(project) == "project"
    monkeypatch.setenv("AGENTCLI_THEME", "environment")
    assert load("theme: user").theme == chosen_theme(project) == "environment"
    config = load("theme: user\nlimits: {max_turns: 7}", overrides={"theme": "option"})
    assert (config.theme, config.limits.max_depth, config.limits.max_turns) == ("option", 1, 7)


def test_rules_add_up_across_layers(load):
    config = load(SAMPLE, overrides={"permissions": {"deny": ["edit_file"]}})
    assert config.permissions.deny == ("bash(rm *)", "edit_file")


def test_a_bad_variable_is_named(load, monkeypatch):
    monkeypatch.setenv("AGENTCLI_MAX_COST", "1.5")
    assert load("").limits.session_cost == 1.5
    monkeypatch.setenv("AGENTCLI_MAX_COST", "lots")
    with pytest.raises(UsageError, match=r"AGENTCLI_MAX_COST.*number above 0.*lots"):
        load("")


def test_remembering_keeps_earlier_choices_and_leaves_config_yaml_alone(load, home):
    load("# my notes\nmode: plan\n")
    remember({"model": "a", "models": {"a": {"id": "x/a"}}})
    remember({"models": {"b": {"id": "x/b"}}, "theme": "null"})
    assert (home / "config.yaml").read_text() == "# my notes\nmode: plan\n"
    config = load("")
    assert (config.model, list(config.models), config.theme) == ("a", ["a", "b"], "null")
    assert stat.S_IMODE((home / "remembered.yaml").stat().st_mode) == 0o600


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + SAMPLE,
        SAMPLE.replace("\n", "\r\n"),
        SAMPLE.replace("\n", "\r"),
        "---\n" + SAMPLE.replace("\n", "  \n\n") + "...\n",
        SAMPLE.replace("128000", "128_000").replace("5.00", "'5'"),
        SAMPLE + "  allow:\n    # - bash(ls)\ntools:\n",
    ],
)
def test_files_as_people_save_them_read_the_same(load, saved):
    assert load(saved) == load(SAMPLE)


def test_config_yml_is_found_too(home, project):
    (home / "config.yml").write_text("mode: plan")
    assert load_config(Options(folder=project)).mode == "plan"


def test_the_schema_and_not_yaml_decides_what_a_word_means(load):
    config = load("model: 4.10\nmodes: {look: {edits: no, approve_spawns: No}}")
    assert config.model == "4.10"
    assert (config.modes["look"].edits, config.modes["look"].approve_spawns) == ("no", False)


def test_anchors_and_merge_keys_work(load):
    config = load("models:\n  a: &a {id: x/a, route: direct}\n  b: {<<: *a, id: x/b}")
    assert (config.models["b"].id, config.models["b"].route) == ("x/b", "direct")


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("modle: big", "unknown key `modle`. Did you mean `model`?"),
        ("Limits: {}", "Did you mean `limits`?"),
        ("limits: {max-cost: 1}", "`limits.max-cost`. Did you mean `max_cost`?"),
        ("models: {big: {id: x, baseurl: y}}", "`models.big.baseurl`. Did you mean `base_url`?"),
        ("models: {big: {base_url: y}}", "models.big.id is missing"),
        ("models: {big: {id: x, route: drect}}", "not `drect`. Did you mean `direct`?"),
        ("models: {big: {id: x, price: {input: 2,5, output: 1}}}", "models.big.price.5"),
        ("mode: plna", "no mode `plna`. Did you mean `plan`?"),
        ("scheduler: exit-on-defer", "Did you mean `exit_on_defer`?"),
        ("limits: {max_cost: -1}", "limits.max_cost must be a number above 0, not `-1`"),
        ("limits: {session_cost: inf}", "limits.session_cost must be a number"),
        ("limits: {max_turns: 1.5}", "limits.max_turns must be a whole number of 1 or more"),
        ("permissions: {deny: bash}", "Write it as [bash]"),
        ("permissions:\n  deny:\n  - bash(a: b)", "permissions.deny must be text"),
        ("teams: {a: {members: []}}", "teams.a.members must be a list that is not empty"),
        ("mode: plan\nmode: auto", "line 2: `mode` is given twice"),
        ("limits:\n\tmax_cost: 1", "indent with spaces"),
        ("model:big", "a space after the colon"),
        ("model: !big", "put the value in quotes"),
        ("model: \x07", "control character"),
        (SAMPLE.encode("utf-16"), "Save it again as UTF-8"),
        (SAMPLE.encode("cp1252"), "Save it again as UTF-8"),
        pytest.param("a: " + "[" * 99 + "]" * 99, "nested more than 32 deep", id="deep"),
        pytest.param("a:\n" + "- " * 400_000, "nested more than 32 deep", id="deeper"),
        ("a: &a [*a]", "nested more than 32 deep"),
        pytest.param("#" * 1_000_001, "over the limit of 1,000,000 bytes", id="large"),
        pytest.param(
            "a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(12)),
            "more than 100,000 values",
            id="aliases",
        ),
    ],
)
def test_a_fault_is_named_with_its_file(load, home, text, said):
    with pytest.raises(UsageError) as caught:
        load(text)
    assert str(home / "config.yaml") in str(caught.value)
    assert said in str(caught.value)


def test_a_pipe_in_place_of_the_file_is_refused_not_waited_for(home, project):
    os.mkfifo(home / "config.yaml")
    with pytest.raises(UsageError, match="not a regular file"):
        load_config(Options(folder=project))


WORDS = st.sampled_from([*Config.__struct_fields__, "id", "deny", "max_cost", "1", "no", "~", "<<"])
YAML = st.recursive(
    WORDS,
    lambda inner: (
        st.lists(inner, max_size=3).map(lambda items: f"[{', '.join(items)}]")
        | st.tuples(WORDS, inner).map(lambda pair: f"{{{pair[0]}: {pair[1]}}}")
    ),
    max_leaves=4,
)


@settings(max_examples=120)
@given(WORDS, YAML)
def test_any_shape_loads_or_is_refused_by_name(load, key, value):
    try:
        assert isinstance(load(f"{key}: {value}"), Config)
    except UsageError as error:
        assert "config.yaml" in str(error)


def test_the_project_is_the_nearest_repository(project):
    deep = project / "a/b"
    deep.mkdir(parents=True)
    assert project_root(deep) == deep
    (project / ".git").write_text("gitdir: elsewhere")  # as in a worktree
    assert project_root(deep) == project
    (project / ".agentcli").mkdir()
    (project / ".agentcli/config.yaml").write_text("theme: light")
    assert load_config(Options(folder=deep)).theme == "light"
