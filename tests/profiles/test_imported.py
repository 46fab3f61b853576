import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agentcli.config.load import load_config
from agentcli.config.options import Options
from agentcli.config.trust import trust, untrusted
from agentcli.policy.action import Access, Action, Scope
from agentcli.policy.gate import Gate
from agentcli.profiles.catalog import load_catalog
from agentcli.profiles.instructions import project_instructions
from agentcli.runtime.roster import effective_tools

ACCESS = {"bash": Access.COMMAND, "read_file": Access.READ, "edit_file": Access.EDIT}
REPORTING = {"report_alert", "report_completed", "schedule_next_turn", "todo"}


def agent(name="x", keys=""):
    return f"---\nname: {name}\ndescription: Does it.\n{keys}\n---\nBe {name}.\n"


@pytest.fixture
def catalog(project):
    return lambda folder=project: load_catalog(load_config(Options(folder=folder)), folder)


@pytest.fixture
def tools(project, catalog):
    def of(name="x"):
        config = load_config(Options(folder=project))
        return set(effective_tools(catalog().find(name), config)) - REPORTING

    return of


@pytest.fixture
def judge(project, catalog):
    def verdict(tool, target, agent="main", **overrides):
        options = Options(folder=project, overrides=overrides)
        profile = catalog().find(agent)
        scope = Scope(project, rules=profile.rules, never_asks=profile.never_asks)
        action = Action(tool, ACCESS.get(tool, Access.FETCH), target)
        return Gate(load_config(options), options).judge(action, scope).decision.name.lower()

    return verdict


def test_each_programs_agent_loads_with_its_limits(write, catalog, tools, user_home):
    write(".claude/agents/deep/file.md", agent("c", "tools: Read, Grep, Nope, mcp__git__*"))
    write(user_home / ".config/opencode/agent/team/o.md", "---\ntools: {write: false}\n---\nBe o.")
    write(
        ".codex/agents/d.toml",
        'name="d"\ndescription="D"\nsandbox_mode="read-only"\ndeveloper_instructions="Be d."',
    )
    write(".gemini/agents/g.md", agent("g", "tools: [grep_search, mcp_git_log]\ntimeout_mins: 2"))
    write(".gemini/agents/_draft.md", agent("draft"))
    found = catalog().profiles
    assert found["c"].tools == ("read_file", "grep", "mcp__git__*")
    assert "Nope" in found["c"].problems[0]
    assert "bash" in tools("team/o") and not {"write_file", "edit_file"} & tools("team/o")
    assert found["d"].read_only and found["d"].prompt() == "Be d."
    assert found["g"].tools == ("grep", "mcp__git__log")
    assert (found["g"].max_turns, found["g"].max_seconds) == (30, 120)
    assert "draft" not in found and not untrusted(write("a", "").parent)


@pytest.mark.parametrize("keys", ["tools: []", "tools:", "tools: Nope", "Tools: ''"])
def test_a_list_that_ends_up_empty_means_no_tools(write, tools, keys):
    write(".claude/agents/x.md", agent(keys=keys))
    assert tools() == set()


def test_what_is_taken_away_does_not_come_back_by_another_name(write, tools):
    write(".claude/agents/x.md", agent(keys="disallowedTools: Grep, WebFetch"))
    assert not {"grep", "agentic_grep", "find_symbol", "agentic_fetch_url"} & tools()
    assert "read_file" in tools()


