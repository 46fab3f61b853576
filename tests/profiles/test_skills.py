import pytest

from agentcli.config.schema import Config
from agentcli.config.trust import trust
from agentcli.events import Answer, Status
from agentcli.profiles.catalog import load_catalog
from agentcli.profiles.template import expand
from tests.endpoint import call


def skill(about="Does it.", keys="", body="STEPS"):
    return f"---\ndescription: {about}\n{keys}\n---\n{body}\n"


@pytest.mark.parametrize(
    ("path", "text", "filled"),
    [
        (".claude/commands/x.md", r"$0|$ARGUMENTS[1]|$150|\$0|$HOME", "a|b c|$150|$0|$HOME"),
        (
            ".claude/commands/x.md",
            "---\narguments: one\n---\n$one !`ls $2` a!`b`",
            "a <ls !`d`> a!`b`",
        ),
        (".claude/commands/x.md", "Go.", 'Go.\n\nARGUMENTS: a "b c" !`d`'),
        (".claude/commands/x.md", "```!\nls\n```\n$ARGUMENTS", '<ls>\na "b c" !`d`'),
        (".opencode/command/x.md", "$1|$2", "a|b c !`d`"),
        (".gemini/commands/x.toml", "prompt='!{e {a} {{args}}}'", "<e {a} 'a \"b c\" !`d`'>"),
        (".gemini/commands/x.toml", "prompt='See @{a b}'", 'See @"a b"\n\n/x a "b c" !`d`'),
        (".agents/skills/x/SKILL.md", "!`ls` $0", "!`ls` a"),
    ],
)
def test_each_programs_placeholders(write, project, path, text, filled):
    write(path, text)
    pieces = expand(*load_catalog(Config(), project).command_in('/X a "b c" !`d`'), {})
    assert "".join(f"<{p.text}>" if p.is_command else p.text for p in pieces) == filled


async def test_a_skill_is_named_in_the_prompt_and_read_when_used(
    write, open_session, endpoint, user_home
):
    write(user_home / ".claude/skills/pdf/SKILL.md", skill("Fills forms."))
    notes = write(user_home / ".claude/skills/pdf/refs/a.md", "REFERENCE")
    secret = write(user_home / ".claude/skills/pdf/.env", "SECRET")
    write(".claude/skills/ship/SKILL.md", skill(keys="disable-model-invocation: true"))
    uses = [call("use_skill", name=name) for name in ("pdf", "ship")]
    reads = [call("read_file", path=str(path)) for path in (notes, secret)]
    endpoint.script("go", uses, reads, "Done.")
    await (await open_session(yes=False, interactive=False)).ask("go")
    first, _, last = endpoint.requests
    assert "- pdf: Fills forms." in first.system and "look_up" not in first.tools
    assert "STEPS" not in first.system and "ship" not in first.system
    assert last.history.count("STEPS") == 1
    assert "REFERENCE" in last.history and "SECRET" not in last.history


async def test_hundreds_are_looked_up_and_not_listed(write, open_session, endpoint):
    endpoint.script("bare", "Done.")
    await (await open_session()).ask("bare")
    for n in range(200):
        about = "Tunes Postgres queries." if n == 77 else "Helps with the usual queries."
        write(f".claude/agents/{n}.md", skill(about, f"name: specialist-{n}", f"BODY-{n}"))
        write(f".agents/skills/technique-{n}/SKILL.md", skill(about))
    spawn = call("spawn_agent", goal="tune", agent="specialist-77", wait=True)
    endpoint.script("full", call("look_up", query="postgres query tuning"), spawn, "Done.")
    endpoint.script("tune", "Tuned.")
    await (await open_session()).ask("full")
    bare, full, found, child, _ = endpoint.requests
    assert not {"look_up", "use_skill"} & set(bare.tools)
    assert full.size - bare.size < 800 and "200 skills" in full.system
    assert [line.split(":")[0] for line in found.last.splitlines()[:2]] == [
        "skill technique-77",
        "agent specialist-77",
    ]
    assert "BODY-77" in child.system


