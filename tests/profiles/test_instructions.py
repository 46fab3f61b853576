import pytest

from agentcli.config.trust import trust, untrusted
from agentcli.errors import UsageError
from agentcli.profiles.instructions import project_instructions


def test_the_users_come_first_then_each_folder_from_the_root_down(write, home, project, tmp_path):
    (project / ".git").mkdir()
    write(tmp_path / "AGENTS.md", "above the repository")
    write(home / "AGENTS.md", "mine")
    write("AGENTS.md", "\ufeffroot\r\n")
    write("CLAUDE.md", "shadowed")
    write("a/CLAUDE.md", "middle")
    write("a/b/AGENTS.md", " \n")
    write("a/b/c/agents.md", "nearest")
    write("a/b/c/d/AGENTS.md", "below")
    text = project_instructions(project / "a/b/c")
    assert text.split("\n\n")[1::2] == ["mine", "root", "middle", "nearest"]
    assert "a/CLAUDE.md" in text


def test_no_files_give_no_text(project):
    assert project_instructions(project) == ""


def test_a_link_to_a_page_of_the_project_needs_no_trust(write, project):
    (project / "AGENTS.md").symlink_to(write("docs/agents.md", "linked"))
    assert "linked" in project_instructions(project)


@pytest.mark.parametrize("target", ["../notes.md", ".env"])
def test_a_link_to_anything_else_waits_for_trust(write, project, target):
    path = write(target, "SECRET").resolve()
    (project / "AGENTS.md").symlink_to(target)
    assert project_instructions(project) == ""
    assert untrusted(project) == [f"a prompt reads the file {path}"]
    trust(project)
    assert "SECRET" in project_instructions(project)


def test_too_much_is_refused_and_never_cut_short(write, home, project):
    write(home / "AGENTS.md", "x" * 50_000)
    write("AGENTS.md", "x" * 150_001)
    with pytest.raises(UsageError, match=r"limit of 200,000\. Shorten .*project/AGENTS\.md"):
        project_instructions(project)
