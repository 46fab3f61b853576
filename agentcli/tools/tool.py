"""A tool is one typed function with a docstring. Its schema is derived from that."""

from __future__ import annotations

import inspect
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from typing import TYPE_CHECKING, Any, Protocol, get_type_hints

import msgspec

from agentcli.errors import ToolError
from agentcli.messages import Image
from agentcli.models.model import ToolSpec

if TYPE_CHECKING:
    from pathlib import Path

    from agentcli.policy.action import Action
    from agentcli.tools.enclosure import Enclosure
    from agentcli.tools.jobs import Jobs
    from agentcli.tools.trail import Trail
    from agentcli.workspace import Workspace

NOTE_BYTES = 256  # of a result's room, kept for the note that says how to go on


class Effect(Enum):
    READ = auto()  # runs together with its neighbours
    CHANGE = auto()  # runs alone, in order
    SPAWN = auto()  # returns an order for the launch function


class Result(msgspec.Struct, frozen=True):
    """A tool returns this, or just its text."""

    text: str
    summary: str = ""  # a few words for the screen
    diff: str = ""
    failed: bool = False
    images: tuple[Image, ...] = ()
    reports: tuple[str, ...] = ()  # the runs whose results this delivers


class Context(Protocol):
    """A tool's first argument: all that it may touch."""

    waited: bool  # set by a call that waits, so that repeating it counts as no stall

    @property
    def workspace(self) -> Workspace: ...

    @property
    def trail(self) -> Trail: ...

    @property
    def jobs(self) -> Jobs: ...

    @property
    def lasting(self) -> bool:
        """Whether the run's jobs go on after it has answered."""

    @property
    def max_bytes(self) -> int:
        """How much text one result may hold, given the model's window."""

    @property
    def searxng_url(self) -> str | None: ...

    async def permit(self, action: Action) -> object:
        """Pass the gate, asking the person if need be, or raise ToolError."""

    async def permit_command(self, command: str, leave_sandbox: bool) -> Enclosure | None:
        """Likewise. Returns the sandbox that the command has to run in, if any."""

    async def before_read(
        self, file: Path, version: str, lines: int, total: int, whole: bool
    ) -> None:
        """Raise ToolError to hold back a page of `lines` lines. `whole`: no part was asked for."""

    async def wrote(self, file: Path, before: bytes | None, after: bytes) -> None:
        """Keep both versions, so that the edit can be shown and undone."""

    def may_read(self, path: Path) -> bool:
        """Whether a search that was permitted may show this file."""

    def progress(self, text: str) -> None:
        """Show output on the screen while the call runs."""

    async def internal_file(self, path: str) -> str | None:
        """The text at a path that the runtime serves, such as /tasks/a1/output.md."""


Function = Callable[..., Awaitable[Any]]


@dataclass(frozen=True)
class Tool:
    name: str
    function: Function
    effect: Effect

    @cached_property
    def spec(self) -> ToolSpec:
        schema = msgspec.json.schema(self._arguments)
        definitions = schema["$defs"]
        description = " ".join((self.function.__doc__ or "").split())
        return ToolSpec(self.name, description, _plain(schema, definitions))

    def parse(self, arguments: str) -> dict[str, Any]:
        """Turn what a model wrote into keyword arguments, or say how to mend it."""
        try:
            given = msgspec.json.decode(arguments.strip() or "{}", type=dict[str, Any])
            # Models write null for an argument that they mean to leave out.
            given = {key: value for key, value in given.items() if value is not None}
            return msgspec.structs.asdict(msgspec.convert(given, self._arguments, strict=False))
        except (msgspec.MsgspecError, RecursionError) as error:
            fields = msgspec.structs.fields(self._arguments)
            names = ", ".join(f.name if f.required else f"{f.name}?" for f in fields)
            raise ToolError(
                f"Bad arguments for {self.name}: {error}. "
                f"Call it again with one JSON object: {self.name}({names})."
            ) from None

    @cached_property
    def _arguments(self) -> type[msgspec.Struct]:
        context, *parameters = inspect.signature(self.function).parameters.values()
        # The context's type is often imported for the type checker alone.
        names = {context.annotation: object} if isinstance(context.annotation, str) else {}
        hints = get_type_hints(self.function, localns=names, include_extras=True)
        fields = [
            (p.name, hints[p.name], msgspec.NODEFAULT if p.default is p.empty else p.default)
            for p in parameters
        ]
        return msgspec.defstruct("Arguments", fields, kw_only=True, forbid_unknown_fields=True)


def tool(effect: Effect) -> Callable[[Function], Tool]:
    return lambda function: Tool(function.__name__, function, effect)


def _plain(schema: dict[str, Any], definitions: dict[str, Any]) -> dict[str, Any]:
    """Keep to the part of JSON Schema that every provider accepts. It is also the shortest."""
    if "$ref" in schema:
        schema = definitions[schema["$ref"].rpartition("/")[2]] | schema
    if "anyOf" in schema:
        choice = next(option for option in schema["anyOf"] if option.get("type") != "null")
        schema = _plain(choice, definitions) | schema
    plain: dict[str, Any] = {
        key: schema[key] for key in ("type", "enum", "description") if key in schema
    }
    if "enum" in plain:
        plain |= {"type": "string", "enum": [str(v) for v in plain["enum"] if v is not None]}
    if plain.get("type") == "array":  # OpenAI and Gemini refuse one that says nothing of its items
        plain["items"] = _plain(schema.get("items") or {}, definitions)
    if "properties" in schema:
        plain["properties"] = {k: _plain(v, definitions) for k, v in schema["properties"].items()}
    if schema.get("required"):
        plain["required"] = schema["required"]
    return plain
