"""Makes a profile of another program's agent, with no more than that program would give it."""

import os
import re
from pathlib import Path
from typing import Any

from msgspec import Struct

from agentcli.config import gemini, opencode
from agentcli.config.check import checked
from agentcli.config.installed import Installed
from agentcli.config.loosening import EDITING_MODES
from agentcli.config.programs import Program
from agentcli.config.schema import Amount, Config, Count
from agentcli.config.translate import (
    AGENT_NAMES,
    KIN,
    OUTSIDE,
    TOOL_NAMES,
    Ruling,
    claude_rules,
    items,
    split_rule,
    tools_named,
)
from agentcli.config.trust import NEEDS_TRUST
from agentcli.errors import UsageError
from agentcli.profiles.profile import Profile

_SMALL = re.compile(r"\b(?:haiku|mini|nano|flash|lite|spark|small)\b", re.I)
_MAKERS = {"claude": "anthropic", "gpt": "openai", "gemini": "gemini"}
_USED = {
    Program.CLAUDE: "tools disallowedtools permissionmode maxturns skills isolation",
    Program.OPENCODE: "tools permission mode steps maxsteps disable",
    Program.CODEX: "sandboxmode",
    Program.GEMINI: "tools kind maxturns timeoutmins",
}


class Setting(Struct, frozen=True):
    """What an agent's file is read against."""

    config: Config
    root: Path
    opencode: list[Path]  # its settings files, whose permissions its agents start from


def import_agent(entry: Installed, setting: Setting, *, trusted: bool) -> Profile:
    """Raises UsageError for a fault that must keep the agent from running."""
    keys, problems = entry.keys, list[str]()
    try:
        match entry.program:
            case Program.CLAUDE:
                fields = _claude(entry, setting.root, problems, trusted=trusted)
            case Program.OPENCODE:
                fields = _opencode(entry, setting.opencode, problems, trusted=trusted)
            case Program.CODEX:
                fields = _codex(keys)
            case _:
                fields = _gemini(entry, problems)
    except UsageError as error:
        raise UsageError(f"{entry.path}: {str(error).rstrip('.')}.") from None
    if not trusted:
        problems.append(f"What it pre-approves {NEEDS_TRUST}")
    for name in _own_servers(keys.get("mcpservers")):
        problems.append(f"Its own MCP server `{name}` is not started. Add it to .mcp.json.")
    used = f"model mcpservers {_USED[entry.program]}".split()
    wanted = str(keys.get("model") or "inherit").strip()
    return Profile(
        name=entry.name,
        source=entry.path,
        description=entry.description,
        file=entry,
        models=_models(wanted, setting.config, users_own=not entry.in_project),
        wanted_model="" if wanted == "inherit" else wanted,
        ignored=tuple(entry.spelling.get(key, key) for key in keys if key not in used),
        problems=tuple(problems),
        **fields,
    )


def refuse_guards(entry: Installed) -> None:
    if "pretooluse" in str(entry.keys.get("hooks", "")).lower():
        raise UsageError(
            "its PreToolUse hooks would not run, and it would go unguarded. "
            "Move them to the settings, or write them as rules"
        )


def _claude(entry: Installed, root: Path, problems: list[str], *, trusted: bool) -> dict[str, Any]:
    refuse_guards(entry)
    keys, mode = entry.keys, str(entry.keys.get("permissionmode") or "default").lower()
    if mode not in ("default", "manual", "plan", "dontask", *EDITING_MODES):
        raise UsageError(f"there is no permissionMode `{keys['permissionmode']}`")
    rules: list[Ruling] = [("allow", "edit_file")] if trusted and mode in EDITING_MODES else []
    fields = _listed_tools(items(keys["tools"]), root, rules, problems) if "tools" in keys else {}
    denied = []
    for text in items(keys.get("disallowedtools")):
        if not tools_named(split_rule(text)[0]):
            problems.append(f"There is no tool like `{text}` to take away.")
            continue
        for rule in claude_rules(text, root, restricts=True):
            if rule.startswith("use_skill") or "(" not in rule:
                denied.append(rule.partition("(")[0])
            else:
                rules.append(("deny", rule))
    return fields | {
        "denied_tools": _with_kin(denied),
        "rules": tuple(rules),
        "read_only": mode == "plan",
        "never_asks": mode == "dontask",
        "isolated": str(keys.get("isolation")).lower() == "worktree",
        "skills": tuple(items(keys.get("skills"))),
        "max_turns": _number(entry, "maxturns", Count),
    }


