"""Rules, such as `bash(git diff *)`, and what each one covers."""

import os
import re
import shlex
from collections.abc import Sequence
from fnmatch import fnmatchcase
from functools import lru_cache
from pathlib import Path

from msgspec import Struct

from agentcli.config.places import real
from agentcli.config.translate import literal
from agentcli.errors import ToolError, UsageError
from agentcli.policy import globs
from agentcli.policy.action import Access

LEAVE = "leave_sandbox"  # its rules are written like those of bash

# A pattern is about the target, so it binds every tool with that access: edit_file(src/**) also
# covers write_file, and read_file(...) covers searches and the files that a command reads.
ACCESS = {
    "read_file": Access.READ,
    "grep": Access.READ,
    "glob": Access.READ,
    "find_symbol": Access.READ,
    "query_data": Access.READ,
    "edit_file": Access.EDIT,
    "write_file": Access.EDIT,
    "bash": Access.COMMAND,
    LEAVE: Access.COMMAND,
    "fetch_url": Access.FETCH,
    "web_search": Access.SEARCH,
    "spawn_agent": Access.SPAWN,
}
_OTHER_NAMES = {"read": "read_file", "edit": "edit_file", "write": "write_file", "shell": "bash"}
_RULE = re.compile(r"(mcp__[\w.*-]+|[\w.-]+)\s*(?:\((?!\s*\))([^\0\ud800-\udfff]*)\))?")
_WILD = re.compile(r"[*?\[{\\]")


class Rule(Struct, frozen=True):
    tool: str
    pattern: str = ""  # none: the whole tool
    unless: tuple["Rule", ...] = ()  # its exceptions, which only a run's own rules have

    def __str__(self) -> str:
        return f"{self.tool}({self.pattern})" if self.pattern else self.tool

    @property
    def access(self) -> Access | None:
        return ACCESS.get(self.tool)

    def covers_path(self, path: Path, roots: Sequence[Path], widely: bool) -> bool:
        """Whether the pattern names the path or a folder above it.

        Rules that restrict are read `widely`: in any letter case, and a bare name at any depth.
        """
        if self.unless and self.pattern == "**":  # all but these, inside the project or not
            return True
        return any(
            globs.matcher(pattern, widely)(f"{path}/")
            for root in roots
            for pattern in _absolute(self.pattern, root, widely)
        )

    def start(self, root: Path) -> Path:
        """The folder or file at which a restricting pattern's wildcards begin."""
        return real(_split(_at_any_depth(self.pattern), root)[0])

    def covers_text(self, text: str) -> bool:
        """For a profile's name or a search, in any letter case."""
        return fnmatchcase(text.lower(), self.pattern.lower() or "*")

    def covers_words(self, words: Sequence[str]) -> bool:
        """Whether the pattern matches one simple command. A last ` *` also matches nothing."""
        line = "\0".join(words)
        return any(fnmatchcase(line, pattern) for pattern in self._for_commands())

    def covers_reordered(self, words: Sequence[str]) -> bool:
        """Whether it matches with its options placed otherwise: `rm -rf *` and `rm a -f -r`."""
        options, others = _options_apart(words)
        for pattern in self._for_commands():
            wanted, rest = _options_apart(pattern.split("\0"))
            given = all(any(fnmatchcase(option, each) for option in options) for each in wanted)
            if wanted and given and fnmatchcase("\0".join(others), "\0".join(rest)):
                return True
        return False

    def goes_on_from(self, words: Sequence[str]) -> bool:
        """Whether more words after these could make a command that the pattern matches."""
        return any(
            all(map(fnmatchcase, words, pattern.split("\0"))) for pattern in self._for_commands()
        )

    def _for_commands(self) -> list[str]:
        return _word_patterns(self.pattern) if self.tool == "bash" and self.pattern else []


def names_tool(pattern: str, name: str) -> bool:
    """MCP tools are also named by a pattern: `mcp__git__*`, or `mcp__git` for short."""
    if not pattern.startswith("mcp__"):
        return pattern == name
    pattern = pattern.replace(".", "_")  # as in the names of their tools
    return fnmatchcase(name, pattern if "__" in pattern[5:] else f"{pattern}__*")


def parse_rule(text: str) -> Rule:
    match = _RULE.fullmatch(text.strip())
    if not match:
        raise UsageError(
            f"{text!r} is not a permission rule. Write a tool's name, with or without a pattern: "
            "spawn_agent, bash(git diff *), edit_file(src/**)."
        )
    rule = Rule(match[1], (match[2] or "").strip())
    if rule.access in (Access.READ, Access.EDIT) and rule.pattern:
        try:
            globs.matcher(rule.pattern)
        except ToolError as error:
            raise UsageError(f"In a permission rule, {error}") from None
    if rule.access:
        return rule
    # A mistyped deny rule that silently matched nothing would leave a hole.
    from difflib import get_close_matches

    name = rule.tool.lower()
    near = get_close_matches(_OTHER_NAMES.get(name, name), ACCESS, 1, cutoff=0.75)
    if near or rule.pattern:
        advice = f"Did you mean {near[0]}?" if near else f"These take one: {', '.join(ACCESS)}."
        fault = "names no tool" if near else "has a pattern for a tool that takes none"
        raise UsageError(f"The permission rule {text!r} {fault}. {advice}")
    return rule


@lru_cache(maxsize=1024)
def _absolute(pattern: str, root: Path, widely: bool) -> list[str]:
    """The pattern from the top of the file system, taking in all that lies below a match."""
    if widely:
        pattern = _at_any_depth(pattern)
    start, rest = _split(pattern, root)
    if widely or not rest:
        rest = [*rest, "**"]
    # Paths are judged once resolved. An allow rule must not follow a link out of the project.
    follow = widely or pattern.split("/")[0] in ("", "..", "~")
    starts = {os.path.normpath(start), *([os.path.realpath(start)] if follow else [])}
    return ["/".join([literal(start).rstrip("/"), *rest]) for start in starts]


def _at_any_depth(pattern: str) -> str:
    bare = "/" not in pattern.rstrip("/") and pattern not in ("~", "~/", ".", "..", "/")
    return f"**/{pattern}" if bare else pattern


def _options_apart(words: Sequence[str]) -> tuple[list[str], list[str]]:
    """Up to four letters after one dash are taken for as many options."""
    options, others = list[str](), list[str]()
    for word in words:
        if re.fullmatch(r"-[A-Za-z]{2,4}", word):
            options += [f"-{letter}" for letter in word[1:]]
        else:
            (options if word.startswith("-") else others).append(word)
    return options, others


def _split(pattern: str, root: Path) -> tuple[Path, list[str]]:
    names = os.path.expanduser(pattern).rstrip("/").split("/")  # noqa: PTH111
    fixed = next((i for i, name in enumerate(names) if _WILD.search(name)), len(names))
    return Path(root, "/".join([*names[:fixed], ""])), names[fixed:]


@lru_cache(maxsize=1024)
def _word_patterns(pattern: str) -> list[str]:
    try:
        words = shlex.split(re.sub(r":\*$", " *", pattern))  # other agents write `git diff:*`
    except ValueError:
        return []
    words = [os.path.expanduser(word) for word in words]  # noqa: PTH111
    whole = "\0".join(re.sub(r"[\[?]", r"[\g<0>]", word) for word in words)
    return [whole, whole.removesuffix("\0*")]
