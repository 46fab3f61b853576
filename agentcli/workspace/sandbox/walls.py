"""What a sandboxed command may touch, in terms that every platform's sandbox can enforce."""

from pathlib import Path

from msgspec import Struct


class Walls(Struct, frozen=True):
    """All else can be read and not written. Where two paths overlap, the deeper one decides."""

    root: Path  # where the command starts
    writable: tuple[Path, ...] = ()  # none of these can be moved or removed either
    read_only: tuple[Path, ...] = ()
    hidden: tuple[Path, ...] = ()
    # Whether a name that does not exist yet may be created is beyond a mount's say.
    reserved: tuple[Path, ...] = ()


class Cell(Struct, frozen=True):
    """How to start one command in the sandbox."""

    prefix: tuple[str, ...]  # goes before the program and its arguments
    env: dict[str, str | None]  # None takes a variable out