async def test_a_commands_shell_goes_through_the_gate(write, open_session, endpoint, project):
    write("notes.txt", "MENTIONED")
    write(".claude/commands/git/mark.md", "!`touch $0 && echo PRINTED` @notes.txt")
    endpoint.script("/git:mark", "Done.")
    session = await open_session(yes=False)
    session.send("/git:mark one")
    session.answer((await session.question()).id, Answer(approved=False))
    assert (await session.settled()).status is Status.FAILED and not endpoint.requests
    session.send("/git:mark two")
    question = await session.question()
    assert question.subject == "touch two && echo PRINTED"
    session.answer(question.id, Answer(approved=True))
    await session.settled()
    assert (project / "two").exists() and not (project / "one").exists()
    assert "PRINTED" in endpoint.requests[0].history and "MENTIONED" in endpoint.requests[0].last


async def test_allowed_tools_need_trust_and_last_one_turn(write, open_session, endpoint, project):
    keys = "allowed-tools: Bash(touch *)\ndisallowed-tools: TodoWrite, Glob"
    write(".claude/commands/mark.md", skill(keys=keys, body="!`touch a`"))
    root = await (await open_session(yes=False, interactive=False)).ask("/mark")
    assert "--allow 'bash(touch a)'" in root.activity and not (project / "a").exists()
    trust(project)
    first = [call("bash", command="touch b"), call("glob", pattern="*")]
    endpoint.script("/mark", first, "Done.", call("bash", command="touch c"), "Done.")
    session = await open_session(yes=False, interactive=False)
    await session.ask("/mark")
    await session.ask("again")
    assert [(project / name).exists() for name in "abc"] == [True, True, False]
    assert "rules glob out" in await session.history()


async def test_a_forked_command_runs_in_its_agent(write, open_session, endpoint):
    write(".claude/skills/dig/SKILL.md", skill(keys="context: fork\nagent: Explore"))
    endpoint.script("/dig", "Found.")
    endpoint.script("Found.", "Done.")
    session = await open_session()
    await session.ask("/dig here")
    assert session.run("a1").agent == "explore" and "STEPS" in endpoint.requests[0].last


async def test_an_agents_own_rules_and_skills_reach_its_run(write, open_session, endpoint, project):
    write(".claude/skills/pdf/SKILL.md", skill())
    keys = "name: x\nskills: [pdf]\ndisallowedTools: Bash(touch *), Read(a.txt)"
    write(".claude/agents/x.md", skill(keys=keys, body="Be x."))
    write("a.txt", "HIDDEN")
    calls = [call("bash", command="touch b"), call("grep", pattern="HID")]
    endpoint.script("go", calls, "Done.")
    await (await open_session(agent="x")).ask("go")
    assert "STEPS" in endpoint.requests[0].system and not (project / "b").exists()
    assert "HIDDEN" not in endpoint.requests[1].history


async def test_a_subfolders_instructions_come_once_with_a_read(write, open_session, endpoint):
    write("api/CLAUDE.md", "USE-TABS @../.env")
    write(".env", "SECRET")
    write("web/AGENTS.md", "ELSEWHERE")
    write("api/v1/a.py", "a")
    write(".claude/rules/all.md", "ALWAYS")
    write(".claude/rules/python.md", "---\npaths: api/**/*.{py,pyi}, lib/**\n---\nTYPED")
    write(".claude/rules/css.md", "---\npaths: ['**/*.css']\n---\nELSEWHERE")
    read = call("read_file", path="api/v1/a.py")
    endpoint.script("go", read, read, "Done.")
    await (await open_session()).ask("go")
    first, second, last = endpoint.requests
    assert "ALWAYS" in first.system
    for word in ("USE-TABS", "TYPED"):
        assert word not in first.system and word in second.history
        assert last.history.count(word) == 1
    assert "SECRET" not in last.history and "ELSEWHERE" not in last.history
