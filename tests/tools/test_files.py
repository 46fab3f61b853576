import asyncio
import os
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentcli.errors import ToolError
from agentcli.tools import edits
from tests.tools.conftest import Agent


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (b"x\na\nb\ny\n", b"x\nA\nB\nC\ny\n"),
        (b"x\r\na\r\nb\r\ny\r\n", b"x\r\nA\r\nB\r\nC\r\ny\r\n"),
        (b"x\na\r\nb\ny", b"x\nA\r\nB\r\nC\ny"),
        (b"\xef\xbb\xbfa\nb \xc3\xa9\xff", b"\xef\xbb\xbfA\nB\nC \xc3\xa9\xff"),
    ],
)
async def test_an_edit_follows_the_files_style(agent, project, before, after):
    (project / "f").write_bytes(before)
    result = await agent("edit_file", path="f", old="a\nb", new="A\nB\nC")
    assert (project / "f").read_bytes() == after
    assert (result.summary, agent.trail.changed) == ("+3 -2", [str(project / "f")])
    assert "\n-a\n" in result.diff


@given(st.binary(), st.text("ab\n"), st.text("cé\n"), st.binary(), st.sampled_from(["\n", "\r\n"]))
def test_any_edit_leaves_the_rest_identical(head, middle, new, tail, ending):
    old = f"<<<{middle}>>>"
    data = head + old.replace("\n", ending).encode() + tail
    after = edits.replaced(data, edits.find(data, old), new)
    assert after.startswith(head) and after.endswith(tail)
    assert after[len(head) : len(after) - len(tail)].replace(b"\r\n", b"\n") == new.encode()


async def test_links_and_modes_survive(agent, project):
    script = project / "run.sh"
    script.write_bytes(b"one\r\n")
    script.chmod(0o755)
    (project / "link").symlink_to("run.sh")
    await agent("edit_file", path="link", old="one", new="two")
    await agent("write_file", path="link", content="three\n")
    assert (script.read_bytes(), script.stat().st_mode & 0o777) == (b"three\r\n", 0o755)
    assert (project / "link").is_symlink() and len(list(project.iterdir())) == 2


async def test_siblings_lose_no_edit(project):
    (project / "f").write_text("a b c d e")
    await asyncio.gather(
        *(Agent(project)("edit_file", path="f", old=c, new=c.upper()) for c in "abcde")
    )
    assert (project / "f").read_text() == "A B C D E"


async def test_a_change_made_during_approval_is_kept(agent, project):
    file = project / "f"
    file.write_text("a")
    with pytest.raises(ToolError, match="Read it before"):
        await agent("write_file", path="f", content="x")
    await agent("read_file", path="f")
    agent.on_question = lambda: file.write_text(file.read_text() + " mine")
    with pytest.raises(ToolError, match="has changed"):
        await agent("write_file", path="f", content="x")
    await agent("edit_file", path="f", old="a", new="b")
    assert file.read_text() == "b mine mine"


@pytest.mark.parametrize(
    ("old", "new", "error"),
    [
        ("    cc a", "    cc b", "whitespace differs.*tabs"),
        ("\tcc a", "    cc b", "needs a tab"),
        ("cc", "x", "lines 2, 3"),
        ("", "x", "empty"),
    ],
)
async def test_a_bad_edit_says_how_to_mend_it(agent, project, old, new, error):
    (project / "Makefile").write_text("all:\n\tcc a\n\tcc z\n")
    with pytest.raises(ToolError, match=error):
        await agent("edit_file", path="Makefile", old=old, new=new)


async def test_a_new_syntax_error_is_reported(agent):
    await agent("write_file", path="a/b.py", content="x = 1\n")
    assert "syntax error" in (await agent("edit_file", path="a/b.py", old="1", new="(")).text


async def test_paging_reaches_every_character(agent, project):
    content = ["short", "é" * 9000, *map(str, range(3000))]
    (project / "f").write_text("\n".join(content))
    lines, where = {}, {}
    while where is not None:
        text = (await agent("read_file", path="f", **where)).text
        assert len(text.encode()) <= agent.max_bytes
        for number, line in re.findall(r"^(\d+)\t(.*)", text, re.MULTILINE):
            lines[number] = lines.get(number, "") + line
        where = dict(re.findall(r"(offset|column)=(\d+)", text)) or None
    assert list(lines.values()) == content
    assert agent.trail.seen[str(project / "f")] == [(1, 3002)]


async def test_reading_what_is_not_a_file(agent, project):
    os.mkfifo(project / "pipe")
    for path, error in [("pipe", "regular"), (".", "folder"), ("no", "not exist"), ("\0", "path")]:
        with pytest.raises(ToolError, match=error):
            await agent("read_file", path=path)
    assert (await agent("read_file", path="/tasks/a1/output.md")).text == "1\treport"


async def test_searches_leave_out_ignored_secret_and_denied_files(agent, project):
    for name in ("src/a.py", "b.txt", ".env", "private/c.py", "out.py"):
        (project / name).parent.mkdir(exist_ok=True)
        (project / name).write_bytes(b"x\r\nneedle\r\n")
    (project / ".gitignore").write_text("out.py\n")
    assert (await agent("grep", pattern="needle$")).text == "b.txt:2:needle\nsrc/a.py:2:needle"
    assert (await agent("grep", pattern="needle", glob="*.py")).text == "src/a.py:2:needle"
    assert (await agent("grep", pattern="needle", path="b.txt")).text == "b.txt:2:needle"
    assert (await agent("glob", pattern="**/*.{py,js}")).text == "src/a.py"
    assert (await agent("glob", pattern="*", offset=1)).text == "b.txt\nsrc/a.py"
    assert agent.trail.seen[str(project / "b.txt")] == [(2, 2)]
    with pytest.raises(ToolError, match="unclosed"):
        await agent("grep", pattern="(")


async def test_a_path_from_the_top_of_the_project_is_taken_for_one(agent, project):
    for folder in ("ours-alone", "usr"):
        (project / folder).mkdir()
        (project / folder / "a.txt").write_text("inside")
    assert "inside" in (await agent("read_file", path="/ours-alone/a.txt")).text
    assert str(agent.workspace.resolve("/usr/a.txt")) == "/usr/a.txt"
