"""Makes a profile of what was written, in front matter or under `agents:` alike."""

import re
from pathlib import Path
from typing import Any, Literal

import msgspec

from agentcli.config.check import checked, nearest, suggest
from agentcli.config.files import read_text
from agentcli.config.places import WORKSPACE_FILES
from agentcli.config.schema import Amount, Count, Section
from agentcli.errors import UsageError
from agentcli.profiles.profile import Profile, Toolset

PoolTool = Literal["list_available_nodes", "task"]

_NAME = re.compile(r"\w[\w.:-]{0,63}")
_POOL_TOOLS = Toolset().tools


class ModelList(Section, frozen=True):
    primary: str
    fallbacks: str | tuple[str, ...] = ()


class ToolsetEntry(Section, frozen=True):
    type: Literal["subagent"]
    tools: tuple[PoolTool, ...] | dict[str, bool] | None = None
    namespace: str = ""
    batch_stream_deltas: bool = False


class Entry(Section, frozen=True):
    """Every key of a profile."""

    name: str = ""
    description: str = ""
    system_prompt: str = ""
    workspace: str | None = None
    model: str | ModelList | None = None
    tools: str | tuple[str | ToolsetEntry, ...] | None = None
    toolsets: tuple[ToolsetEntry, ...] = ()
    deny_tools: str | tuple[str, ...] = ()
    read_only: bool = False
    spawns: str | tuple[str, ...] | None = None
    max_turns: Count | None = None
    max_cost: Amount | None = None
    max_seconds: Amount | None = None


class Written(msgspec.Struct, frozen=True):
    """One profile as its file has it."""

    name: str
    source: str
    keys: dict[str, Any]
    body: str = ""
    key: str = ""  # its place in a config file
    workspace: tuple[Path, ...] = ()  # the files that its `workspace` key leads to


def make_profile(written: Written) -> Profile:
    """Raises UsageError for a fault that must keep the profile from running."""
    if not _NAME.fullmatch(written.name):
        raise UsageError(
            f"{written.source}: `{written.name}` cannot be a name. "
            "Use up to 64 letters, digits, dots, dashes and underscores."
        )
    foreign = [key for key in written.keys if _is_foreign(key)]
    keys = {key: value for key, value in written.keys.items() if key not in foreign}
    entry = msgspec.convert(checked(keys, Entry, written.source, written.key), Entry)
    listed = entry.tools if isinstance(entry.tools, tuple) else _names(entry.tools or "")
    tools = tuple(item for item in listed if isinstance(item, str))
    toolsets = [item for item in (*listed, *entry.toolsets) if isinstance(item, ToolsetEntry)]
    if len(toolsets) > 1:
        raise UsageError(f"{written.source}: the subagent toolset is given twice. Keep one.")
    parts = [entry.system_prompt.strip(), written.body, *_workspace_texts(entry, written)]
    return Profile(
        name=written.name,
        source=written.source,
        description=entry.description.strip(),
        instructions="\n\n".join(filter(None, parts)),
        models=_models(entry.model),
        models_fixed=isinstance(entry.model, ModelList),
        # A toolset alone adds to the default tools, where an empty list means none at all.
        tools=None if entry.tools is None or (listed and not tools) else tools,
        denied_tools=_names(entry.deny_tools),
        toolset=_toolset(toolsets[0], written.source) if toolsets else None,
        read_only=entry.read_only,
        spawns=None if entry.spawns is None else _names(entry.spawns),
        max_turns=entry.max_turns,
        max_cost=entry.max_cost,
        max_seconds=entry.max_seconds,
        problems=tuple(f"{written.source}: `{key}` has no meaning here." for key in foreign),
    )


def make_toolset(keys: dict[str, Any], source: str) -> Toolset:
    entry = msgspec.convert(checked(keys, ToolsetEntry, source, "toolsets"), ToolsetEntry)
    return _toolset(entry, source)


def _is_foreign(key: str) -> bool:
    """Other programs' keys, such as `color`, do no harm. A misspelt restriction would."""
    restricts = re.search("tool|deny|allow|permi|read|max|limit|sandbox", key, re.I)
    known = Entry.__struct_fields__
    return key not in known and not restricts and not nearest(key, known)


def _names(value: str | tuple[str, ...]) -> tuple[str, ...]:
    return tuple(re.findall(r"[^\s,;]+", value)) if isinstance(value, str) else value


def _models(model: str | ModelList | None) -> tuple[str, ...]:
    if isinstance(model, ModelList):
        return tuple(dict.fromkeys((model.primary, *_names(model.fallbacks))))
    return (model,) if model and model != "inherit" else ()


def _toolset(entry: ToolsetEntry, source: str) -> Toolset:
    chosen = _POOL_TOOLS if entry.tools is None else entry.tools
    if isinstance(chosen, dict):
        for name in chosen.keys() - _POOL_TOOLS:
            raise UsageError(f"{source}: the toolset has no `{name}`. {suggest(name, _POOL_TOOLS)}")
        chosen = tuple(name for name in _POOL_TOOLS if chosen.get(name, True))
    if not re.fullmatch(r"[A-Za-z0-9_-]{0,40}", entry.namespace):  # what providers take in a name
        raise UsageError(f"{source}: a namespace is up to 40 letters, digits and underscores.")
    return Toolset(chosen, entry.namespace, entry.batch_stream_deltas)


def _workspace_texts(entry: Entry, written: Written) -> list[str]:
    if entry.workspace is not None and not written.workspace:
        raise UsageError(
            f"{written.source}: the workspace `{entry.workspace}` is not a folder with any of "
            f"{', '.join(WORKSPACE_FILES)}. Correct the path, or add one of them."
        )
    return [text for path in written.workspace if not _is_blank(text := read_text(path).strip())]


def _is_blank(text: str) -> bool:
    """A template that was never filled in: nothing but comments and a title."""
    lines = re.sub(r"<!--.*?(?:-->|\Z)", "", text, flags=re.S).strip().splitlines()
    return not lines or (len(lines) == 1 and bool(re.fullmatch(r"#+\s*\S*", lines[0])))
