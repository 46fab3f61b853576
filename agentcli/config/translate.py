"""Other programs' tool names and Claude Code's permission rules, in our words."""

import os
import re
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Literal

from agentcli.errors import UsageError

# One of an agent's or a skill's own rules. The last that matches wins, and `pass` leaves the
# decision to the session.
Ruling = tuple[Literal["allow", "pass", "ask", "deny"], str]
OUTSIDE = "outside"  # as the rule of a `deny`: every path outside the project

# In lower case: Claude Code's and OpenCode's, then Gemini CLI's.
_OTHER_NAMES = {
    "read_file": "read notebookread read_file read_many_files",
    "write_file": "write write_file",
    "edit_file": "edit multiedit patch apply_patch replace",
    "glob": "glob ls list list_directory",
    "grep": "grep grep_search search_file_content",
    "find_symbol": "lsp",
    "bash": "bash run_shell_command",
    "job": "bashoutput killshell killbash",
    "fetch_url": "webfetch web_fetch",
    "web_search": "websearch google_web_search",
    "spawn_agent": "agent task",
    "todo": "todowrite taskcreate taskupdate write_todos",
    "ask_user": "askuserquestion question ask_user",
    "use_skill": "skill activate_skill",
}
TOOL_NAMES = {other: ours for ours, others in _OTHER_NAMES.items() for other in others.split()}
AGENT_NAMES = {"general-purpose": "general", "Explore": "explore", "Plan": "planner"}
# Tools of ours that would give back what taking the first away took.
KIN = {"read_file": ("query_data",), "grep": ("find_symbol",)}

_RULE = re.compile(r"([\w*-]+)\s*(?:\((.*)\))?", re.DOTALL)
_ITEM = re.compile(r"[^\s,;(]+(?:\((?:[^()]|\([^()]*\))*\)?)?")


def items(value: object) -> list[str]:
    """The entries of a list, or of a text with commas or spaces outside its brackets."""
    if isinstance(value, list):
        return [item for each in value for item in items(each)]
    if isinstance(value, dict):
        raise UsageError("expected a list of names, or names with commas between them")
    return [] if value is None else _ITEM.findall(str(value))


def tools_named(name: str) -> list[str]:
    """Ours for a name, which may have wildcards. An MCP tool's stays as it is."""
    if name.startswith("mcp__"):
        return [name]
    if name.lower() in TOOL_NAMES:
        return [TOOL_NAMES[name.lower()]]
    found = (ours for other, ours in TOOL_NAMES.items() if fnmatchcase(other, name.lower()))
    return [*dict.fromkeys(found), *(["mcp__*"] if name == "*" else [])]


def split_rule(text: str) -> tuple[str, str]:
    """Its tool and its pattern, which is empty for the whole tool."""
    if "\0" in text or not (match := _RULE.fullmatch(text.strip())):
        raise UsageError(f"`{text}` is not a rule, such as Bash(git diff *)")
    pattern = (match[2] or "").strip()
    return match[1], "" if pattern == "*" else pattern


def claude_rules(text: str, anchor: Path, *, restricts: bool) -> list[str]:
    """`anchor` is where a path with one leading slash starts. Raises UsageError."""
    name, pattern = split_rule(text)
    if not (tools := tools_named(name)):
        raise UsageError(f"there is no tool like `{name}` here")
    if not restricts and "*" in re.sub(r"^(mcp__[\w-]+?__).*", r"\1", name):
        raise UsageError(f"`{text}` allows tools by a wildcard, which needs an MCP server's name")
    if not pattern:
        return tools
    match tools[0]:
        case "bash" | "use_skill":
            return [f"{tools[0]}({pattern})"]
        case "spawn_agent":
            return [f"spawn_agent({AGENT_NAMES.get(pattern, pattern)})"]
        case "fetch_url" if host := re.fullmatch(r"domain:\s*([\w*.-]+)", pattern):
            return [f"fetch_url({host[1]})"]
        case "read_file" | "glob" | "grep" if restricts or name.lower() == "read":
            return [f"read_file({_path(pattern, anchor, restricts)})"]
        case "edit_file" | "write_file" if restricts or name.lower() == "edit":
            return [f"edit_file({_path(pattern, anchor, restricts)})"]
    if restricts:  # what cannot be told apart is restricted whole
        return tools
    raise UsageError(f"`{text}` has a pattern that {name} does not take")


def literal(path: str) -> str:
    """The pattern that matches this path alone."""
    return re.sub(r"[\\*?\[\]{}]", r"\\\g<0>", path)


def _path(pattern: str, anchor: Path, restricts: bool) -> str:
    """From gitignore's syntax, in which braces are plain and a bare name stands at any depth."""
    pattern = re.sub(r"(?<!\\)[{}]", r"\\\g<0>", pattern)
    if pattern.startswith("//"):
        return pattern[1:]
    if pattern.startswith("/"):
        return literal(os.fspath(anchor)).rstrip("/") + pattern
    bare = pattern.removeprefix("./").removesuffix("/**") if restricts else pattern
    anywhere = "/" not in bare.rstrip("/") and bare.rstrip("/") not in ("", "~", ".", "..", "**")
    return f"**/{pattern.removeprefix('./')}" if anywhere else pattern
