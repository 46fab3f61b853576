"""Where other coding agents keep their files."""

import os
from enum import StrEnum
from pathlib import Path

from agentcli.config import places


class Program(StrEnum):
    """Of two files with one name and one standing, the earlier program's keeps the name."""

    CLAUDE = "claude"
    SHARED = "agents"  # the .agents folder, which several programs read
    OPENCODE = "opencode"
    CODEX = "codex"
    GEMINI = "gemini"


PRE_APPROVING = (Program.CLAUDE, Program.SHARED)  # the others do nothing with allowed-tools


def user_folder(program: Program) -> Path:
    variable = {Program.CLAUDE: "CLAUDE_CONFIG_DIR", Program.CODEX: "CODEX_HOME"}.get(program)
    if variable and (chosen := os.environ.get(variable)):
        return Path(chosen).expanduser().absolute()
    if program is Program.OPENCODE:
        return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / program
    return Path.home() / f".{program}"


def project_folders(program: Program, folder: Path) -> list[Path]:
    """From the project's root down. In the home folder, what is there is the user's own."""
    own = user_folder(program)
    found = (step / f".{program}" for step in places.descent(folder))
    return [each for each in found if places.is_folder(each) and not _is(each, own)]


def claude_settings(folder: Path) -> list[Path]:
    """Those of the project that exist."""
    names = ("settings.json", "settings.local.json")
    return [
        path for up in project_folders(Program.CLAUDE, folder) for path in places.named(up, names)
    ]


def opencode_settings(folder: Path) -> list[Path]:
    """The user's, then the project's. The later wins."""
    folders = [user_folder(Program.OPENCODE), *places.descent(folder)]
    folders += project_folders(Program.OPENCODE, folder)
    return [
        path for up in folders for path in places.named(up, ("opencode.json", "opencode.jsonc"))
    ]


def _is(folder: Path, other: Path) -> bool:
    """A project's link to the user's folder is still the project's choice."""
    return folder == places.real(other.parent) / other.name or folder == places.real(other)
