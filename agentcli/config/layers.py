"""The files that settings are written in, and how one layer lies over another."""

import os
from pathlib import Path
from typing import Any

import yaml

from agentcli.config.check import checked
from agentcli.config.files import read_yaml
from agentcli.config.home import config_dir, data_dir, open_private
from agentcli.config.places import settings_dir
from agentcli.config.schema import Config
from agentcli.errors import UsageError

Settings = dict[str, Any]  # shaped like config.yaml, with only the keys that were written

# An entry under these is replaced whole, so that one layer's key never goes to another's server.
NAMED = ("models", "modes", "agents", "teams", "mcp_servers")
THEME_VARIABLE = "AGENTCLI_THEME"


def config_file(folder: Path) -> Path:
    usual, other = folder / "config.yaml", folder / "config.yml"
    return other if os.path.lexists(other) and not os.path.lexists(usual) else usual


def remembered_file() -> Path:
    return data_dir() / "remembered.yaml"


def read_settings(path: Path) -> Settings:
    settings: Settings = checked(read_yaml(path), Config, path) if os.path.lexists(path) else {}
    return settings


def remember(settings: dict[str, Any]) -> None:
    """Keep a choice made on screen. It has a file of its own, so config.yaml stays as written."""
    path = remembered_file()
    merged = merge(read_settings(path), checked(settings, Config, "The choice"))
    draft = path.with_suffix(f".{os.getpid()}.tmp")
    try:
        with open_private(draft, "w") as file:
            yaml.safe_dump(merged, file)
        draft.replace(path)
    except OSError as error:
        raise UsageError(f"The choice cannot be saved in {path}: {error.strerror}.") from None


def user_settings() -> Settings:
    from agentcli.config import other_rules  # the first frame needs none of it

    return merge(_own_settings(), other_rules.of_user().settings())


def chosen_theme(folder: Path) -> str | None:
    """A theme needs no trust, so the first frame need not wait for a look through the project."""
    home = settings_dir(folder)
    written = merge(_own_settings(), read_settings(config_file(home)) if home else {})
    return os.environ.get(THEME_VARIABLE, "").strip() or written.get("theme")


def _own_settings() -> Settings:
    return merge(read_settings(remembered_file()), read_settings(config_file(config_dir())))


def merge(lower: Settings, upper: Settings) -> Settings:
    """`upper` wins, but lists add up: no layer can take away another's deny rule."""
    merged = dict(lower)
    for key, value in upper.items():
        below = merged.get(key)
        if isinstance(below, dict):
            value = below | value if key in NAMED else merge(below, value)
        elif isinstance(below, list | tuple):
            value = [*below, *value]
        merged[key] = value
    return merged


def nest(key: tuple[str, ...], value: Any) -> Settings:
    """The settings that give one key a value."""
    return {key[0]: nest(key[1:], value) if key[1:] else value}
