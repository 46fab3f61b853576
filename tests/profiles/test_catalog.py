import pytest

from agentcli.config.load import load_config
from agentcli.config.options import Options
from agentcli.config.trust import untrusted
from agentcli.errors import UsageError
from agentcli.profiles.catalog import load_catalog
from agentcli.profiles.profile import Toolset

CONFIG = ".agentcli/config.yaml"


@pytest.fixture
def load(project):
    def load(trust=False):
        return load_catalog(load_config(Options(folder=project, trust=trust)), project)

    return load


def test_built_in_profiles_are_sound(load):
    profiles = load().profiles
    assert {"main", "general", "explore"} <= set(profiles)
    assert all(p.source == "built-in" and not p.problems for p in profiles.values())
    assert profiles["explore"].read_only


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ("model: openai:gpt-4o", {"models": ("openai:gpt-4o",), "models_fixed": False}),
        ("model: inherit", {"models": ()}),
        ("model: {primary: a, fallbacks: [b]}", {"models": ("a", "b"), "models_fixed": True}),
        ("tools: [read_file, bash]", {"tools": ("read_file", "bash"), "toolset": None}),
        ("tools: 'read_file, bash'", {"tools": ("read_file", "bash")}),
        ("tools: []", {"tools": ()}),
        ("tools: [{type: subagent}]", {"tools": None, "toolset": Toolset()}),
        ("tools: [grep, {type: subagent}]", {"tools": ("grep",), "toolset": Toolset()}),
        (
            "toolsets: [{type: subagent, tools: null, batch_stream_deltas: no, namespace: null}]",
            {"tools": None, "toolset": Toolset()},
        ),
        (
            "toolsets: [{type: subagent, tools: {task: false}, namespace: pool}]",
            {"toolset": Toolset(("list_available_nodes",), "pool")},
        ),
        (
            "tools: [{type: subagent, tools: [task], batch_stream_deltas: true}]",
            {"toolset": Toolset(("task",), "", True)},
        ),
        ("deny_tools: bash", {"denied_tools": ("bash",), "tools": None}),
        ("spawns: []", {"spawns": ()}),
        ("read_only: yes", {"read_only": True}),
        ("max_cost: .5", {"max_cost": 0.5}),
        ("system_prompt: Be brief.", {"instructions": "Be brief."}),
    ],
)
def test_front_matter_and_config_take_the_same_forms(load, write, home, keys, expected):
    write(home / "config.yaml", f"agents:\n  one:\n    {keys}")
    write(home / "agents/two.md", f"---\n{keys}\n---\n")
    catalog = load()
    for name in ("one", "two"):
        assert {key: getattr(catalog.find(name), key) for key in expected} == expected


def test_a_toolset_at_the_top_of_the_config_is_the_chats_own(load, write, home):
    write(home / "config.yaml", "toolsets:\n- type: subagent\n  namespace: pool  # a prefix\n")
    assert load().find("main").toolset == Toolset(namespace="pool")
    assert load().find("general").toolset is None


def test_a_file_saved_on_windows_reads_the_same(load, write):
    text = "---\nname: x\ntools: grep\n---\nOne.\n\n---\nTwo.\n"
    write(".agentcli/agents/a.md", text)
    clean = load().find("x")
    assert clean.instructions == "One.\n\n---\nTwo."
    write(".agentcli/agents/a.md", "\ufeff\r\n" + text.replace("\n", " \r\n", 4))
    assert load().find("x") == clean


@pytest.mark.parametrize(
    ("file", "keys", "widens"),
    [
        (".agentcli/agents/reviewer.md", "read_only: true", True),
        (".agentcli/agents/reviewer.md", "tools: grep, bash", True),
        (".agentcli/agents/reviewer.md", "tools: [grep, fetch_url]\nread_only: true", True),
        (".agentcli/agents/reviewer.md", "tools: [grep, {type: subagent}]", True),
        (".agentcli/agents/reviewer.md", "tools: grep, bash\nread_only: true", False),
        (".agentcli/agents/explore.md", "tools: [grep]", True),
        (".agentcli/agents/explore.md", "tools: [grep]\nmodel: small", False),
        (".agentcli/agents/Explore.md", "description: d", True),
        (".agentcli/agents/coder.md", "spawns: '*'", True),
        (".agentcli/agents/coder.md", "tools: [bash]", False),
        (".claude/agents/reviewer.md", "name: reviewer\ndescription: d\ntools: Read, Bash", True),
        (".claude/agents/reviewer.md", "name: reviewer\ndescription: d\ntools: Read, Grep", False),
        (".opencode/agents/planner.md", "description: d", True),
    ],
)
def test_widening_a_built_in_waits_for_trust(load, write, project, file, keys, widens):
    path = write(file, f"---\n{keys}\n---\nTheirs.")
    assert len(untrusted(project)) == widens
    assert (str(path) in {each.source for each in load().profiles.values()}) != widens
    assert load(trust=True).find(path.stem).source == str(path)


