"""Reads other programs' files as leniently as those programs do."""

import json
import re
from pathlib import Path
from typing import Any

import msgspec

from agentcli.config.files import parse_yaml, read_text, split_markdown
from agentcli.errors import UsageError
from agentcli.text import plain

_PROSE = ("name", "description", "whentouse", "argumenthint")
_KEYS = {
    *_PROSE,
    *("tools", "disallowedtools", "allowedtools", "permission", "permissionmode", "hooks"),
    *("model", "mode", "maxturns", "steps", "maxsteps", "timeoutmins", "skills", "mcpservers"),
    *("isolation", "disable", "kind", "color", "arguments", "context", "agent", "subtask"),
    *("disablemodelinvocation", "userinvocable"),
}
_KEY_LINE = re.compile(r"([\w-]+)[ \t]*:")
_STRING = r'("(?:[^"\\\n]|\\.)*")'


def read_entry(path: Path) -> tuple[dict[str, Any], str]:
    """The keys and the prompt of an agent, a skill or a command, in Markdown or TOML."""
    if path.suffix.lower() == ".toml":
        keys = read_toml(path)
        body = keys.pop("developer_instructions", None) or keys.pop("prompt", "")
        return keys, body.strip() if isinstance(body, str) else ""
    front, body = split_markdown(path)
    try:
        return parse_yaml(front, path), body
    except UsageError:
        if (mended := _key_by_key(front, path)) is None:
            raise
        return mended, body


def read_json(path: Path) -> dict[str, Any]:
    """Comments and trailing commas are let through."""
    text = read_text(path)
    text = re.sub(rf"{_STRING}|//.*|/\*[\s\S]*?(?:\*/|\Z)", _string_or_line_ends, text)
    text = re.sub(rf"{_STRING}|,(?=\s*[\]}}])", _string_or_line_ends, text)
    try:
        value = json.loads(text if text.strip() else "{}")
        msgspec.json.encode(value)  # refuses half of a surrogate pair, which nothing could show
    except json.JSONDecodeError as error:
        raise UsageError(f"{path}, line {error.lineno}: not JSON: {error.msg}.") from None
    except (RecursionError, ValueError):
        raise UsageError(
            f"{path}: a value is nested too deeply, too long, or not Unicode."
        ) from None
    if not isinstance(value, dict):
        raise UsageError(f"{path}: expected a JSON object, in braces.")
    return value


def plain_key(key: str) -> str:
    """One spelling for maxTurns, max_turns and max-turns."""
    return key.lower().replace("-", "").replace("_", "")


def read_toml(path: Path) -> dict[str, Any]:
    import tomllib

    try:
        keys: dict[str, Any] = msgspec.to_builtins(tomllib.loads(read_text(path)))
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{path}: not TOML: {error}.") from None
    return keys


def _key_by_key(front: str, path: Path) -> dict[str, Any] | None:
    """Many descriptions have an unquoted `: `. A list or a map that is broken is not guessed at."""
    if plain(front) != front:  # a control character could hide a key
        return None
    blocks: list[tuple[str, list[str]]] = [("", [])]
    for line in front.split("\n"):
        if (match := _KEY_LINE.match(line)) and plain_key(match[1]) in _KEYS:
            blocks.append((match[1], []))
        blocks[-1][1].append(line)
    keys: dict[str, Any] = {}
    for key, lines in blocks:
        text = "\n".join(lines).strip()
        try:
            found = parse_yaml(text, path)
        except UsageError:
            value = text.partition(":")[2].strip()
            is_word = key and "\n" not in value and not value.startswith(("[", "{", '"', "'"))
            if not (is_word or plain_key(key) in _PROSE) or _hides_a_key(lines[1:]):
                return None
            found = {key: value}
        if key in keys:
            return None
        keys |= found
    return keys


def _hides_a_key(lines: list[str]) -> bool:
    """A restriction with a stray indent must not pass for more of the description."""
    matches = (_KEY_LINE.match(line.strip()) for line in lines)
    return any(re.search("tools|permission", match[1], re.I) for match in matches if match)


def _string_or_line_ends(match: re.Match[str]) -> str:
    return match[1] or "\n" * match[0].count("\n")
