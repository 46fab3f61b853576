"""What a project's profile would add to the built-in one whose name it takes."""

import re
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from agentcli.config.files import read_markdown
from agentcli.config.installed import Installed
from agentcli.config.programs import Program
from agentcli.config.translate import items, tools_named
from agentcli.errors import UsageError

BUILT_IN_FOLDER = Path(__file__).parents[1] / "profiles" / "builtin"

_SPAWNING = re.compile("spawn|task|subagent|consult")


def is_built_in(name: str) -> bool:
    return name.lower() in _built_in()  # a rule names a profile in any letter case


def widening(name: str, keys: dict[str, Any]) -> dict[str, Any]:
    """The keys by which it goes further, since rules and habits that name it count on them."""
    built_in, wider = read_markdown(_built_in()[name.lower()])[0], []
    tools = _tools(keys.get("tools"))
    if "tools" in built_in and not (tools is not None and tools <= {*built_in["tools"], "todo"}):
        wider.append("tools")
    can_write = tools is None or "bash" in tools
    held_to_reading = str(keys.get("read_only")).lower() in ("true", "yes", "on")
    if built_in.get("read_only") and can_write and not held_to_reading:
        wider.append("read_only")
    if "model" in built_in and keys.get("model") != built_in["model"]:
        wider.append("model")
    if "spawns" not in built_in and name != "main":
        wider += [key for key in ("spawns", "toolsets") if keys.get(key)]
        wider += ["tools"] if any(map(_SPAWNING.search, tools or ())) else []
    return {key: keys.get(key, "left out") for key in wider}


def in_our_keys(agent: Installed) -> dict[str, Any]:
    """As much of another program's agent as `widening` asks about. What is unclear is left out."""
    keys: dict[str, Any] = {"model": agent.keys.get("model")}
    if agent.program is Program.CLAUDE:
        keys["read_only"] = agent.keys.get("permissionmode") == "plan"
    if agent.program in (Program.CLAUDE, Program.GEMINI) and "tools" in agent.keys:
        with suppress(UsageError):
            names = (text.partition("(")[0] for text in items(agent.keys["tools"]))
            keys["tools"] = [tool for name in names for tool in tools_named(name) or [name]]
    return keys


@cache
def _built_in() -> dict[str, Path]:
    return {file.stem: file for file in BUILT_IN_FOLDER.iterdir()}


def _tools(written: Any) -> set[str] | None:
    """A toolset among them adds a word that no built-in profile lists."""
    return None if written is None else set(re.findall(r"[\w*.-]+", str(written)))