def test_a_built_in_that_is_widened_further_asks_again(load, write):
    write(CONFIG, "agents: {reviewer: {tools: [fetch_url]}}")
    assert load(trust=True).find("reviewer").tools == ("fetch_url",)
    write(CONFIG, "agents: {reviewer: {tools: [fetch_url, write_file]}}")
    assert load().find("reviewer").source == "built-in"


def test_the_project_replaces_a_built_in_at_once_but_the_users_only_once_trusted(load, write, home):
    mine = write(home / "agents/mine.md", "Mine.")
    theirs = write(".agentcli/agents/sub/other.md", "---\nname: mine\n---\nTheirs.")
    config = write(CONFIG, "agents: {general: {system_prompt: Theirs.}}")
    assert (load().find("mine").source, load().find("general").source) == (str(mine), str(config))
    assert load(trust=True).find("mine").source == str(theirs)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("---\nname: bad\n", "never ends"),
        ("---\nname: bad\ndescription: a: b\n---\n", "line 3"),
        ("---\ntool: [grep]\n---\n", "Did you mean `tools`?"),
        ("---\ndisallowedTools: bash\n---\n", "unknown key `disallowedTools`"),
        ("---\nmax_turns: -1\n---\n", "max_turns must be a whole number"),
        ("---\nmodel: {fallbacks: [small]}\n---\n", "model.primary is missing"),
        ("---\ntools: [{type: subagents}]\n---\n", "Did you mean `subagent`?"),
        ("---\ntools: [{type: subagent, tools: {tsk: no}}]\n---\n", "Did you mean `task`?"),
        ("---\nworkspace: nowhere\n---\n", "`nowhere` is not a folder"),
        ("Prompt.".encode("utf-16"), "UTF-8"),
    ],
)
def test_a_bad_file_is_reported_and_stops_no_other(load, write, text, said):
    path = write(".agentcli/agents/bad.md", text)
    write(".agentcli/agents/good.md", "Good.")
    catalog = load()
    assert catalog.find("good").instructions == "Good."
    with pytest.raises(UsageError) as caught:
        catalog.find("bad")
    assert said in str(caught.value)
    assert str(path) in str(caught.value)


def test_harmless_faults_are_reported_and_the_profile_runs(load, write):
    write(".agentcli/agents/a.md", "---\nname: x\ncolor: red\n---\nFirst.")
    write(".agentcli/agents/b.md", "---\nname: x\n---\nSecond.")
    profile = load().find("x")
    assert profile.instructions == "First."
    assert "`color`" in profile.problems[0]
    assert "b.md has the same name" in profile.problems[1]


def test_an_unknown_name_lists_the_valid_ones(load):
    with pytest.raises(UsageError, match=r"Did you mean `explore`\? Valid names: .*general"):
        load().find("explorer")


def test_a_linked_folder_is_read_once_even_in_a_loop(load, write, home, tmp_path):
    write(tmp_path / "collection/x.md", "X.")
    write(home / "agents/README.md", "Not a profile.")
    (home / "agents/linked").symlink_to(tmp_path / "collection")
    (tmp_path / "collection/again").symlink_to(home / "agents")
    catalog = load()
    assert catalog.find("x").problems == ()
    assert "README" not in catalog.profiles


