"""The options that every way of opening a session shares, declared once."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from typer import Option

from agentcli.config.home import current_folder
from agentcli.config.layers import merge, nest
from agentcli.config.options import Options
from agentcli.errors import UsageError
from agentcli.text import dollars


def _dollars(written: str) -> float:
    try:
        return dollars(written)
    except ValueError:
        raise typer.BadParameter(f"{written!r} is not an amount above 0, such as 2.50.") from None


@dataclass(frozen=True)
class Flags:
    model: Annotated[
        str | None,
        Option("--model", "-m", metavar="M", help="A name under models:, a litellm id, or local."),
    ] = None
    agentic_small_model: Annotated[
        str | None, Option(metavar="M", help="The model for wrappers and explore.")
    ] = None
    agentic_tools: Annotated[
        bool | None,
        Option(help="Offer the wrappers that read on the small model. On by default."),
    ] = None
    agent: Annotated[str | None, Option(metavar="NAME", help="The chat's own profile.")] = None
    mode: Annotated[
        str | None, Option(metavar="NAME", help="agent, edit, auto, plan, ask, or one of yours.")
    ] = None
    max_cost: Annotated[
        float | None, Option(metavar="USD", parser=_dollars, help="The cap of the whole session.")
    ] = None
    max_turns: Annotated[
        int | None, Option(metavar="N", min=1, help="Model calls of the chat for one prompt.")
    ] = None
    scheduler: Annotated[
        Literal["default", "sleep", "exit_on_defer", "none"] | None,
        Option(help="What schedule_next_turn does."),
    ] = None
    allow: Annotated[
        list[str] | None, Option(metavar="RULE", help="Run without asking: 'bash(git diff *)'.")
    ] = None
    deny: Annotated[
        list[str] | None, Option(metavar="RULE", help="Always refuse: 'edit_file(vendor/**)'.")
    ] = None
    yes: Annotated[
        bool,
        Option("--yes", "-y", help="Approve tool calls and spawns. Deny rules and the mode hold."),
    ] = False
    trust: Annotated[bool, Option("--trust", help="Trust this folder's config.")] = False
    add_dir: Annotated[
        list[Path] | None,
        Option(
            metavar="DIR",
            exists=True,
            file_okay=False,
            resolve_path=True,
            help="Another folder that counts as part of the project.",
        ),
    ] = None
    continue_last: Annotated[
        bool, Option("--continue", "-c", help="Continue this folder's last session.")
    ] = False
    resume: Annotated[
        str | None, Option("--resume", "-r", metavar="ID", help="Continue the given session.")
    ] = None

    def options(self) -> Options:
        if self.continue_last and self.resume is not None:
            raise UsageError("Give either --continue or --resume, not both.")
        for name, value in vars(self).items():
            # An unset shell variable must not quietly mean another model or a new session.
            if isinstance(value, str) and not value.strip():
                raise UsageError(f"--{name.replace('_', '-')} was given an empty value.")
        settings: dict[tuple[str, ...], object] = {
            ("model",): self.model,
            ("small_model",): self.agentic_small_model,
            ("wrappers", "enabled"): self.agentic_tools,
            ("agent",): self.agent,
            ("mode",): self.mode,
            ("scheduler",): self.scheduler,
            ("limits", "session_cost"): self.max_cost,
            ("limits", "chat_turns"): self.max_turns,
            ("permissions", "allow"): self.allow,
            ("permissions", "deny"): self.deny,
        }
        given = (nest(key, value) for key, value in settings.items() if value is not None)
        return Options(
            folder=current_folder(),
            overrides=functools.reduce(merge, given, {}),
            add_dirs=tuple(self.add_dir or ()),
            yes=self.yes,
            trust=self.trust,
            resume=self.resume,
            continue_last=self.continue_last,
        )


def with_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command every flag. It finds them with `options_of(context)`."""

    @functools.wraps(command)
    def collect(context: typer.Context, **given: Any) -> None:
        # Flags count on either side of the command's name, and repeatable ones add up.
        flags = context.ensure_object(dict)
        for field in fields(Flags):
            value = given.pop(field.name)
            if isinstance(value, list):
                flags[field.name] = flags.get(field.name, []) + value
            elif value is not field.default:
                flags[field.name] = value
        command(context, **given)

    own, shared = (inspect.signature(each).parameters.values() for each in (command, Flags))
    collect.__signature__ = inspect.Signature([*own, *shared])  # type: ignore[attr-defined]
    collect.__annotations__ = command.__annotations__ | Flags.__annotations__
    return collect


def options_of(context: typer.Context) -> Options:
    return Flags(**context.ensure_object(dict)).options()
