"""Gemini CLI's tool names, and the user's policies, which bind its agents here too."""

import re
from typing import Any

from agentcli.config.foreign import read_toml
from agentcli.config.programs import Program, user_folder
from agentcli.config.translate import Ruling, tools_named
from agentcli.errors import UsageError

_VERDICTS: dict[str, Any] = {"allow": "pass", "ask_user": "ask", "deny": "deny"}
_PLAIN = {"toolName", "mcpName", "commandPrefix", "decision", "priority", "subagent"}


def tool_name(name: str) -> str:
    """It writes an MCP tool as mcp_server_tool."""
    return re.sub(r"^mcp_(?!_)([^_]+)_?", r"mcp__\1__", name).replace("mcp__*__", "mcp__*")


def policies(agent: str) -> list[Ruling]:
    """From the lowest priority up. Where a condition has no like here, all of the tool is bound."""
    found: list[tuple[float, Ruling]] = []
    for path in sorted((user_folder(Program.GEMINI) / "policies").glob("*.toml")):
        try:
            for rule in read_toml(path).get("rule", []):
                if rule.get("subagent", agent) == agent and "default" in (
                    rule.get("modes") or ["default"]
                ):
                    found += [(float(rule.get("priority", 0)), each) for each in _rulings(rule)]
        except (AttributeError, KeyError, TypeError, ValueError):
            raise UsageError(
                f"{path}: each [[rule]] needs a toolName, and a decision of allow, ask_user or deny"
            ) from None
    order = list(_VERDICTS.values())  # at one priority, the stricter wins
    return [ruling for _, ruling in sorted(found, key=lambda f: (f[0], order.index(f[1][0])))]


def _rulings(rule: dict[str, Any]) -> list[Ruling]:
    verdict = _VERDICTS[rule["decision"]]
    if verdict == "pass" and rule.keys() - _PLAIN - {"modes"}:
        return []
    if "commandPrefix" in rule:
        return [(verdict, f"bash({prefix.strip()} *)") for prefix in _all(rule["commandPrefix"])]
    names = _all(rule.get("toolName", "run_shell_command" if "commandRegex" in rule else "*"))
    if server := rule.get("mcpName"):
        names = [f"mcp__{server}__{name}" for name in names]
    names = [re.sub(r"[^\w*-]", "*", tool_name(name)) for name in names]
    return [(verdict, tool) for name in names for tool in tools_named(name)]


def _all(value: str | list[str]) -> list[str]:
    return value if isinstance(value, list) else [value]
