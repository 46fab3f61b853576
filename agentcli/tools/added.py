"""A tool that is added to one session while it runs: an MCP server's, or a program's own."""

import json
import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import msgspec

from agentcli.errors import ToolError, UsageError
from agentcli.models.model import ToolSpec
from agentcli.policy.action import Access, Action
from agentcli.tools.output import clipped
from agentcli.tools.tool import Context, Effect, Result, Tool

MAX_NAME = 64  # no provider takes a longer one

Perform = Callable[[Context, dict[str, Any]], Awaitable[str | Result]]


@dataclass(frozen=True)
class AddedTool(Tool):
    given: ToolSpec

    @cached_property
    def spec(self) -> ToolSpec:
        return self.given

    def parse(self, arguments: str) -> dict[str, Any]:
        """Whoever wrote the schema checks the arguments against it."""
        try:
            return {"given": msgspec.json.decode(arguments.strip() or "{}", type=dict[str, Any])}
        except (msgspec.MsgspecError, RecursionError) as error:
            raise ToolError(
                f"Bad arguments for {self.name}: {error}. Call it again with one JSON object."
            ) from None


def added_tool(
    spec: ToolSpec, perform: Perform, *, read_only: bool = False, asks: bool = True
) -> AddedTool:
    """Its calls pass the gate by its name, and its results are cut to the room there is.

    Only one that is `read_only` runs for read-only profiles and in plan mode.
    Without `asks`, it runs unless a rule says otherwise.
    """
    if not re.fullmatch(rf"[A-Za-z_][A-Za-z0-9_-]{{0,{MAX_NAME - 1}}}", spec.name):
        raise UsageError(
            f"{spec.name!r} cannot name a tool. Use up to {MAX_NAME} letters, digits, _ and -."
        )

    async def call(ctx: Context, given: dict[str, Any]) -> Result:
        shown = json.dumps(given, ensure_ascii=False)
        await ctx.permit(Action(spec.name, Access.TOOL, shown, read_only=read_only, asks=asks))
        outcome = await perform(ctx, given)
        result = Result(outcome) if isinstance(outcome, str) else outcome
        return msgspec.structs.replace(result, text=clipped(result.text, ctx.max_bytes))

    return AddedTool(spec.name, call, Effect.READ if read_only else Effect.CHANGE, spec)
