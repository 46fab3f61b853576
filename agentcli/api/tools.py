"""A program's own function as a tool."""

import asyncio
import inspect
from collections.abc import Callable
from functools import partial, wraps
from typing import Any, overload

import msgspec

from agentcli.errors import UsageError
from agentcli.tools.added import added_tool
from agentcli.tools.tool import Context, Effect, Tool

Function = Callable[..., Any]


@overload
def tool(function: Function, /, *, read_only: bool = ..., asks: bool = ...) -> Tool: ...
@overload
def tool(*, read_only: bool = ..., asks: bool = ...) -> Callable[[Function], Tool]: ...
def tool(
    function: Function | None = None, /, *, read_only: bool = False, asks: bool = True
) -> Tool | Callable[[Function], Tool]:
    """Make a tool for `session.add_tool` from a typed function with a docstring.

    Only one that is `read_only` runs in plan mode and for read-only profiles.
    With `asks=False` it runs without approval, unless a rule says otherwise.
    """
    if function is None:
        return partial(tool, read_only=read_only, asks=asks)
    typed = _typed(function)

    async def perform(_: Context, given: dict[str, Any]) -> str:
        arguments = typed.parse(msgspec.json.encode(given).decode())
        # A plain function may block, and every other run shares this loop.
        result = await asyncio.to_thread(function, **arguments)
        if inspect.isawaitable(result):
            result = await result
        if isinstance(result, str):
            return result
        return "Done." if result is None else msgspec.json.encode(result, enc_hook=str).decode()

    return added_tool(typed.spec, perform, read_only=read_only, asks=asks)


def _typed(function: Function) -> Tool:
    """The function's schema and argument checks, derived as a built-in tool's are."""
    name = getattr(function, "__name__", repr(function))
    if not inspect.isroutine(function) or not function.__doc__:
        raise UsageError(f"{name} must be a function with a docstring, which the model reads.")
    parameters = inspect.signature(function).parameters.values()
    for each in parameters:
        named = each.kind in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY)
        if each.annotation is each.empty or not named:
            raise UsageError(f"{name}: `{each}` must be a named parameter with a type.")

    @wraps(function)
    async def described() -> None: ...

    context = inspect.Parameter("_context_", inspect.Parameter.POSITIONAL_ONLY)
    described.__signature__ = inspect.Signature([context, *parameters])  # type: ignore[attr-defined]
    typed = Tool(name, described, Effect.READ)
    try:
        _ = typed.spec
    except (TypeError, NameError, RecursionError) as error:
        raise UsageError(f"{name}: its parameters have no JSON Schema ({error}).") from None
    return typed
