"""Where a project keeps its settings, profiles and instructions."""

import os
from contextlib import suppress
from pathlib import Path

from agentcli.config.home import config_dir, project_root

WORKSPACE_FILES = ("AGENTS.md", "SOUL.md", "TOOLS.md")


def settings_dir(folder: Path) -> Path | None:
    """The nearest .agentcli from `folder` up to the project's root, unless it is the user's own."""
    found = (step / ".agentcli" for step in reversed(_descent(folder)))
    return next((d for d in found if os.path.isdir(d) and real(d) != real(config_dir())), None)


def profile_files(folder: Path) -> list[Path]:
    """The Markdown files under `folder`. A README and hidden files are not profiles."""
    found = []
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith(".")]
        # A folder with workspace files is some profile's workspace.
        if Path(parent) != folder and workspace_files(Path(parent)):
            folders.clear()
            continue
        found += [
            Path(parent, name)
            for name in names
            if name.lower().endswith(".md") and not name.lower().startswith((".", "readme."))
        ]
    return sorted(found)


def instruction_files(folder: Path) -> list[Path]:
    """One file at most for each folder from the project's root down."""
    return [path for step in _descent(folder) for path in instruction_file(step)]


def instruction_file(folder: Path) -> list[Path]:
    return _named(folder, ("AGENTS.md", "CLAUDE.md"))[:1]


def workspace_files(folder: Path) -> list[Path]:
    return _named(folder, WORKSPACE_FILES)


def workspace_dir(written: str, *bases: Path) -> Path:
    """A profile's `workspace`, under the first of `bases` that has it."""
    tried = [base / os.path.expanduser(written.replace("\\", "/")) for base in bases]
    return next(filter(os.path.isdir, tried), tried[0])


def real(path: Path) -> Path:
    """Unlike Path.resolve, this does not raise for a loop of links."""
    return Path(os.path.realpath(path))


def _descent(folder: Path) -> list[Path]:
    folder, root = folder.resolve(), project_root(folder)
    return [step for step in (*reversed(folder.parents), folder) if step.is_relative_to(root)]


def _named(folder: Path, wanted: tuple[str, ...]) -> list[Path]:
    """Letter case is ignored, so that a project reads the same on Linux as on macOS."""
    present: dict[str, str] = {}
    with suppress(OSError, ValueError):
        present = {name.lower(): name for name in sorted(os.listdir(folder), reverse=True)}
    paths = (folder / present[name.lower()] for name in wanted if name.lower() in present)
    return list(filter(os.path.isfile, paths))
