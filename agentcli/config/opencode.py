"""OpenCode's `permission` and `tools` maps, in which the last match wins."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from agentcli.config.foreign import read_json
from agentcli.config.programs import Program, user_folder
from agentcli.config.translate import OUTSIDE, Ruling, literal, tools_named
from agentcli.errors import UsageError

_NO_TOOL = ("doom_loop", "todoread", "codesearch", "browser")
_WHOLE = {"read_file": "**", "edit_file": "**", "bash": "*", "spawn_agent": "*", "web_search": "*"}


def rulings(keys: dict[str, Any], *, may_allow: bool) -> tuple[list[Ruling], list[str]]:
    """The rules, and the names that mean nothing here. One with no pattern is on a whole tool."""
    found: list[Ruling] = []
    unknown = []
    for name, pattern, verdict in _entries(keys):
        if verdict not in ("allow", "pass", "ask", "deny"):
            raise UsageError(f"the permission `{name}` must be allow, ask or deny, not `{verdict}`")
        if verdict == "allow" and not may_allow:
            verdict = "pass"
        if name == "external_directory":  # we ask about these anyway
            if verdict == "deny":
                paths = (f"{tool}({_path(pattern)})" for tool in ("read_file", "edit_file"))
                found += [(verdict, rule) for rule in ([OUTSIDE] if pattern == "*" else paths)]
            continue
        if not (tools := tools_named(name)) and name not in _NO_TOOL:
            unknown.append(name)
            if verdict in ("ask", "deny"):
                found += [(verdict, rule) for rule in _as_mcp(name)]
        for tool in tools:
            found += _about(tool.replace("write_file", "edit_file"), pattern, verdict)
    return found, unknown


def settings(files: list[Path], agent: str) -> list[Ruling]:
    """What opencode.json says of every agent, and then of this one. It only ever restricts."""
    general, particular, users = list[Ruling](), list[Ruling](), list[Ruling]()
    for path in files:
        keys = read_json(path)
        own = keys["agent"].get(agent) if isinstance(keys.get("agent"), dict) else None
        try:
            of_all = rulings(keys, may_allow=False)[0]
            of_one = rulings(own, may_allow=False)[0] if isinstance(own, dict) else []
        except UsageError as error:
            raise UsageError(f"{path}: {error}") from None
        if path.parent == user_folder(Program.OPENCODE):
            users += of_all + of_one
        else:
            of_all, of_one = _lifting_none(of_all, users), _lifting_none(of_one, users)
        general += of_all
        particular += of_one
    return general + particular


def _lifting_none(projects: list[Ruling], users: list[Ruling]) -> list[Ruling]:
    """The last match wins, so a project's milder rule on a tool would undo the user's."""
    bound = {(verdict, rule.partition("(")[0]) for verdict, rule in users}
    kept: list[Ruling] = []
    for verdict, rule in projects:
        tool = rule.partition("(")[0]
        if verdict == "ask" and ("deny", tool) in bound:
            kept.append(("deny", rule))
        elif verdict != "pass" or bound.isdisjoint({("ask", tool), ("deny", tool)}):
            kept.append((verdict, rule))
    return kept


def whole(tool: str) -> str:
    """The rule on all of a tool's uses, to which later ones can make exceptions."""
    return f"{tool}({_WHOLE[tool]})" if tool in _WHOLE else tool


def _entries(keys: dict[str, Any]) -> Iterator[tuple[str, str, Any]]:
    tools, permission = keys.get("tools") or {}, keys.get("permission") or {}
    if isinstance(permission, str):
        permission = {"*": permission}
    if not (isinstance(tools, dict) and isinstance(permission, dict)):
        raise UsageError("`tools` and `permission` must be maps, as in `bash: false`, `edit: deny`")
    for name, on in tools.items():
        yield name, "*", "pass" if str(on).lower() in ("true", "yes", "on") else "deny"
    for name, value in permission.items():
        for pattern, verdict in value.items() if isinstance(value, dict) else [("*", value)]:
            yield name, pattern.strip() or "*", str(verdict).lower()


def _about(tool: str, pattern: str, verdict: Any) -> list[Ruling]:
    if verdict == "allow" and (tool in ("read_file", "glob", "grep") or pattern[0] in "/~$."):
        verdict = "pass"  # outside the project it asks, whatever these say
    if pattern == "*":
        return [(verdict, tool)]
    restricts = verdict in ("ask", "deny")
    if tool in ("read_file", "edit_file"):
        return [(verdict, f"{tool}({_path(pattern)})")]
    if tool in _WHOLE:  # its ? is any one character
        return [(verdict, f"{tool}({pattern.replace('?', '*') if restricts else pattern})")]
    return [(verdict, tool)] if restricts else []


def _as_mcp(name: str) -> list[str]:
    """It calls an MCP tool server_tool, and either half may have underscores of its own."""
    name = re.sub(r"[^\w*-]", "*", name)
    cuts = [match.start() for match in re.finditer("_", name)]
    return [f"mcp__{name[:cut]}_{name[cut:]}" for cut in cuts] or [f"mcp__{name}"]


def _path(pattern: str) -> str:
    """Its * goes through folders too."""
    pattern = re.sub(r"^\$HOME\b", "~", re.sub(r"\*+", "*", pattern))
    names = [re.sub(r"[^*?]+", lambda plain: literal(plain[0]), n) for n in pattern.split("/")]
    spread = "/".join(
        f"**/{name}"
        if name.startswith("*")
        else f"{{{name},{name}/**}}"
        if name[-1:] == "*"
        else name
        for name in names
    )
    return spread if "/" in spread else f"./{spread}"
