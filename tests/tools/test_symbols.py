import re

import pytest

from agentcli.errors import ToolError
from agentcli.tools.symbols import find_symbol

# A line that defines `target` ends in DEF, which is taken off before the file is written.
SOURCES = {
    "a.py": """target = 1 DEF
class A:
    @property
    def target(self): DEF
        target = 2
        def target(): pass DEF
# def target(): pass
target()""",
    "a.ts": """export const target = () => 1; DEF
interface target {} DEF
class A { target() { DEF
  const target = 2; } }
target();""",
    "a.jsx": """function target() { return <b/>; } DEF
exports.target = function () {}; DEF
x = { target: () => 1 }; DEF
y = { target: 1 };""",
    "a.go": """package a
type target struct{} DEF
func (s *S) target() { DEF
  target() }
const target = 1 DEF""",
    "a.rs": """struct target; DEF
impl target {
  fn target(&self) {} DEF
}
macro_rules! target { () => {} } DEF""",
    "a.c": """#define target 1 DEF
static int *
target(int a) { DEF
  return target(a); }
typedef struct { int a; } target; DEF
int other(struct target *target) { return 0; }""",
    "a.h": """class target { DEF
  void target() {} DEF
};
void K::target() {} DEF
void target::other() {}""",
    "A.java": "class A {\n@Override\nvoid target() {} DEF\nint target; DEF\nint x = target; }",
    "a.cs": "namespace N { class A {\nvoid target() { DEF\ntarget(); } } }",
    "a.kt": "class A {\nfun target() { DEF\ntarget()\n}\n}",
    "a.swift": "class A {\nfunc target() { DEF\ntarget() } }",
    "a.scala": "object A {\ndef target = 1 DEF\nval x = target }",
    "a.rb": "module M\nclass A\ndef self.target; end DEF\nend\nend\nA.target",
    "a.php": "<?php class A {\nfunction target() {} DEF\n}\ntarget();",
    "a.lua": "function M.target() end DEF\nlocal function target()end DEF\nfunction target.x()end",
    "a.sh": "target() { :; } DEF\ntarget",
}


def places(result):
    return re.findall(r"^([^:\n]+:\d+):", result.text, re.MULTILINE)


async def test_definitions_and_no_uses_are_found_in_each_language(agent, project):
    expected = []
    for name, source in sorted(SOURCES.items()):
        (project / name).write_text(source.replace(" DEF", "") + "\n")
        expected += [f"{name}:{n}" for n, row in enumerate(source.split("\n"), 1) if "DEF" in row]
    assert places(await find_symbol.function(agent, "target")) == expected


async def test_ignored_denied_and_linked_files_are_left_out(agent, project):
    for name in ("a.py", "built/a.py", "private/a.py", "../outside.py"):
        (project / name).parent.mkdir(exist_ok=True)
        (project / name).write_bytes(b"\xef\xbb\xbfdef total():\r\n    pass\r\n")
    (project / "link.py").symlink_to("../outside.py")
    (project / ".gitignore").write_text("built/\n")
    (project / "sgconfig.yml").write_text("not: [valid")
    assert (
        await find_symbol.function(agent, "Cart.total()")
    ).text == "a.py:1:def total():  [to line 2]"
    assert agent.trail.seen == {str(project / "a.py"): [(1, 1)]}
    with pytest.raises(ToolError, match="denies"):
        await find_symbol.function(agent, "total", path="private/a.py")


async def test_a_miss_a_flood_and_a_pattern_say_what_to_do(agent, project):
    (project / "a.py").write_text("used()\n" + "def f(): pass\n" * 150)
    assert "the name is in 1 source file" in (await find_symbol.function(agent, "used")).text
    flood = await find_symbol.function(agent, "f")
    assert len(places(flood)) == 100 and "Narrow the search" in flood.text
    with pytest.raises(ToolError, match="not a name"):
        await find_symbol.function(agent, "def f.*")


async def test_a_file_that_cannot_be_parsed_is_not_passed_over_in_silence(agent, project):
    (project / "a.c").write_bytes(b"/* caf\xe9 */ int f() {}")
    assert "also in 1 file" in (await find_symbol.function(agent, "f")).text
