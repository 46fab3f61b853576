"""Which tools a profile or a run has. One that is off is neither sent nor dispatched.

A profile has what it asks for, less what is switched off. A run has its profile's and the
session's added tools, less those that its spawn left out or that it has no use for.
"""

from collections.abc import Collection, Iterable
from dataclasses import replace

from agentcli.config.check import suggest
from agentcli.config.schema import Config, Scheduler
from agentcli.errors import UsageError
from agentcli.events import RunKind
from agentcli.policy.gate import Gate
from agentcli.policy.rules import names_tool
from agentcli.profiles.profile import MAIN, Profile
from agentcli.runtime import person_tools
from agentcli.runtime.context import library
from agentcli.runtime.context.skills import use_skill
from agentcli.runtime.delegation import child_tools, parent_tools, vocabularies, wrappers
from agentcli.runtime.delegation.digest import FILE_TOOLS, WEB_TOOLS
from agentcli.runtime.record import Plan
from agentcli.runtime.run import Run
from agentcli.runtime.tree import Tree
from agentcli.tools import builtin
from agentcli.tools.tool import Effect, Tool


def _tools_of(module: object) -> dict[str, Tool]:
    return {tool.name: tool for tool in vars(module).values() if isinstance(tool, Tool)}


PARENT_TOOLS = _tools_of(parent_tools)
PERSON_TOOLS = _tools_of(person_tools)
CHILD_TOOLS = _tools_of(child_tools)
OPTIONAL_TOOLS = _tools_of(vocabularies)
WRAPPERS = {name: tool for name, tool in _tools_of(wrappers).items() if name not in builtin.TOOLS}
TOOLS = builtin.TOOLS | PERSON_TOOLS | WRAPPERS | PARENT_TOOLS | OPTIONAL_TOOLS | CHILD_TOOLS
LIBRARY_TOOLS = {tool.name: tool for tool in (use_skill, library.look_up)}
TOOLS |= LIBRARY_TOOLS
BOOKKEEPING = (*CHILD_TOOLS, "todo")  # no receipt counts these calls as work
NEED_A_PERSON = ("start_subtask", "ask_user")
SMALL_WINDOW_TOOLS = ("read_file", "write_file", "edit_file", "bash", "job")


def effective_tools(profile: Profile, config: Config, gate: Gate | None = None) -> list[str]:
    """What the profile has as a subagent or, for the chat's own, as the chat."""
    names = _granted(profile, config, gate, root=profile.name == MAIN)
    return [name for name in names if name not in LIBRARY_TOOLS or name in (profile.tools or ())]


def add_tools(tree: Tree, tools: Iterable[Tool]) -> None:
    """Runs have them from their next request on, which no provider's cache then holds."""
    new = {tool.name: tool for tool in tools}
    if taken := sorted(new.keys() & TOOLS.keys()):
        raise UsageError(f"`{taken[0]}` is a built-in tool. Give yours another name.")
    # In the order of their names, so that the prefix does not depend on which came first.
    tree.added = dict(sorted((tree.added | new).items()))
    tree.briefings.clear()


def added_tools(tree: Tree, profile: Profile) -> dict[str, Tool]:
    """Those of the session's own tools that the profile has."""
    if profile.file and "mcp__*" in profile.denied_tools:  # its program's word for all added tools
        return {}
    off = (*profile.denied_tools, *tree.config.tools.disable)
    return {
        name: tool
        for name, tool in tree.added.items()
        if (profile.tools is None or _among(name, profile.tools))
        and not (_among(name, off) or tree.gate.hides(name))
        and (tool.effect is Effect.READ or not profile.read_only)
    }


def is_known(name: str, added: Collection[str] = ()) -> bool:
    """What an MCP server offers shows only once it runs, so any such name passes."""
    return name in TOOLS or name in added or name.startswith("mcp__")


def check_names(names: Iterable[str], where: str, added: Collection[str] = ()) -> None:
    """A misspelt name in a list of what is denied would deny nothing."""
    for name in names:
        if not is_known(name, added):
            raise UsageError(f"{where}: there is no tool `{name}`. {suggest(name, sorted(TOOLS))}")


def run_tools(run: Run) -> dict[str, Tool]:
    if run.plan.kind is RunKind.WRAPPER:  # it has these even where they are off for its caller
        names = [name for name in run.plan.tools or () if not run.tree.gate.hides(name)]
        return {name: TOOLS[name] for name in names if name in TOOLS}
    return _tools(run.tree, run.profile, run.plan, run.depth)


def planned_tools(parent: Run, plan: Plan) -> list[str]:
    profile = parent.tree.catalog.profiles[plan.agent]
    return list(_tools(parent.tree, profile, plan, parent.depth + 1))


def worth_naming(names: Collection[str]) -> tuple[str, ...]:
    """For an approval: without those that only come along with another, and grant nothing more."""
    implied = {*CHILD_TOOLS, *PARENT_TOOLS, "job", "todo"} - {"spawn_agent"}
    implied |= {f"agentic_{name}" for name in names}
    return tuple(name for name in names if name not in implied)


def why_missing(run: Run, name: str, own: list[str]) -> str:
    depth = run.tree.config.limits.max_depth
    if name in TOOLS and TOOLS[name].effect is Effect.SPAWN and run.depth >= depth:
        return f"Refused: subagents nest {depth} deep at most (limits.max_depth). Do this yourself."
    if name in NEED_A_PERSON and not run.tree.interactive:
        return "Refused: there is nobody to ask in this session. Decide yourself, and say so."
    fault = f"You have no tool named {name!r}" if name else "That call is not JSON with a name"
    return f"{fault}. Your tools are: {', '.join(own) or 'none'}."


