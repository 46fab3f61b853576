"""Where files and commands live."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from msgspec import Struct

if TYPE_CHECKING:
    from agentcli.workspace.sandbox.walls import Cell


class Found(Struct, frozen=True):
    """What ripgrep printed."""

    output: bytes
    error: str = ""
    complete: bool = True  # False when it was stopped, for printing too much or taking too long


class Workspace(Protocol):
    """A tool's only way to files and processes. It does not ask the gate; tools do."""

    @property
    def root(self) -> Path: ...

    def resolve(self, path: str) -> Path:
        """The absolute path, with `~`, `..` and symlinks worked out."""

    def is_folder(self, path: Path) -> bool: ...

    async def read(self, path: Path) -> bytes:
        """The whole of a regular file. Raises FileNotFoundError, or ToolError for other kinds."""

    async def replace(self, path: Path, before: bytes | None, after: bytes) -> bool:
        """Write atomically, provided that the file still holds `before` (None: is still absent)."""

    async def execute(
        self,
        command: str,
        seconds: float | None,
        on_output: Callable[[bytes], None],
        cell: "Cell | None" = None,
    ) -> int | None:
        """Run a bash command in the root. Returns its exit code, or None if it ran out of time."""

    async def ripgrep(self, arguments: Sequence[str], folder: Path) -> Found: ...

    async def run_program(self, arguments: Sequence[str], given: bytes, seconds: float) -> Found:
        """Run a program that came with agentcli, on input `given`. ToolError past a limit."""

    async def close(self) -> None:
        """End every process that its commands started. It can be used again afterwards."""