def _listed_tools(
    texts: list[str], root: Path, rules: list[Ruling], problems: list[str]
) -> dict[str, Any]:
    """With a pattern, as in Bash(git *), a tool is had for those uses alone."""
    if "*" in texts:
        return {}
    whole: list[str] = []
    partly: dict[str, list[str]] = {}
    for text in texts:
        try:
            name, pattern = split_rule(text)
            if not (tools := tools_named(name)) or (pattern and tools == ["use_skill"]):
                raise UsageError(f"there is no tool like `{text}` here")
            if not pattern:
                whole += tools
            elif tools == ["spawn_agent"]:
                agents = [AGENT_NAMES.get(each, each) for each in items(pattern)]
                partly.setdefault(tools[0], []).extend(agents)
            else:
                passed = claude_rules(text, root, restricts=False)
                partly.setdefault(tools[0], []).extend(passed)
        except UsageError as error:
            problems.append(f"Left out of its tools: {error}.")
    partly = {tool: uses for tool, uses in partly.items() if tool not in whole}
    names = tuple(dict.fromkeys([*whole, *partly]))
    spawns = partly.pop("spawn_agent", None)
    for tool, uses in partly.items():
        rules.append(("deny", "fetch_url(*)" if tool == "fetch_url" else opencode.whole(tool)))
        rules += [("pass", rule) for rule in uses]
    return {"tools": names, "spawns": None if spawns is None else tuple(spawns)}


def _opencode(
    entry: Installed, files: list[Path], problems: list[str], *, trusted: bool
) -> dict[str, Any]:
    own, unknown = opencode.rulings(entry.keys, may_allow=trusted)
    problems += [f"There is no tool like `{name}` here." for name in unknown]
    return _last_match_wins([*opencode.settings(files, entry.name), *own]) | {
        "for_person": str(entry.keys.get("mode")).lower() == "primary",
        "max_turns": _number(entry, "steps", Count) or _number(entry, "maxsteps", Count),
    }


def _last_match_wins(rulings: list[Ruling]) -> dict[str, Any]:
    by_tool: dict[str, list[Ruling]] = {}
    for verdict, rule in rulings:
        tool, _, pattern = rule.partition("(")
        # One on the whole tool overrides all that came before.
        by_tool[tool] = [*(by_tool.get(tool, ()) if pattern else ()), (verdict, rule)]
    denied, rules = [], list[Ruling]()
    for tool, found in by_tool.items():
        (verdict, first), *later = found
        verdicts = {verdict for verdict, _ in found}
        if tool in ("use_skill", "todo", "ask_user", "job"):  # the gate never asks about these
            denied += (
                [tool] if "deny" in verdicts or (tool, verdict) == ("use_skill", "ask") else []
            )
        elif first == tool != OUTSIDE and verdicts == {"deny"}:
            denied += [tool, "write_file"] if tool == "edit_file" else [tool]
        elif first == tool and (tool == "bash" if verdict == "allow" else later):
            rules += [(verdict, opencode.whole(tool)), *later]
        else:
            rules += found
    return {"denied_tools": _with_kin(denied), "rules": tuple(rules)}


def _codex(keys: dict[str, Any]) -> dict[str, Any]:
    modes = ("read-only", "workspace-write", "danger-full-access")
    if (mode := str(keys.get("sandboxmode", modes[1])).strip().lower()) not in modes:
        raise UsageError(f"sandbox_mode must be one of {', '.join(modes)}, not `{mode}`")
    return {"read_only": mode == "read-only"}


def _gemini(entry: Installed, problems: list[str]) -> dict[str, Any]:
    if str(entry.keys.get("kind", "local")).lower() != "local":
        raise UsageError("it is a remote agent, and agentcli runs only local ones")
    names = map(gemini.tool_name, items(entry.keys.get("tools", "*")))
    kept = [name for name in names if TOOL_NAMES.get(name.lower()) != "spawn_agent"]  # as there
    fields, rules = _last_match_wins(gemini.policies(entry.name)), list[Ruling]()
    return (
        fields
        | _listed_tools(kept, Path(), rules, problems)
        | {
            "rules": (*rules, *fields["rules"]),
            "max_turns": _number(entry, "maxturns", Count) or 30,
            "max_seconds": 60.0 * (_number(entry, "timeoutmins", Amount) or 10),
        }
    )


def _number(entry: Installed, key: str, kind: Any) -> Any:
    value = entry.keys.get(key)
    return None if value is None else checked(value, kind, "a limit", entry.spelling.get(key, key))


def _with_kin(denied: list[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(name for tool in denied for name in (tool, *KIN.get(tool, ()))))


def _own_servers(written: Any) -> list[str]:
    """Those that it defines. A name alone is of one that is set up elsewhere."""
    entries = written if isinstance(written, list) else [written]
    return [name for entry in entries if isinstance(entry, dict) for name in entry]


def _models(wanted: str, config: Config, *, users_own: bool) -> tuple[str, ...]:
    """A project's file can choose only among the models that the user has named."""
    if wanted == "inherit":
        return ()
    maker, _, name = wanted.rpartition("/")
    chosen = {each: each for each in (config.model, config.small_model) if each}
    for known, model_id in (chosen | {k: model.id for k, model in config.models.items()}).items():
        if wanted == known or name == model_id.rpartition("/")[2]:
            return (known,)
    stand_in = "small" if _SMALL.search(name) else "main"
    maker = {"google": "gemini"}.get(maker, maker) or _MAKERS.get(name.partition("-")[0], "")
    if users_own and maker in _MAKERS.values() and os.environ.get(f"{maker.upper()}_API_KEY"):
        return (f"{maker}/{name}", stand_in)
    return (stand_in,)
