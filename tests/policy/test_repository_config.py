import subprocess

import pytest

from agentcli.config.options import Options
from agentcli.config.schema import Config
from agentcli.policy.action import Access, Action, Decision, Scope
from agentcli.policy.gate import Gate


@pytest.mark.parametrize(
    ("file", "setting", "asks"),
    [
        ("config", "[core]\n\tfsmonitor = true", False),
        ("config", '[filter "lfs"]\n\tclean = git-lfs clean -- %f', False),
        ("config", "[core]\n\tFSMonitor = touch made", True),
        ("config", '[diff "x"] textconv = ./run', True),
        ("config", '[filter "lfs"]\n\tclean = git-lfs clean; ./run', True),
        ("config", "[include]\n\tpath = ../more", True),
        ("modules/lib/config", "[core]\n\tfsmonitor = ./run", True),
    ],
)
def test_git_asks_where_the_repository_names_a_program(project, file, setting, asks):
    subprocess.run(["git", "init", "-q"], cwd=project, check=True)
    (project / ".git/modules/lib").mkdir(parents=True)
    (project / ".git/modules/lib/HEAD").touch()
    with (project / ".git" / file).open("a") as config:
        config.write(f"{setting}\n")
    gate = Gate(Config(), Options(folder=project))
    verdict = gate.judge(Action("bash", Access.COMMAND, "git status"), Scope(project))
    assert verdict.decision is (Decision.ASK if asks else Decision.ALLOW)