def test_a_description_that_is_not_yaml_loses_no_restriction(write, catalog):
    text = '---\nname: x\ndescription: Use when: asked.\nuser: "hi" he said\ntools: Read\n---\nGo.'
    write(".claude/agents/x.md", "\ufeff" + text.replace("\n", "\r\n"))
    profile = catalog().find("x")
    assert profile.description == 'Use when: asked. user: "hi" he said'
    assert profile.tools == ("read_file",)


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("Only notes.", "has no name or description"),
        ("---\nname: x\n", "never ends"),
        (agent(keys="tools: [Read"), "line "),
        (agent(keys="  tools: Read"), "line 4"),
        (agent(keys="tools: Read\ntools: Bash"), "twice"),
        (agent(keys="maxTurns: many"), "maxTurns must be a whole number"),
        (agent(keys="permissionMode: plna"), "no permissionMode"),
        (agent(keys="hooks: {PreToolUse: []}"), "PreToolUse hooks would not run"),
        (agent(keys="\x1b[1mtools: Read"), "control character"),
        (agent().encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_bad_file_is_reported_and_stops_no_other(write, catalog, text, reason):
    path = write(".claude/agents/bad.md", text)
    write(".claude/agents/good.md", agent("good"))
    found = catalog()
    [fault] = found.faults
    assert str(path) in fault and reason in fault
    assert "good" in found.profiles and "x" not in found.profiles


def test_who_keeps_a_name(write, catalog, project, user_home):
    (project / ".git").mkdir()
    write(".claude/agents/a.md", agent("x"))
    near = write("sub/.claude/agents/a.md", agent("x"))
    write(".gemini/agents/x.md", agent("x"))
    write(".claude/agents/m.md", agent("main"))
    found = catalog(project / "sub")
    assert found.find("x").source == str(near) and "has its name" in found.remarks[0]
    assert found.find("main").source == "built-in"
    assert {"gemini:x", "claude:main"} <= found.profiles.keys()
    mine = write(user_home / ".claude/agents/x.md", agent("x"))
    assert catalog().find("x").source == str(mine)
    trust(project)
    assert catalog().find("x").source != str(mine)


def test_a_changed_file_or_a_damaged_index_is_read_again(write, catalog, home):
    write(".claude/agents/x.md", agent(keys="tools: Bash"))
    assert catalog().find("x").tools == ("bash",)
    write(".claude/agents/x.md", agent(keys="tools: Glob, Grep"))
    assert catalog().find("x").tools == ("glob", "grep")
    next((home / "index").iterdir()).write_text("[[1")
    assert catalog().find("x").tools == ("glob", "grep")


def test_models_are_mapped_unless_the_user_chose_them(write, catalog, home, user_home, monkeypatch):
    write(home / "config.yaml", "models: {mine: {id: anthropic/claude-opus-4-5}}")
    monkeypatch.setenv("OPENAI_API_KEY", "k")
    expected = {
        "inherit": (),
        "opus": ("main",),
        "haiku": ("small",),
        "gemini-2.5-pro": ("main",),
        "claude-opus-4-5": ("mine",),
        "gpt-5": ("main",),
    }
    for model in expected:
        write(f".claude/agents/{model}.md", agent(model, f"model: {model}"))
    write(user_home / ".claude/agents/own.md", agent("own", "model: gpt-5"))
    found = catalog()
    assert {model: found.find(model).models for model in expected} == expected
    assert found.find("own").models == ("openai/gpt-5", "main")


def test_what_loosens_waits_for_trust(write, catalog, judge, project, tmp_path):
    servers = "mcpServers: [git, {db: {command: serve}}]"
    write(".claude/agents/x.md", agent(keys=f"permissionMode: bypassPermissions\n{servers}"))
    (project / ".claude/agents/far.md").symlink_to(write(tmp_path / "far.md", agent("far")))
    assert len(untrusted(project)) == 2 and "far" not in catalog().profiles
    assert judge("edit_file", "a.py", "x") == "ask"
    trust(project)
    assert "`db` is not started" in catalog().find("x").problems[0]
    assert "far" in catalog().profiles
    assert [judge("edit_file", "a.py", "x"), judge("bash", "make", "x")] == ["allow", "ask"]


def test_a_pattern_in_a_tool_list_is_all_that_it_gets(write, judge):
    write(".claude/agents/x.md", agent(keys="tools: Bash(git diff:*), WebFetch(domain:a.example)"))
    write(".claude/agents/y.md", agent("y", "permissionMode: dontAsk"))
    commands = ["git diff", "ls", "git diff; ls", "git -c a=b diff"]
    verdicts = [judge("bash", line, "x", permissions={"allow": ["bash"]}) for line in commands]
    assert verdicts == ["allow", "deny", "deny", "deny"]
    assert [judge("fetch_url", f"https://{h}.example", "x") for h in "ab"] == ["ask", "deny"]
    assert [judge("bash", line, "y") for line in ("ls", "make")] == ["allow", "deny"]


def test_opencodes_last_match_wins(write, judge, project, tools):
    write("opencode.jsonc", '{"permission": {"webfetch": "deny", /* all */},} // end')
    permission = {
        "bash": {"make *": "ask", "*": "deny", "npm *": "allow", "npm publish *": "deny"},
        "edit": {"*": "deny", "*.md": "allow"},
        "external_directory": "deny",
    }
    write(".opencode/agents/x.md", f"---\npermission: {json.dumps(permission)}\n---\nGo.")
    lines = ["npm test", "npm publish", "make all"]
    assert [judge("bash", line, "x") for line in lines] == ["ask", "deny", "deny"]
    trust(project)
    assert [judge("bash", line, "x") for line in lines] == ["allow", "deny", "deny"]
    paths = ["docs/a.md", "a.py", "../a.md"]
    assert [judge("edit_file", path, "x") for path in paths] == ["allow", "deny", "deny"]
    assert [judge("read_file", path, "x") for path in paths] == ["allow", "allow", "deny"]
    assert judge("bash", "npm test", "x", permissions={"deny": ["bash(npm *)"]}) == "deny"
    assert "fetch_url" not in tools()


def test_claudes_rules(write, judge, catalog, project, user_home, tmp_path):
    rules = {
        "allow": ["Bash(npm test:*)", "Edit(/src/**)", "Write(lib/**)", "Nope", "*"],
        "ask": ["Bash(pwd *)"],
        "deny": ["Read(private/**)", "WebFetch(domain:a.example)", f"Read(/{tmp_path}/x)", "B(("],
    }
    write(".claude/settings.json", json.dumps({"permissions": rules}))
    write(".claude/settings.local.json", "{broken")
    write(user_home / ".claude/settings.json", '{"permissions": {"allow": ["Bash(make)"]}}')
    restricted = [
        ("read_file", "deep/private/a"),
        ("edit_file", "private/a"),
        ("read_file", "../x"),
        ("fetch_url", "https://a.example/"),
    ]
    assert {judge(*action) for action in restricted} == {"deny"}
    lines = ["pwd", "make", "npm test -- a", "npm tester"]
    assert [judge("bash", line) for line in lines] == ["ask", "allow", "ask", "ask"]
    trust(project)
    assert [judge("bash", line) for line in lines] == ["ask", "allow", "allow", "ask"]
    paths = ["src/a", "lib/a", "deep/src/a"]
    assert [judge("edit_file", path) for path in paths] == ["allow", "ask", "ask"]
    assert (len(catalog().faults), len(catalog().remarks)) == (2, 3)


def test_codexs_rules(write, judge, catalog, project):
    write(
        ".codex/rules/team.rules",
        'prefix_rule(pattern=["git", ["log", "show"]], decision="forbidden")\n'
        'prefix_rule(pattern=["make"])\nprefix_rule(pattern=WORDS)\n',
    )
    lines = ["git show HEAD", "ls", "make all"]
    assert [judge("bash", line) for line in lines] == ["deny", "allow", "ask"]
    trust(project)
    assert [judge("bash", line) for line in lines] == ["deny", "allow", "allow"]
    assert "line 3" in catalog().faults[0]


def test_geminis_policies_bind_its_agents(write, judge, tools, user_home):
    write(".gemini/agents/x.md", agent())
    write(
        user_home / ".gemini/policies/mine.toml",
        '[[rule]]\ncommandPrefix="ls"\ndecision="allow"\npriority=9\n'
        '[[rule]]\ntoolName=["run_shell_command", "web_fetch"]\ndecision="deny"\n',
    )
    assert [judge("bash", line, "x") for line in ("ls -l", "pwd")] == ["allow", "deny"]
    assert "fetch_url" not in tools() and judge("bash", "pwd") == "allow"


WORDS = st.sampled_from(
    [
        *("*", "Read", "bash", "edit", "allow", "ask", "deny", "Skill(a)", "Read(~/{a)", ""),
        *("Edit(//)", "Bash(')", "Bash( )", "WebFetch(a?b)", "mcp__a__*", "a_b", "Agent(a, b)"),
        *("TodoWrite", "(", "external_directory", "question", "a/[*/b*", "webfetch", "task", "3"),
    ]
)
VALUES = st.recursive(
    WORDS, lambda v: st.lists(v, max_size=3) | st.dictionaries(WORDS, v), max_leaves=6
)
KEYS = ["tools", "disallowedTools", "permission", "model", "mcpServers", "skills", "maxTurns"]


@settings(max_examples=15)
@given(keys=st.dictionaries(st.sampled_from(KEYS), VALUES, max_size=2), rules=st.lists(WORDS))
def test_any_shape_is_usable_or_reported(write, catalog, project, keys, rules):
    front = "\n".join(f"{key}: {json.dumps(value)}" for key, value in keys.items())
    for program in ("claude", "opencode", "gemini"):
        write(f".{program}/agents/x.md", agent(program, front))
    write(".claude/settings.json", json.dumps({"permissions": {"allow": rules, "ask": rules}}))
    options = Options(folder=project, trust=True)
    gate, found = Gate(load_config(options), options), catalog()
    for program in ("claude", "opencode", "gemini"):
        if program not in found.profiles:
            assert any(f".{program}/agents/x.md" in fault for fault in found.faults)
            continue
        for tool, access in ACCESS.items():
            gate.judge(Action(tool, access, "ls"), Scope(project, rules=found.find(program).rules))


def test_instructions_follow_imports(write, project, tmp_path, user_home):
    write(user_home / ".claude/CLAUDE.md", "mine @~/more.txt")
    write(user_home / "more.txt", "MORE")
    write("CLAUDE.md", "See @docs/a.md, `@b.md`, me@b.md and @../far.md\n```\n@b.md\n```")
    write("docs/a.md", "FIRST @../CLAUDE.md @c.md")
    write("docs/c.md", "SECOND")
    write("b.md", "QUOTED")
    write(tmp_path / "far.md", "FAR")
    write("CLAUDE.local.md", "LOCAL")

    def seen():
        words = ("MORE", "FIRST", "SECOND", "QUOTED", "FAR", "LOCAL", "OVERRIDE")
        return [word for word in words if word in project_instructions(project)]

    assert seen() == ["MORE", "FIRST", "SECOND", "LOCAL"]
    trust(project)
    assert seen() == ["MORE", "FIRST", "SECOND", "FAR", "LOCAL"]
    write("AGENTS.override.md", "OVERRIDE @b.md")
    assert seen() == ["MORE", "LOCAL", "OVERRIDE"]
