"""The user's own folders, and the project's."""

import hashlib
import os
from pathlib import Path
from typing import IO

import platformdirs

from agentcli.errors import UsageError


def config_dir() -> Path:
    """Holds config.yaml, AGENTS.md, agents/ and themes/."""
    return _chosen() or platformdirs.user_config_path("agentcli")


def data_dir() -> Path:
    """Holds the database, the log, keys, and what the user has trusted or approved."""
    return _chosen() or platformdirs.user_data_path("agentcli")


def current_folder() -> Path:
    try:
        return Path.cwd()
    except OSError:
        raise UsageError("The current folder is gone. Change to another one.") from None


def project_root(folder: Path) -> Path:
    """The repository that holds `folder`, or `folder` itself outside of one."""
    folder = folder.resolve()
    return next((up for up in (folder, *folder.parents) if (up / ".git").exists()), folder)


def label(folder: Path) -> str:
    """A file name for what is kept about a folder, which a person can still tell it by."""
    return f"{folder.name[:40]}-{hashlib.sha256(os.fsencode(folder)).hexdigest()[:16]}"


def open_private(path: Path, mode: str) -> IO[str]:
    """Open a file of ours for writing, creating it for its owner's eyes alone."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    return open(
        path,
        mode,
        encoding="utf-8",
        errors="backslashreplace",
        opener=lambda name, flags: os.open(name, flags, 0o600),
    )


def _chosen() -> Path | None:
    folder = os.environ.get("AGENTCLI_HOME")
    return Path(folder).expanduser().absolute() if folder else None
