"""Folder trust: the record of what the user has let each project loosen."""

import hashlib
from pathlib import Path

from agentcli.config.home import data_dir, open_private, project_root
from agentcli.config.layers import Settings, merge, nest, user_settings
from agentcli.config.loosening import Wishes, leaves, wishes
from agentcli.config.servers import project_entries
from agentcli.errors import UsageError

NEEDS_TRUST = "needs a trusted folder. Trust it in the chat, or pass --trust."


def untrusted(folder: Path) -> list[str]:
    """What is held back until the user trusts this project, one readable line each."""
    # Escaped, not dropped: the person must see everything that they are asked to trust.
    lines = held_back(folder).lines()
    return ["".join(c if c.isprintable() else ascii(c)[1:-1] for c in line) for line in lines]


def trust(folder: Path) -> None:
    """Trust the project as it is now. A loosening added or changed later asks again."""
    if marks := _marks(folder, held_back(folder)):
        try:
            with open_private(_record(), "a") as record:
                record.write("".join(f"{mark} {project_root(folder)}\n" for mark in marks))
        except OSError as error:
            raise UsageError(f"Trust cannot be saved in {_record()}: {error.strerror}.") from None


def held_back(folder: Path) -> Wishes:
    return _unless_trusted(folder, wishes(folder, user_settings())[1])


def project_settings(folder: Path, user: Settings) -> Settings:
    """The project's settings, without those that are held back."""
    settings, wished = wishes(folder, user)
    held = _unless_trusted(folder, wished)
    kept: Settings = {}
    for key, value in leaves(settings):
        replaces = key[0] in ("agents", "teams") and held.replaces(key[1])
        if key not in held.settings and not replaces:
            kept = merge(kept, nest(key, value))
    return kept


def trusted_servers(folder: Path) -> Settings:
    """The entries of the project's .mcp.json, unless they are held back."""
    project_entries(folder)  # raises if the file is at fault
    wished = wishes(folder, user_settings())[1]
    return {} if _unless_trusted(folder, wished).servers else wished.servers


def _unless_trusted(folder: Path, wished: Wishes) -> Wishes:
    """All or nothing, since half of a project's settings may make no sense without the rest."""
    marks = _marks(folder, wished)
    if marks and _record().is_file():
        marks -= set(_record().read_text(encoding="utf-8", errors="replace").split())
    return wished if marks else Wishes()


def _marks(folder: Path, wished: Wishes) -> set[str]:
    root = str(project_root(folder))
    return {hashlib.sha256(ascii((root, line)).encode()).hexdigest() for line in wished.lines()}


def _record() -> Path:
    return data_dir() / "trusted.txt"
