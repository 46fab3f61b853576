"""The one description of a kind of agent."""

from typing import Literal

from msgspec import Struct

from agentcli.config.installed import Installed
from agentcli.config.translate import Ruling

MAIN = "main"  # the profile of the chat, unless the user names another


class Toolset(Struct, frozen=True):
    """The pool tools, `task` and `list_available_nodes`, as one profile has them."""

    tools: tuple[str, ...] = ("list_available_nodes", "task")
    namespace: str = ""
    batch_stream_deltas: bool = False


class Profile(Struct, frozen=True, kw_only=True):
    name: str
    source: str  # "built-in", or the file that it came from
    description: str = ""
    instructions: str = ""
    models: tuple[str, ...] = ()  # the primary and its fallbacks; "main" and "small" are aliases
    models_fixed: bool = False  # a spawn may choose none but these
    tools: tuple[str, ...] | None = None  # None is every tool that is on by default
    denied_tools: tuple[str, ...] = ()
    toolset: Toolset | None = None
    read_only: bool = False
    spawns: tuple[str, ...] | None = None  # whom it may spawn; None is anyone
    max_turns: int | None = None
    max_cost: float | None = None
    max_seconds: float | None = None
    problems: tuple[str, ...] = ()  # faults in its file
    broken: bool = False  # a fault keeps it from running

    # What only another program's agent has.
    file: Installed | None = None  # its instructions are read from there when it runs
    wanted_model: str = ""  # as its file names it
    rules: tuple[Ruling, ...] = ()  # they bind it, and neither its parent nor its subagents
    never_asks: bool = False  # what would ask is refused
    for_person: bool = False  # no model may spawn it
    isolated: bool = False
    skills: tuple[str, ...] = ()  # that it starts with
    ignored: tuple[str, ...] = ()  # keys that have no effect here

    def prompt(self) -> str:
        return self.file.prompt() if self.file else self.instructions


class Team(Struct, frozen=True, kw_only=True):
    name: str
    source: str
    mode: Literal["parallel", "sequential"]
    members: tuple[str, ...]  # profiles or teams
    description: str = ""
    problems: tuple[str, ...] = ()
    broken: bool = False