def _tools(tree: Tree, profile: Profile, plan: Plan, depth: int) -> dict[str, Tool]:
    tools = _granted(profile, tree.config, tree.gate, root=not depth) | added_tools(tree, profile)
    if plan.tools is not None:
        kept = _with_companions(plan.tools)
        tools = {name: tool for name, tool in tools.items() if name in kept}
    off = _out_of_place(tree, plan, depth)
    usable = [tool for tool in tools.values() if _own_name(tree, tool) not in off]
    off |= _idle_library_tools(tree, usable)
    if tree.models.resolve(plan.models[0]).small_window:
        off |= _too_many_for_a_small_window(tree, profile, plan)
    return {name: tool for name, tool in tools.items() if _own_name(tree, tool) not in off}


def _own_name(tree: Tree, tool: Tool) -> str:
    """Without a toolset's namespace."""
    return tool.name if tool.name in tree.added else tool.function.__name__


def _out_of_place(tree: Tree, plan: Plan, depth: int) -> set[str]:
    off: set[str] = set()
    if depth >= tree.config.limits.max_depth:
        off.update(PARENT_TOOLS, OPTIONAL_TOOLS)
    if not tree.interactive:
        off.update(NEED_A_PERSON)
    if plan.scheduler is Scheduler.NONE:
        off.add("schedule_next_turn")
    if plan.kind is RunKind.SUBTASK:  # only the person finishes it
        off.update(CHILD_TOOLS)
    return off


def _idle_library_tools(tree: Tree, tools: Collection[Tool]) -> set[str]:
    """They are offered only where there is something to use or look up."""
    skills = use_skill in tools and bool(library.usable_skills(tree.catalog))
    spawns = any(tool.effect is Effect.SPAWN for tool in tools)
    looks_up = library.needs_look_up(tree.catalog, spawns=spawns, uses_skills=skills)
    return {name for name, used in (("use_skill", skills), ("look_up", looks_up)) if not used}


def _too_many_for_a_small_window(tree: Tree, profile: Profile, plan: Plan) -> set[str]:
    """It keeps a few, and those that were asked for by name. Only config can add delegation."""
    listed, enabled = profile.tools or (), tree.config.tools.enable
    own = set(listed).difference(PARENT_TOOLS, OPTIONAL_TOOLS, CHILD_TOOLS)
    if plan.scheduler in (Scheduler.SLEEP, Scheduler.EXIT_ON_DEFER):  # asked to be a monitor
        own |= {"schedule_next_turn", "report_alert"}
    added = {name for name in tree.added if not _among(name, (*listed, *enabled))}
    return set(TOOLS).difference(SMALL_WINDOW_TOOLS, enabled, own) | added


def _granted(profile: Profile, config: Config, gate: Gate | None, *, root: bool) -> dict[str, Tool]:
    listed = _asked_for(profile, config, root=root)
    off = _switched_off(profile, config, gate)
    names = _with_companions(listed - off) - off
    if root:  # the chat has no parent to report to, and sleeps only where the session says how
        names -= {"report_alert", "report_completed"}
        if config.scheduler is Scheduler.DEFAULT and "schedule_next_turn" not in listed:
            names.discard("schedule_next_turn")
    else:
        names.discard("start_subtask")
    if profile.read_only:
        names -= {"write_file", "edit_file"}
    tools = (_in_namespace(tool, profile) for name, tool in TOOLS.items() if name in names)
    return {tool.name: tool for tool in tools}


def _asked_for(profile: Profile, config: Config, *, root: bool) -> set[str]:
    names = _defaults(profile.denied_tools) if profile.tools is None else set(profile.tools)
    if profile.spawns or (root and profile.tools is None):
        names.add("spawn_agent")
    if "spawn_agent" in names:
        names.update(config.tools.enable)
    if profile.toolset:
        names.update(profile.toolset.tools)
    return names


def _defaults(denied: Collection[str]) -> set[str]:
    """For a profile that lists no tools. What it is denied does not come back in another tool."""
    names = {*builtin.TOOLS, *PERSON_TOOLS, *WRAPPERS, "use_skill"} - {"query_data"}  # seldom used
    names -= {f"agentic_{name}" for name in denied}
    if {*FILE_TOOLS, *WEB_TOOLS}.intersection(denied):
        names.discard("agentic_research")
    if "grep" in denied:
        names.discard("find_symbol")
    return names


def _switched_off(profile: Profile, config: Config, gate: Gate | None) -> set[str]:
    off = {*profile.denied_tools, *config.tools.disable}
    if gate:
        off |= {n for n in TOOLS if gate.hides(n) or gate.hides(n.removeprefix("agentic_"))}
    if not config.wrappers.enabled:
        off.update(WRAPPERS)
    return off


def _with_companions(listed: Collection[str]) -> set[str]:
    """Whoever may spawn may also watch and stop. Whoever has any tool may also report."""
    names = {*listed, *(CHILD_TOOLS if listed else ())} - {"job"}
    if names & {"use_skill", "spawn_agent", "task"}:
        names.add("look_up")
    if "bash" in names:
        names.add("job")
    return names | set(PARENT_TOOLS) if "spawn_agent" in names else names


def _in_namespace(tool: Tool, profile: Profile) -> Tool:
    if (toolset := profile.toolset) and toolset.namespace and tool.name in toolset.tools:
        return replace(tool, name=f"{toolset.namespace}_{tool.name}")
    return tool


def _among(name: str, patterns: Iterable[str]) -> bool:
    return any(names_tool(pattern, name) for pattern in patterns)
