"""Text, YAML and front matter from files that people write."""

import itertools
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from agentcli.errors import UsageError

MAX_BYTES = 1_000_000
MAX_DEPTH = 32
MAX_VALUES = 100_000  # counted with aliases expanded

_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_FRONT_MATTER = re.compile(r"(\s*)---[ \t]*\n(?:(.*?)^(?:---|\.\.\.)[ \t]*$(.*))?", re.S | re.M)


def read_text(path: Path) -> str:
    try:
        if not path.is_file():  # opening a pipe or a device could wait for ever
            raise UsageError(f"{path} is not a regular file. Replace it with one, or remove it.")
        if path.stat().st_size > MAX_BYTES:
            raise UsageError(f"{path} is over the limit of {MAX_BYTES:,} bytes. Shorten it.")
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise UsageError(f"{path} cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise UsageError(f"{path} is not UTF-8 text. Save it again as UTF-8.")
    return text


def read_yaml(path: Path) -> dict[str, Any]:
    return parse_yaml(read_text(path), path)


def read_markdown(path: Path) -> tuple[dict[str, Any], str]:
    """A file's front matter, empty when it has none, and its body."""
    front, body = split_markdown(path)
    return parse_yaml(front, path), body


def split_markdown(path: Path) -> tuple[str, str]:
    text = read_text(path)
    match = _FRONT_MATTER.match(text)
    if not match:
        return "", text.strip()
    lead, front, body = match.groups()
    if front is None:
        raise UsageError(f"{path}: the front matter never ends. Close it with a line of ---.")
    # The blank lines keep the line numbers in errors true to the file.
    return "\n" * (lead.count("\n") + 1) + front, body.strip()


def parse_yaml(text: str, path: Path) -> dict[str, Any]:
    """Scalars stay text: the schema gives them types, where YAML would turn `no` into False."""
    try:
        _refuse_deep_nesting(text)
        node = yaml.compose(text, _LOADER)
        value = node and _build(node, 0, itertools.count())
    except yaml.MarkedYAMLError as error:
        raise UsageError(_describe(error, text, path)) from None
    except yaml.YAMLError:
        raise UsageError(f"{path} holds a control character. Remove it.") from None
    if not isinstance(value, dict | None):
        raise UsageError(f"{path}: expected lines of `key: value`, with a space after the colon.")
    return value or {}


def _refuse_deep_nesting(text: str) -> None:
    """The C composer recurses without a guard, so this has to come first."""
    depth = 0
    for event in yaml.parse(text, _LOADER):
        depth += isinstance(event, yaml.CollectionStartEvent)
        depth -= isinstance(event, yaml.CollectionEndEvent)
        if depth > MAX_DEPTH:
            raise _fault(event, f"values are nested more than {MAX_DEPTH} deep")


def _build(node: yaml.Node, depth: int, built: Iterator[int]) -> Any:
    if depth > MAX_DEPTH:
        raise _fault(node, f"values are nested more than {MAX_DEPTH} deep")
    if next(built) > MAX_VALUES:
        raise _fault(node, f"there are more than {MAX_VALUES:,} values")
    if not node.tag.startswith("tag:yaml.org,2002:"):
        raise _fault(node, f"{node.tag} reads as a YAML tag; put the value in quotes")
    if isinstance(node, yaml.ScalarNode):
        return None if node.tag.endswith(":null") else node.value
    if isinstance(node, yaml.SequenceNode):
        return [_build(item, depth + 1, built) for item in node.value]
    own: dict[str, Any] = {}
    for key, value in node.value:
        if not isinstance(key, yaml.ScalarNode):
            raise _fault(key, "a key must be a plain name")
        if key.value in own:
            raise _fault(key, f"`{key.value}` is given twice; keep one")
        own[key.value] = _build(value, depth + 1, built)
    merged = own.pop("<<", [])
    inherited: dict[str, Any] = {}
    for other in reversed(merged) if isinstance(merged, list) else [merged]:
        if not isinstance(other, dict):
            raise _fault(node, "`<<` can merge only `key: value` lines")
        inherited |= other
    return inherited | own


def _fault(place: Any, problem: str) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=place.start_mark)


def _describe(error: yaml.MarkedYAMLError, text: str, path: Path) -> str:
    number = error.problem_mark.line if error.problem_mark else 0
    line = "".join(text.split("\n")[number : number + 1])
    problem = ", ".join(filter(None, (error.context, error.problem)))
    if "\t" in line:
        problem += "; indent with spaces, since YAML forbids tabs"
    elif "\xa0" in text:
        problem += "; the file has no-break spaces, so type its spaces again"
    elif line.startswith("```"):
        problem += "; remove the ``` lines around the YAML"
    elif re.search("mapping values|any token|alias|expected", problem):
        problem += "; check the indent, and quote a value that has : , [ { * or @ in it"
    return f"{path}, line {number + 1}: {problem}."
