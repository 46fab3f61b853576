"""A request for a run, in the one vocabulary that every spawning tool maps onto."""

from typing import Literal

from msgspec import Struct

from agentcli.config.schema import Scheduler
from agentcli.events import RunKind


class Order(Struct, frozen=True, kw_only=True):
    goal: str
    agent: str = "general"  # a profile or a team
    description: str = ""
    context: str = ""
    fork_context: bool = False
    wait: bool = False
    chain: tuple[str, ...] = ()
    model: str | None = None
    tools: tuple[str, ...] | None = None
    isolated: bool = False
    verify: str = ""
    max_turns: int | None = None
    max_cost: float | None = None
    max_seconds: float | None = None
    scheduler: Scheduler = Scheduler.DEFAULT
    kind: RunKind = RunKind.SUBAGENT
    progress: Literal["steps", "messages", "text"] = "steps"  # what a waiting call shows
    by_person: bool = False  # who may choose any model, and limits above the defaults
