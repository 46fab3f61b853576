"""What a front end asks for when it opens a session."""

from pathlib import Path
from typing import Any

from msgspec import Struct, field


class Options(Struct, frozen=True, kw_only=True):
    folder: Path = field(default_factory=Path.cwd)
    overrides: dict[str, Any] = {}  # shaped like config.yaml, and winning over it
    add_dirs: tuple[Path, ...] = ()
    yes: bool = False
    trust: bool = False
    resume: str | None = None
    continue_last: bool = False
    new_id: str | None = None  # for a front end that must name a session before it can open it
