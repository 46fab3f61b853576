"""The standing instructions of the user and the project: AGENTS.md, or what stands in for it."""

from collections.abc import Iterable
from pathlib import Path

from agentcli.config import places
from agentcli.config.files import read_text
from agentcli.config.home import project_root
from agentcli.config.includes import topic_files, user_instructions, with_imports
from agentcli.config.trust import held_back
from agentcli.errors import UsageError

MAX_CHARACTERS = 200_000  # about 50,000 tokens, paid for in every request of every run


def project_instructions(folder: Path, faults: list[str] | None = None) -> str:
    """The user's file, then each folder's from the root down, so that the nearest comes last.

    Another program's file that cannot be read is left out, and added to `faults`.
    """
    root, held = project_root(folder), frozenset(held_back(folder).files)
    titles: dict[Path, str] = {}
    for path in _reached(user_instructions(), held):
        titles[path] = "The user's own instructions" + (f", from {path.name}" if titles else "")
    always = [path for path, paths in topic_files(folder).items() if not paths]
    for path in _reached([*places.instruction_files(folder), *always], held):
        titles.setdefault(path, title(path, root))
    texts = {}
    for path in titles:
        try:
            texts[path] = read_text(path).strip()
        except UsageError as error:
            if faults is None or path.name.lower().startswith("agents."):
                raise
            faults.append(str(error))
    if (size := sum(map(len, texts.values()))) > MAX_CHARACTERS:
        longest = max(texts, key=lambda path: len(texts[path]))
        raise UsageError(
            f"The instruction files come to {size:,} characters, over the limit of "
            f"{MAX_CHARACTERS:,}. Shorten {longest}, and have it point to files for the detail."
        )
    return "\n\n".join(f"# {titles[path]}\n\n{text}" for path, text in texts.items() if text)


def subfolder_files(folder: Path, root: Path) -> list[Path]:
    """Nobody is asked to trust these, so they bring in nothing but the project's own pages."""
    files = places.instruction_file(folder)
    strange = (path for path in _reached(files) if not places.is_own_page(path, root))
    return _reached(files, frozenset(strange))


def topics(folder: Path) -> dict[Path, list[str]]:
    """The files that are about certain paths, with the patterns of those."""
    found = {path: paths for path, paths in topic_files(folder).items() if paths}
    held = held_back(folder).files if found else {}
    return {path: paths for path, paths in found.items() if path not in held}


def title(path: Path, root: Path) -> str:
    return f"Instructions from {path.relative_to(root) if path.is_relative_to(root) else path}"


def _reached(files: Iterable[Path], held: frozenset[Path] = frozenset()) -> list[Path]:
    return [path for file in files for path in with_imports(file, held)]
