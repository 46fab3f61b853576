"""Where a project keeps its settings, profiles and instructions."""

# os.path answers False for a forbidden or malformed path, where pathlib raises.
# ruff: noqa: PTH111, PTH112, PTH208

import os
from contextlib import suppress
from pathlib import Path

from agentcli.config.home import config_dir, project_root
from agentcli.errors import UsageError

MAX_ENTRIES = 10_000  # files and folders under agents/
WORKSPACE_FILES = ("AGENTS.md", "SOUL.md", "TOOLS.md")


def settings_dir(folder: Path) -> Path | None:
    """The nearest .agentcli from `folder` up to the project's root, unless it is the user's own."""
    found = (step / ".agentcli" for step in reversed(descent(folder)))
    return next((d for d in found if os.path.isdir(d) and real(d) != real(config_dir())), None)


def mcp_file(folder: Path) -> Path | None:
    """The nearest .mcp.json from `folder` up to the project's root."""
    return next(filter(os.path.lexists, (s / ".mcp.json" for s in descent(folder)[::-1])), None)


def profile_files(folder: Path) -> list[Path]:
    """The Markdown files under `folder`, but for READMEs, hidden files and workspaces."""
    found, walked, entries = [], set(), 0
    for parent, folders, names in os.walk(folder, followlinks=True):
        entries += len(folders) + len(names)
        if entries > MAX_ENTRIES:
            raise UsageError(
                f"{folder} holds over {MAX_ENTRIES:,} files. Keep only profiles in it."
            )
        here = Path(parent)
        if real(here) in walked or (here != folder and set(WORKSPACE_FILES) & set(names)):
            folders.clear()
            continue
        walked.add(real(here))
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        found += [
            here / name
            for name in sorted(names)
            if name.lower().endswith(".md") and not name.lower().startswith((".", "readme."))
        ]
    return found


def instruction_files(folder: Path) -> list[Path]:
    """Those of each folder from the project's root down."""
    return [path for step in descent(folder) for path in instruction_file(step)]


def instruction_file(folder: Path) -> list[Path]:
    """The first that it has, and then the person's own additions to a CLAUDE.md."""
    ours = named(folder, ("AGENTS.override.md", "AGENTS.md", "CLAUDE.md"))
    found = [*ours, *named(folder / ".claude", ("CLAUDE.md",)), *named(folder, ("GEMINI.md",))]
    return [*filter(os.path.getsize, found)][:1] + named(folder, ("CLAUDE.local.md",))


def workspace_files(written: object, *bases: Path) -> list[Path]:
    """The files of a profile's `workspace`, from the first of `bases` that has any."""
    if not isinstance(written, str) or "\0" in written:
        return []
    relative = os.path.expanduser(written.replace("\\", "/"))
    return next(filter(None, (named(base / relative, WORKSPACE_FILES) for base in bases)), [])


def is_own_page(path: Path, root: Path) -> bool:
    """Whether `path` really is a Markdown file of the project, and no link to something else.

    A link to .env or .git/config stays inside the project, and is no safer for that.
    """
    target = real(path)
    return target.is_relative_to(root) and target.suffix.lower() == ".md"


def is_folder(path: Path | str) -> bool:
    return os.path.isdir(path)


def real(path: Path) -> Path:
    """Unlike Path.resolve, this does not raise for a loop of links."""
    return Path(os.path.realpath(path))


def descent(folder: Path) -> list[Path]:
    folder, root = folder.resolve(), project_root(folder)
    return [step for step in (*reversed(folder.parents), folder) if step.is_relative_to(root)]


def named(folder: Path, wanted: tuple[str, ...]) -> list[Path]:
    """Letter case is ignored, so that a project reads the same on Linux as on macOS."""
    present: dict[str, str] = {}
    with suppress(OSError):
        present = {name.lower(): name for name in sorted(os.listdir(folder), reverse=True)}
    paths = (folder / present[name.lower()] for name in wanted if name.lower() in present)
    return list(filter(os.path.isfile, paths))
