"""The user's own folders."""

import os
from pathlib import Path

import platformdirs


def config_dir() -> Path:
    """Holds config.yaml, AGENTS.md, agents/ and themes/."""
    return _chosen() or platformdirs.user_config_path("agentcli")


def data_dir() -> Path:
    """Holds the database, the log, keys, and what the user has trusted or approved."""
    return _chosen() or platformdirs.user_data_path("agentcli")


def _chosen() -> Path | None:
    folder = os.environ.get("AGENTCLI_HOME")
    return Path(folder).expanduser().absolute() if folder else None
