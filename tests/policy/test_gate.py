import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agentcli.config.options import Options
from agentcli.config.schema import Config, ModeConfig, Permissions
from agentcli.errors import UsageError
from agentcli.policy.action import Access, Action, Scope
from agentcli.policy.gate import Gate
from agentcli.policy.rules import ACCESS


@pytest.fixture(autouse=True)
def files(project):
    for name in ("a", "b", "src/c.py", ".env", ".git/config", "../outside"):
        (project / name).parent.mkdir(exist_ok=True)
        (project / name).write_text("b\na\n")
    (project / "link").symlink_to("../outside")


@pytest.fixture
def judge(project):
    def judge(target, tool="bash", mode="agent", yes=False, dirs=(), read_only=False, **rules):
        modes = {"own": ModeConfig(spawn=("explore",), approve_spawns=False)}
        config = Config(mode=mode, modes=modes, permissions=Permissions(**rules))
        judge.gate = Gate(config, Options(folder=project, yes=yes, add_dirs=dirs))
        action = Action(tool, ACCESS[tool], target, read_only=target == "explore")
        judge.verdict = judge.gate.judge(action, Scope(project, read_only))
        return judge.verdict.decision.name

    return judge


@pytest.mark.parametrize(
    ("mode", "expected"),
    [
        ("agent", "ASK ASK ASK ASK"),
        ("edit", "ALLOW ASK ASK ASK"),
        ("auto", "ALLOW ASK ALLOW ALLOW"),
        ("plan", "DENY DENY DENY ASK"),
        ("ask", "DENY DENY DENY DENY"),
        ("own", "ASK ASK DENY ALLOW"),
    ],
)
def test_modes_and_yes(judge, mode, expected):
    calls = [("a", "edit_file"), ("make", "bash")]
    calls += [("general", "spawn_agent"), ("explore", "spawn_agent")]
    assert " ".join(judge(*call, mode) for call in calls) == expected
    with_yes = "ALLOW ASK ALLOW ALLOW" if mode == "auto" else expected.replace("ASK", "ALLOW")
    assert " ".join(judge(*call, mode, True) for call in calls) == with_yes


def test_a_read_only_scope_holds_against_rules_and_yes(judge):
    for call in [("a", "edit_file"), ("touch a", "bash"), ("> a", "bash"), ("x", "spawn_agent")]:
        assert judge(*call, "edit", True, read_only=True, allow=("bash",)) == "DENY"
    assert judge.verdict.reason.endswith("must be too.")
    assert judge.verdict.advice == "Do the work yourself."


def test_paths(judge, project):
    for path in (".env", "link", "src/../../outside"):
        assert judge(path, "read_file", allow=("read_file(**)",)) == "ASK"
    assert judge("link", "read_file", dirs=(project.parent,)) == "ALLOW"
    assert judge("../home/config.yaml", "read_file", dirs=(project.parent,)) == "ASK"
    assert judge(".env", "read_file", allow=("read_file(.env)",)) == "ALLOW"
    assert judge(".git/hooks/x", "write_file", "edit", allow=("edit_file(**)",)) == "ASK"
    assert judge("src/new.py", "write_file", allow=("edit_file(src/**)",)) == "ALLOW"
    assert judge("a", "write_file", allow=("edit_file(src/**)",)) == "ASK"
    assert judge("SRC/c.py", "write_file", yes=True, deny=("edit_file(src)",)) == "DENY"
    with pytest.raises(UsageError, match="Did you mean bash"):
        judge("ls", deny=("Bash(rm *)",))


@pytest.mark.parametrize(
    "line",
    [
        *("ls -la", "cat a | sort -u | head -n 5", "git status --short", "git log --oneline -5"),
        *("cd src && cat ../a 2>/dev/null", "grep -rn '/api/' src", "sed -n 1,5p a", "wc src/*.py"),
        *("find . -name '*.py' -type f", "git diff HEAD~1 -- src 2>&1", "ls # note"),
        *("git -C src status -uno", "git remote -v", "git grep -n /api/", 'grep -E "a$|b" a'),
        *("git branch --merged main", "jq -r .env a", "sed 's/a/b/g' a", "test -f a && echo y"),
        *("python --version", "command -v git"),
    ],
)
def test_reading_commands_run(judge, line):
    assert judge(line, mode="plan") == "ALLOW"


@pytest.mark.parametrize(
    "line",
    [
        *(f"git status {joint} touch m" for joint in ("&&", ";", "||", "|", "&", "\n")),
        *(
            "ls $(rm a)",
            "ls `rm a`",
            "ls <(rm a)",
            "find . -delete",
            "ls\n\\rm a",
            "ls > a",
            "ls (",
        ),
        *("find . -del\\\nete", "find . 2>/dev/null -delete", "sort -o a b", "uniq a b", "./ls"),
        *("sed -i 1p a", "git branch x", "git diff --output=a", "X=1 ls", "cat <<E\n`rm a`\nE"),
        *("git -C .. log", "git -C src branch x", "git grep -O a", "jq env a", "jq . .env"),
        *("sed 's/a/b/w m' a", "sed s/a/b/e a", "command rm a", "git remote add x y"),
        *("cat .env", "cat .e*", "cat link", "cat < .env", "grep -r a .", "cd .. && cat outside"),
        *("git show HEAD:.env", "cat $HOME/x", "cat .{env,x}", "git status > .git/config"),
    ],
)
def test_other_commands_ask(judge, line):
    assert judge(line, allow=("bash(git status *)", "bash(cat *)")) == "ASK"


