"""Skills and commands: prompts that are read only when someone uses them."""

from fnmatch import fnmatchcase
from pathlib import Path

from msgspec import Struct

from agentcli.config.installed import Installed, Kind
from agentcli.config.programs import PRE_APPROVING, Program
from agentcli.config.translate import AGENT_NAMES, Ruling, claude_rules, items, tools_named
from agentcli.config.trust import NEEDS_TRUST
from agentcli.errors import UsageError
from agentcli.profiles.imported import refuse_guards

_USED = (
    *("allowedtools", "disallowedtools", "disablemodelinvocation", "userinvocable"),
    *("argumenthint", "arguments", "context", "agent", "subtask"),
)


class Skill(Struct, frozen=True, kw_only=True):
    """A command is one that only the person can use."""

    name: str
    file: Installed
    for_model: bool
    for_person: bool = True
    hint: str = ""  # at its arguments
    parameters: tuple[str, ...] = ()  # names for the first arguments
    agent: str = ""  # the profile that carries it out, where that is not the caller
    rules: tuple[Ruling, ...] = ()  # in force until the person's next message
    ignored: tuple[str, ...] = ()
    problems: tuple[str, ...] = ()

    @property
    def description(self) -> str:
        return self.file.description


def import_skill(entry: Installed, root: Path, barred: list[str], *, trusted: bool) -> Skill:
    """`barred` has patterns of the names that a model may not use. Raises UsageError."""
    keys, problems = entry.keys, []
    for_model = entry.kind is Kind.SKILL and not any(fnmatchcase(entry.name, b) for b in barred)
    if not keys:
        return Skill(name=entry.name, file=entry, for_model=for_model)
    rules: list[Ruling] = []
    try:
        refuse_guards(entry)
        parameters = tuple(items(keys.get("arguments")))
        allows = trusted and entry.program in PRE_APPROVING
        for text in items(keys.get("allowedtools")) if allows else ():
            text = text.replace("${CLAUDE_SKILL_DIR}", str(Path(entry.real).parent))
            text = text.replace("${CLAUDE_PROJECT_DIR}", str(root))
            try:
                rules += [("allow", rule) for rule in claude_rules(text, root, restricts=False)]
            except UsageError as error:
                problems.append(f"Left out of allowed-tools: {error}.")
        for text in items(keys.get("disallowedtools")):
            if tools_named(text.partition("(")[0]):
                rules += [("deny", rule) for rule in claude_rules(text, root, restricts=True)]
    except UsageError as error:
        raise UsageError(f"{entry.path}: {error}.") from None
    if not trusted:
        problems.append(f"What it pre-approves {NEEDS_TRUST}")
    hint = keys.get("argumenthint") or ""
    return Skill(
        name=entry.name,
        file=entry,
        for_model=for_model and not entry.flag("disablemodelinvocation"),
        for_person=entry.flag("userinvocable", default=True),
        hint=f"[{', '.join(map(str, hint))}]" if isinstance(hint, list) else str(hint),
        parameters=parameters,
        agent=_agent(entry),
        rules=tuple(
            (verdict, "use_skill" if rule.startswith("use_skill") else rule)
            for verdict, rule in rules
        ),
        ignored=tuple(entry.spelling.get(key, key) for key in keys if key not in _USED),
        problems=tuple(problems),
    )


def _agent(entry: Installed) -> str:
    name = str(entry.keys.get("agent") or "")
    if entry.program is Program.OPENCODE:  # `build` is its own chat
        name = {"build": "", "plan": "planner"}.get(name, name)
        return name or ("general" if entry.flag("subtask") else "")
    return AGENT_NAMES.get(name, name or "general") if entry.keys.get("context") == "fork" else ""