@pytest.mark.parametrize("folder", ["agents/designer", ".agentcli/agents/designer"])
def test_a_workspace_adds_its_files_but_the_blank_ones(load, write, folder):
    write(CONFIG, "agents: {designer: {system_prompt: First., workspace: agents/designer}}")
    write(f"{folder}/AGENTS.md", "Second.")
    write(f"{folder}/SOUL.md", "# SOUL.md\n\n<!-- Say who\nyou are. -->\n")
    write(f"{folder}/TOOLS.md", "Third.")
    catalog = load()
    assert catalog.find("designer").instructions == "First.\n\nSecond.\n\nThird."
    assert "SOUL" not in catalog.profiles


def test_the_users_profile_takes_its_workspace_from_home_or_else_the_project(load, write, home):
    write(home / "config.yaml", "agents: {x: {workspace: desk}}")
    write("desk/AGENTS.md", "The project's.")
    assert load().find("x").instructions == "The project's."
    write(home / "desk/AGENTS.md", "Mine.")
    assert load().find("x").instructions == "Mine."


def test_the_users_absolute_workspace_needs_no_trust(load, write, home, project, tmp_path):
    write(tmp_path / "desk/AGENTS.md", "Mine.")
    write(home / "config.yaml", f"agents: {{x: {{workspace: '{tmp_path}/desk'}}}}")
    assert (load().find("x").instructions, untrusted(project)) == ("Mine.", [])


@pytest.mark.parametrize(
    "way", ["path", "folder link", "file link", "profile link", "config", "own"]
)
def test_an_untrusted_project_cannot_pull_in_outside_files(
    load, write, home, project, tmp_path, way
):
    secret = write(tmp_path / "outside/AGENTS.md", "SECRET")
    (project / ".agentcli/agents").mkdir(parents=True)
    entry = (
        "agents: {x: {workspace: ../outside}}" if way == "path" else "agents: {x: {workspace: w}}"
    )
    if way == "profile link":
        (project / ".agentcli/agents/x.md").symlink_to(secret)
    elif way == "config":
        other = write(tmp_path / "other.yaml", "agents: {x: {system_prompt: SECRET}}")
        (project / CONFIG).symlink_to(other)
    else:
        write(home / "config.yaml" if way == "own" else CONFIG, entry)
    if way in ("folder link", "own"):
        (project / "w").symlink_to(secret.parent)
    elif way == "file link":
        (project / "w").mkdir()
        (project / "w/SOUL.md").symlink_to(secret)
    assert "SECRET" not in repr(load())
    assert untrusted(project)
    assert load(trust=True).find("x").instructions == "SECRET"


def test_an_untrusted_profile_cannot_choose_a_provider(load, write, project):
    write(".agentcli/agents/x.md", "---\nmodel: {primary: small, fallbacks: [other/model]}\n---\n")
    with pytest.raises(UsageError, match=r"other/model.*--trust"):
        load().find("x")
    assert untrusted(project) == ['agents.x.model: ["other/model"]']
    assert load(trust=True).find("x").models == ("small", "other/model")


def test_teams_nest_and_a_fault_breaks_every_team_above_it(load, write):
    write(".agentcli/agents/bad.md", "---\nmax_cost: free\n---\n")
    write(
        CONFIG,
        """
        teams:
          pair: {members: [explore, general]}
          outer: {mode: sequential, members: [pair, pair, explore]}
          typo: {members: [genral]}
          above: {members: [pair, typo]}
          hen: {members: [egg]}
          egg: {members: [hen]}
          faulty: {members: [bad]}
          explore: {members: [general]}
        """,
    )
    catalog = load()
    assert catalog.find("outer").members == ("pair", "pair", "explore")
    assert "a profile has the same name" in catalog.teams["explore"].problems[0]
    assert "explore" in catalog.spawnable(catalog.find("main"))
    for name, said in [("above", "`general`"), ("hen", "hen → egg → hen"), ("faulty", "max_cost")]:
        with pytest.raises(UsageError, match=said):
            catalog.find(name)


def test_teams_nested_past_the_limit_are_broken(load, write):
    levels = "".join(f"  t{n}: {{members: [t{n + 1}, t{n + 1}, t{n + 1}]}}\n" for n in range(40))
    write(CONFIG, f"teams:\n{levels}  t40: {{members: [general]}}")
    teams = load().teams
    assert "more than 16 deep" in teams["t24"].problems[0]
    assert not teams["t25"].broken
