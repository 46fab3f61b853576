"""Edits and commands that would reach the original project from a worktree."""

from __future__ import annotations

import re
from pathlib import Path
from typing import TYPE_CHECKING

from agentcli.errors import ToolError

if TYPE_CHECKING:
    from agentcli.runtime.run import Run

_EDITABLE = re.compile(r"\bpip3? install\b[^;&|\n]* (?:-e|--editable)\b")
_OWN_ENVIRONMENT = re.compile(r"(?:-m|\buv) venv\b|\bvirtualenv\b")
_NO_REDIRECT = re.compile(r"\bPYTHONPATH=(?!\S*\$\{?PYTHONPATH)|\bpython[\d.]* +-[A-Za-z]*[IE]")


def check_edit(run: Run, file: Path) -> None:
    in_project = file.is_relative_to(run.tree.recorder.top)
    if run.home and in_project and not file.is_relative_to(run.recorder.top):
        raise ToolError(
            f"{file} is in the original project, and you work in a copy. Use a relative path."
        )


def check_command(run: Run, command: str) -> None:
    if run.home and _names_original(run, command):
        raise ToolError(
            f"This names {run.tree.recorder.top}, the original project, and you work in a copy of "
            "it. Use relative paths."
        )
    if run.home and _EDITABLE.search(command) and not _OWN_ENVIRONMENT.search(command):
        raise ToolError(
            "An editable install would point the user's environment at this copy. An existing one "
            "imports from the copy already; for a new one, make a venv here in the same command."
        )


def check_verify(parent: Run, command: str) -> None:
    """Of a run that is to work in a worktree."""
    if _names_original(parent, command):
        raise ToolError(
            "That verify command names the original project, so it would not test the worktree. "
            "It runs in the worktree's own folder: use relative paths."
        )
    if _NO_REDIRECT.search(command):
        raise ToolError(
            "With that verify command, an editable install would import the original project. "
            "Add to the path (PYTHONPATH=src:$PYTHONPATH), and leave out python's -I and -E."
        )


def _names_original(run: Run, command: str) -> bool:
    """A program in the project's own environment may be used from a worktree, and nothing else."""
    top = re.escape(str(run.tree.recorder.top))
    outside = command.replace(str(run.recorder.top), "") if run.home else command
    return bool(re.search(rf"(?<![\w/.-]){top}(?![\w.-]|/(?:\.?v?env|node_modules)/)", outside))
