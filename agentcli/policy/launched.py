"""The files that hooks and MCP servers name. They run outside the sandbox, without a question."""

import os
import re
import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from agentcli.config.places import is_folder, real
from agentcli.config.schema import Config
from agentcli.config.servers import from_entry, project_entries
from agentcli.errors import UsageError

_OUTPUT = re.compile(r">\s*[\w./-]+")  # a log, which nothing runs
_AROUND_A_NAME = re.compile(r"""\$\{[^}]*\}|\$\w+|[;&|()<>=`'"\n]""")
_NAME = re.compile(r"[^*?\0]{1,255}")
_LIKE_A_FILE = re.compile(r"\w\.[A-Za-z]\w*$")  # any other may be a folder that a build makes


class Launched:
    """It reads nothing until the first edit or sandboxed command."""

    def __init__(self, config: Config, folder: Path) -> None:
        self._config = config
        self._folder = folder
        self._found: dict[tuple[Path, ...], frozenset[Path]] = {}

    def files(self, roots: Sequence[Path]) -> frozenset[Path]:
        """Those inside `roots`, with the ones that are not there yet."""
        if (key := tuple(roots)) not in self._found:
            named = (file for names in self._names for file in _files(names, roots))
            self._found[key] = frozenset(f for f in named if any(map(f.is_relative_to, roots)))
        return self._found[key]

    @cached_property
    def _names(self) -> list[set[str]]:
        """For each command line, all that might be a path."""
        hooks, servers = self._config.hooks, list(self._config.mcp_servers.values())
        with suppress(UsageError):  # what is written wrongly is not started
            for entry in project_entries(self._folder).values():
                with suppress(UsageError):
                    servers.append(from_entry(entry))
        lines = [_words(h.command) for h in (*hooks.before_tool, *hooks.after_tool, *hooks.run_end)]
        lines += ([server.command, *server.args] for server in servers)
        return [{name for word in words for name in _names_in(word)} for words in lines]


def _words(command: str) -> list[str]:
    command = _OUTPUT.sub(" ", command)
    try:
        return shlex.split(command)
    except ValueError:
        return command.split()


def _names_in(word: str) -> Iterator[str]:
    """A word may be a script in itself, or follow a variable that stands for the project."""
    for piece in _AROUND_A_NAME.split(word) + _AROUND_A_NAME.split(os.path.expandvars(word)):
        for name in filter(_NAME.fullmatch, {piece, *piece.split()}):
            yield from (os.path.expanduser(name), name.lstrip("/"))  # noqa: PTH111


def _files(names: set[str], roots: Sequence[Path]) -> Iterator[Path]:
    places = {(real(root / name), name) for root in roots for name in names}
    for place, name in places:
        if is_folder(place):  # the command may go there first
            yield from filter(os.path.isfile, (real(place / other) for other in names))
        elif os.path.lexists(place) or _LIKE_A_FILE.search(name):
            yield place
