"""Instruction files, and the files that they import with `@path`."""

import os
import re
from contextlib import suppress
from pathlib import Path

from agentcli.config import places
from agentcli.config.files import read_markdown, read_text
from agentcli.config.home import config_dir
from agentcli.config.programs import Program, project_folders, user_folder
from agentcli.config.translate import literal
from agentcli.errors import UsageError

MAX_HOPS = 4
MAX_FILES = 200  # that one file brings in

_CODE = re.compile(r"^[ \t]*(```|~~~).*?(?:^[ \t]*\1|\Z)|`[^`\n]*`|<!--.*?(?:-->|\Z)", re.S | re.M)
_IMPORT = re.compile(r"(?<![^\s(])@((?:\\ |[^\s\0]){1,500})")


def user_instructions() -> list[Path]:
    """agentcli's own file or else, so as not to say it all twice, the first of another program."""
    others = (Program.CODEX, Program.OPENCODE, Program.CLAUDE, Program.GEMINI)
    folders = (config_dir(), *map(user_folder, others))
    return next(filter(None, map(places.instruction_file, folders)), [])


def topic_files(folder: Path) -> dict[Path, list[str]]:
    """Those in .claude/rules, each with the paths that it is for. With none, it always holds."""
    found: dict[Path, list[str]] = {}
    for home in project_folders(Program.CLAUDE, folder):
        for path in places.profile_files(home / "rules"):
            found[path] = []
            with suppress(UsageError):  # then it holds always, or is reported when it is read
                paths = read_markdown(path)[0].get("paths") or []
                if not isinstance(paths, list):
                    paths = re.findall(r"(?:\{[^{}]*\}|[^,])+", str(paths))
                found[path] = [f"{literal(str(home.parent))}/{str(p).strip()}" for p in paths]
    return found


def with_imports(file: Path, held: frozenset[Path] = frozenset()) -> list[Path]:
    """`file`, then what it imports. Nothing is reached through a file that is `held`."""
    found: dict[Path, Path] = {}

    def visit(path: Path, hops: int) -> None:
        if path in held or places.real(path) in found or len(found) > MAX_FILES:
            return
        found[places.real(path)] = path
        for target in _imports(path) if hops < MAX_HOPS else ():
            visit(target, hops + 1)

    # In AGENTS.md an @ is only a character, as it is to the programs that read that file.
    visit(file, MAX_HOPS if file.name.lower().startswith("agents.") else 0)
    return list(found.values())


def _imports(path: Path) -> list[Path]:
    text, found = "", []
    with suppress(UsageError):  # it is reported where it is read for the prompt
        text = read_text(path)
    for written in dict.fromkeys(_IMPORT.findall(_CODE.sub(" ", text))):
        written = os.path.expanduser(written.replace("\\ ", " ").partition("#")[0])  # noqa: PTH111
        forms = (written, written.rstrip(".,;:!?)"))
        targets = (Path(os.path.normpath(path.parent / form)) for form in forms)
        found += [*filter(os.path.isfile, targets)][:1]
    return found
