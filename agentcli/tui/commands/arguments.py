"""Reading what follows a command: options around a goal, and the id of a run."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

from agentcli.config.schema import Scheduler
from agentcli.errors import UsageError
from agentcli.events import RunInfo
from agentcli.text import dollars

if TYPE_CHECKING:
    from agentcli.tui.app import ChatApp
    from agentcli.tui.commands import Choices

# How to read a value, and what to call a valid one. None is a flag, which takes no value.
Option = tuple[Callable[[str], Any], str] | None

_VALUE = r"""(?:=|\s+)("[^"]*"|'[^']*'|(?!--)\S+)"""


def _turns(text: str) -> int:
    if (turns := int(text)) < 1:
        raise ValueError
    return turns


SPAWN_OPTIONS: dict[str, Option] = {
    "agent": (str, "the name of a profile or team"),
    "model": (str, "the name of a model"),
    "max-turns": (_turns, "a whole number above zero"),
    "max-cost": (dollars, "dollars above zero, such as 0.50"),
    "scheduler": (Scheduler, f"one of {', '.join(Scheduler)}"),
    "worktree": None,
    "verify": (str, 'a command, in quotes if it has spaces: "pytest -q"'),
}
RACE_OPTIONS: dict[str, Option] = {
    **{name: SPAWN_OPTIONS[name] for name in ("agent", "max-cost", "verify")},
    "model": (lambda text: re.findall(r"[^,\s]+", text), "names of models, such as big,small"),
}


def goal_and_options(
    command: str, text: str, known: Mapping[str, Option] = SPAWN_OPTIONS
) -> tuple[str, dict[str, Any]]:
    """Options stand before or after the goal, which is kept as typed. `--` ends them."""
    flags = "|".join(name for name, option in known.items() if option is None) or "(?!)"
    leading = re.compile(rf"--(?:({flags})(?!\S)|([\w-]+)(?:{_VALUE})?)\s*")
    trailing = re.compile(rf"(?<=\s)--(?:({flags})|({'|'.join(known)}){_VALUE})$")
    given, text = [], text.strip()
    while found := leading.match(text):
        given.append(found.groups())
        text = text[found.end() :]
    if whole := re.match(r"--(\s|$)", text):
        text = text[2:].lstrip()
    else:
        while (found := trailing.search(text)) and (found[1] or known[found[2]]):
            given.append(found.groups())
            text = text[: found.start()].rstrip()
    options = {}
    for flag, name, value in given:
        if not flag and not known.get(name):
            raise UsageError(f"/{command} has no --{name}. It has --{', --'.join(known)}.")
        options[(flag or name).replace("-", "_")] = _read(flag or name, value or "", known)
    if not whole and re.search(r"\s--verify[\s=]", text):  # or the run would go unverified
        raise UsageError(
            "--verify stands inside the goal. Put a value with spaces in quotes, "
            "or put -- before the goal to keep it as text."
        )
    if not text:
        raise UsageError(f"/{command} needs a goal, such as: find where totals are rounded")
    return text, options


def _read(name: str, value: str, known: Mapping[str, Option]) -> Any:
    if (option := known[name]) is None:
        return True
    if len(value) > 1 and value[0] == value[-1] and value[0] in "\"'":
        value = value[1:-1]
    try:
        if not value:
            raise ValueError
        return option[0](value)
    except ValueError:
        raise UsageError(f"--{name} takes {option[1]}.") from None


def refuse_images(app: ChatApp, goal: str) -> None:
    """A goal is only text, so the agent would get an image's label and not the image."""
    if app.composer.images_in(goal):
        raise UsageError("A goal cannot carry a pasted image. Name its file, as @PATH.")


def named_run(app: ChatApp, text: str) -> RunInfo:
    """The run with this id or, without one, the run in view."""
    return app.session.run(text.strip().lower() or app.board.thread.run_id)


def runs_that(test: Callable[[RunInfo], object], *others: str) -> Choices:
    """Subagents to complete a command with, the latest first."""

    def choices(app: ChatApp) -> list[str]:
        runs = reversed(app.board.runs.values())
        return [*(run.id for run in runs if run.parent and test(run)), *others]

    return choices


any_run = runs_that(bool)
