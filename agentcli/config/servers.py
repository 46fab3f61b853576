"""MCP servers as they are written: a project's .mcp.json, and variables in any entry."""

import os
import re
from collections.abc import Set
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from agentcli.config import places
from agentcli.config.check import checked
from agentcli.config.files import read_text
from agentcli.config.schema import ServerConfig
from agentcli.errors import UsageError

_VARIABLE = re.compile(r"\$\$\{|\$\{(\w+)(?::-([^}]*))?\}")
_TYPES = {"streamable-http": "http", "streamablehttp": "http", "streamable_http": "http"}


def project_entries(folder: Path) -> dict[str, Any]:
    """What the nearest .mcp.json says of each server, unchecked and whether trusted or not."""
    path = places.mcp_file(folder)
    if not path or not (text := read_text(path).strip()):
        return {}
    try:
        written = msgspec.json.decode(text, type=dict[str, Any])
        return msgspec.convert(written["mcpServers"] if written else {}, dict[str, Any])
    except (KeyError, msgspec.ValidationError):
        raise UsageError(f'{path} must look like {{"mcpServers": {{"NAME": {{…}}}}}}.') from None
    except (msgspec.DecodeError, RecursionError) as error:
        raise UsageError(f"{path}: {error}. It takes no comments or trailing commas.") from None


def from_entry(entry: Any) -> ServerConfig:
    """Other programs add keys of their own to this file. None of them grants anything here."""
    if isinstance(entry, dict):
        entry = {key: entry[key] for key in ServerConfig.__struct_fields__ if key in entry}
        if isinstance(kind := entry.get("type"), str):
            entry["type"] = _TYPES.get(kind.lower(), kind.lower())
        if isinstance(args := entry.get("args"), list):
            entry["args"] = list(map(_as_text, args))
        if isinstance(env := entry.get("env"), dict):
            entry["env"] = {name: _as_text(value) for name, value in env.items()}
    return msgspec.convert(checked(entry, ServerConfig, ".mcp.json"), ServerConfig)


def expanded(server: ServerConfig, hidden: Set[str]) -> ServerConfig:
    """With ${VAR} and ${VAR:-default} filled in. `hidden` are the variables with model keys."""

    def value(match: re.Match[str]) -> str:
        name, default = match.groups()
        if name is None:
            return "${"
        if name in hidden:
            raise UsageError(f"{name} holds a model's key. To hand it over, list it in pass_env.")
        if name not in os.environ and default is None:
            raise UsageError(f"The variable {name} is not set. Set it, and start agentcli again.")
        return os.environ.get(name) or default or ""

    def fill(text: str) -> str:
        return _VARIABLE.sub(value, text)

    if bool(server.command) == bool(server.url):
        raise UsageError("Give it either a `command` or a `url`.")
    if server.url and not fill(server.url).lower().startswith(("http://", "https://")):
        raise UsageError("Its `url` must start with http:// or https://.")
    return replace(
        server,
        command=os.path.expanduser(fill(server.command)),  # noqa: PTH111
        args=tuple(map(fill, server.args)),
        env={name: fill(text) for name, text in server.env.items()},
        url=fill(server.url),
        headers={name: fill(text).strip() for name, text in server.headers.items()},
    )


def literal(text: str) -> str:
    """Written so that `expanded` gives it back as it is."""
    return text.replace("${", "$${")


def _as_text(value: Any) -> Any:
    return msgspec.json.encode(value).decode() if isinstance(value, int | float) else value