@pytest.mark.parametrize(
    "line",
    [
        *("ls; rm a", "/bin/rm a", "env X=1 rm a", "sh -c 'rm a'", "echo $(rm a)", "$X a"),
        *("for f in a; do rm $f; done", "git -C . push", "cat src/c.py", "cp src/c.py d"),
    ],
)
def test_deny_rules_hold_under_yes(judge, line):
    deny = ("bash(rm *)", "bash(git push *)", "read_file(src/**)")
    assert judge(line, yes=True, allow=("bash",), deny=deny) == "DENY"
    assert judge("make test", yes=True, deny=deny) == "ALLOW"


@pytest.mark.parametrize("rule", ["edit_file(src/**)", "edit_file(*.py)"])
@pytest.mark.parametrize(
    "line",
    [
        *("rm -r .", "rm -fR ../project", "cd src && rm --recursive ..", "sh -c 'rm -rf *'"),
        *("mv ../project ../gone", "chmod -R 0 .", "cp -r ../old/. .", "cp -a ../old/src/ ."),
        *("find -delete", "find . -type f -exec rm {} +", "ls | xargs rm -r", "rsync -a ../old/ ."),
        *("git clean -fd", "git reset --hard", "git -C src checkout -- ..", "git rm -r ."),
    ],
)
def test_a_path_rule_binds_a_command_on_a_folder_above(judge, line, rule):
    assert judge(line, yes=True, allow=("bash",), deny=(rule,)) == "DENY"
    assert judge(line, yes=True) == "ALLOW"


def test_a_path_rule_leaves_other_folders_alone(judge, project):
    for name in ("build/out", "node_modules/x/y.py"):
        (project / name).parent.mkdir(parents=True)
        (project / name).touch()
    deny = ("edit_file(src/**)", "edit_file(*.py)", "edit_file(absent/**)", "read_file(src/**)")
    lines = ["rm -rf build node_modules", "mv a .", "cp -r build ..", "find build -delete"]
    for line in [*lines, "git checkout main", "git clean -n", "chmod -r .", "find . -name a"]:
        assert judge(line, yes=True, deny=deny) == "ALLOW", line
    assert judge("rm -r .", yes=True, deny=("edit_file(absent/**)",)) == "ALLOW"
    assert judge("cp src/c.py c.txt", yes=True, deny=("edit_file(*.py)",)) == "ALLOW"
    assert judge("cp src/c.py build", yes=True, deny=("edit_file(*.py)",)) == "DENY"
    assert judge("rm -r .", allow=("bash(rm *)",), ask=("edit_file(src/**)",)) == "ASK"
    assert judge("git reset --hard", deny=deny) == "ASK"
    for line in ("cp -r . ../copy", "tar cf ../all.tar .", "find . -exec cat {} +"):
        assert judge(line, yes=True, deny=("read_file(src/**)",)) == "DENY"


def test_a_deny_rule_finds_its_options_in_any_order(judge):
    deny = ("bash(rm -rf *)", "bash(git push --force *)")
    for line in ("rm -fr x", "rm -r -f x", "rm x -vrf", "git push origin main --force"):
        assert judge(line, yes=True, deny=deny) == "DENY"
    for line in ("rm -r x", "git push origin", "git fetch --force"):
        assert judge(line, yes=True, deny=deny) == "ALLOW"
    assert judge("rm -fr x", allow=deny) == "ASK"


def test_edit_file_stands_for_both_ways_to_change_a_file(judge):
    assert judge("new", "write_file", allow=("edit_file",)) == "ALLOW"
    assert judge("new", "write_file", yes=True, deny=("edit_file",)) == "DENY"
    assert judge("a", "edit_file", allow=("write_file",)) == "ASK"


def test_a_malformed_rule_is_reported_with_its_file(judge, home):
    (home / "config.yaml").write_text("permissions: {deny: ['bash(rm']}")
    with pytest.raises(UsageError, match=r"config\.yaml: 'bash\(rm' is not"):
        judge("ls", deny=("bash(rm",))


def test_a_saved_rule_covers_only_what_was_approved(judge, project):
    assert judge("export A=1 && touch a") == "ASK"
    assert judge.verdict.rules == ("bash(export A=1)", "bash(touch a)")
    judge.gate.save(judge.verdict.rules)
    assert judge("export A=1 && touch a") == "ALLOW"
    assert judge("export A=1 && rm a") == "ASK"
    assert judge("rm *.pyc") == "ASK" and not judge.verdict.rules


PROGRAMS = ["ls", "cat", "sort", "uniq", "sed", "find", "echo", "grep", "cd", "tee", "rm"]
WORDS = ["a", "b", "src", "*", "-o", "-i", "-n", "1p", "'w a'", "-delete", ">a", "$(rm a)", "#"]
JOINTS = [" ", " ", " ", ";", "&&", "|", "\n", "\n\\", "\\\n", ""]
COMMANDS = st.tuples(st.sampled_from(PROGRAMS), st.lists(st.sampled_from(WORDS), max_size=3))


def test_commands_called_read_only_change_nothing(project):
    gate = Gate(Config(mode="plan"), Options(folder=project))
    ran = set()

    def snapshot():
        return {path: path.lstat().st_mtime_ns for path in project.rglob("*")}

    @settings(max_examples=600)
    @given(st.lists(st.tuples(COMMANDS, st.sampled_from(JOINTS)), min_size=1, max_size=2))
    def check(parts):
        line = "".join(" ".join([name, *words]) + joint for (name, words), joint in parts)
        verdict = gate.judge(Action("bash", Access.COMMAND, line), Scope(project))
        if verdict.decision.name == "ALLOW":
            ran.add(line)
            subprocess.run(["bash", "-c", line], cwd=project, input=b"", capture_output=True)
            assert snapshot() == before

    before = snapshot()
    check()
    assert len(ran) > 20
