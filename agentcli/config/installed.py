"""Finds other programs' agents, skills and commands.

Parsing hundreds of files would slow every launch, so their keys are kept in an index, and only
a file that has changed is parsed again. A prompt is read when it is used.
"""

# Paths are plain strings here: pathlib would cost more than all the rest.
# ruff: noqa: PTH116

import hashlib
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from enum import StrEnum
from pathlib import Path
from typing import Any

import msgspec

from agentcli.config import places
from agentcli.config.foreign import plain_key, read_entry
from agentcli.config.home import data_dir, open_private
from agentcli.config.programs import Program, project_folders, user_folder
from agentcli.errors import UsageError
from agentcli.text import one_line

MAX_ENTRIES = 20_000  # files and folders under one agents/, skills/ or commands/
MAX_DESCRIPTION = 1_536


class Kind(StrEnum):
    AGENT = "agent"
    SKILL = "skill"
    COMMAND = "command"


class Installed(msgspec.Struct, array_like=True, gc=False):
    """One file, without its prompt."""

    path: str
    real: str  # where its links lead
    program: Program
    kind: Kind
    in_project: bool
    name: str
    stamp: str = ""
    description: str = ""
    keys: dict[str, Any] = {}  # the rest, by their `plain_key`
    spelling: dict[str, str] = {}  # of those that the file writes otherwise
    fault: str = ""

    def prompt(self) -> str:
        if os.path.realpath(self.path) != self.real:
            raise UsageError(f"{self.path} has come to lead elsewhere. Start agentcli again.")
        return read_entry(Path(self.path))[1]

    def flag(self, key: str, default: bool = False) -> bool:
        value = self.keys.get(key)
        return default if value is None else str(value).lower() in ("true", "yes", "on", "1")


_LAYOUT = {
    Program.CLAUDE: {"agents": ".md", "skills": ".md", "commands": ".md"},
    Program.SHARED: {"skills": ".md"},
    Program.OPENCODE: {f"{kind}{plural}": ".md" for kind in Kind for plural in ("s", "")},
    Program.CODEX: {"agents": ".toml", "skills": ".md"},
    Program.GEMINI: {"agents": ".md", "skills": ".md", "commands": ".toml"},
}
_READER = int(os.stat(__file__).st_ctime)  # a new release reads every file again
_looks: list[dict[Path, list[Installed]]] = []


@contextmanager
def one_look() -> Iterator[None]:
    """Within this, the folders are gone through once: what was trusted is what is loaded."""
    _looks.append(_looks[-1] if _looks else {})
    try:
        yield
    finally:
        _looks.pop()


def installed(folder: Path) -> list[Installed]:
    """The project's, nearest first, then the user's."""
    seen, folder = _looks[-1] if _looks else {}, folder.resolve()
    if folder not in seen:
        homes = [(p, home, True) for p in Program for home in project_folders(p, folder)[::-1]]
        homes += [(program, user_folder(program), False) for program in Program]
        seen[folder] = [
            entry
            for program, home, in_project in homes
            for name in _LAYOUT[program]
            if places.is_folder(home / name)
            for entry in _indexed(home / name, program, in_project)
        ]
    return seen[folder]


def _indexed(top: Path, program: Program, in_project: bool) -> list[Installed]:
    kind = Kind(top.name.removesuffix("s"))
    label = hashlib.sha256(ascii((top, program, in_project)).encode()).hexdigest()
    index, known = data_dir() / "index" / f"{label[:32]}.json", {}
    with suppress(OSError, ValueError):
        known = {e.path: e for e in msgspec.json.decode(index.read_bytes(), type=list[Installed])}
    entries, changed, start = [], False, len(str(top)) + 1
    try:
        for path, real in _files(str(top), kind, program, _LAYOUT[program][top.name]):
            stamp = _stamp(path, real)
            if (entry := known.get(path)) is None or entry.stamp != stamp:
                name = path[start:].rpartition("/" if kind is Kind.SKILL else ".")[0]
                entry, changed = Installed(path, real, program, kind, in_project, name, stamp), True
                _fill(entry)
            entries.append(entry)
    except UsageError as error:
        return [Installed(str(top), str(top), program, kind, False, top.name, fault=str(error))]
    if changed:
        with suppress(OSError, ValueError):  # without it, the next launch is only slower
            text = msgspec.json.encode(entries).decode()
            with open_private(draft := index.with_suffix(f".{os.getpid()}"), "w") as file:
                file.write(text)
            draft.replace(index)
    return entries


def _stamp(path: str, real: str) -> str:
    try:
        status = os.stat(path)
    except OSError:
        return ""
    return (
        f"{_READER} {status.st_ctime_ns} {status.st_size} {status.st_ino} {real != path and real}"
    )


def _files(top: str, kind: Kind, program: Program, suffix: str) -> Iterator[tuple[str, str]]:
    """Each file, and where it really is. A skill's other files are not gone through."""
    pending, walked, count = [(top, os.path.realpath(top))], set(), 0
    skipped = (".", "readme.", "_") if (program, kind) == (Program.GEMINI, Kind.AGENT) else None
    while pending:
        here, real_here = pending.pop()
        if real_here in walked:
            continue
        walked.add(real_here)
        try:
            with os.scandir(here) as listing:
                found = sorted(listing, key=lambda each: each.name)
        except OSError:
            yield f"{here}/", real_here  # it is reported as it fails to be read
            continue
        if (count := count + len(found)) > MAX_ENTRIES:
            raise UsageError(f"{top} holds over {MAX_ENTRIES:,} files. Move some of them away.")
        if kind is Kind.SKILL and here != top:
            found = [each for each in found if each.name.lower() == "skill.md"][:1] or found
        folders = []
        for each in found:
            name, linked = each.name.lower(), each.is_symlink()
            if name.startswith(skipped or (".", "readme.")):
                continue
            real = os.path.realpath(each.path) if linked else f"{real_here}/{each.name}"
            if places.is_folder(real) if linked else each.is_dir():
                folders.append((each.path, real))
            elif name == "skill.md" if kind is Kind.SKILL else name.endswith(suffix):
                yield each.path, real
        pending += reversed(folders)


def _fill(entry: Installed) -> None:
    try:
        if entry.path.endswith("/"):
            raise UsageError(f"The folder {entry.path} cannot be read. Check its permissions.")
        written, body = read_entry(Path(entry.path))
        entry.keys = {plain_key(key): value for key, value in written.items()}
        if len(entry.keys) < len(written):
            raise UsageError(f"{entry.path}: a key is given twice, in two spellings. Keep one.")
        entry.spelling = {plain_key(key): key for key in written if plain_key(key) != key}
        _name_and_describe(entry, body)
    except UsageError as error:
        entry.fault, entry.keys = str(error), {}
    if entry.kind is Kind.AGENT:
        entry.name = re.sub(r"[^\w.:/-]+", "-", entry.name)[:64]
    else:  # as it is typed after a slash
        entry.name = re.sub(r"[^\w:-]+", "-", entry.name.lower().replace("/", ":"))[:64]


def _name_and_describe(entry: Installed, body: str) -> None:
    name, about = (entry.keys.pop(key, None) for key in ("name", "description"))
    name = name.strip() if isinstance(name, str) else ""
    if entry.kind is Kind.AGENT and entry.program is not Program.OPENCODE:
        needs = {"name": name, "description": about}
        if entry.program is Program.CODEX:
            needs["developer_instructions"] = body
        if missing := [key for key, value in needs.items() if not value]:
            raise UsageError(f"{entry.path} has no {' or '.join(missing)}, which an agent needs.")
    if not body and (entry.kind is not Kind.AGENT or not (about or entry.keys)):
        raise UsageError(f"{entry.path} has no prompt. Write one, or remove the file.")
    if entry.kind is Kind.SKILL:  # Claude Code calls a skill after its folder
        folder = entry.name.rpartition("/")[2]
        entry.name = (folder or name) if entry.program is Program.CLAUDE else (name or folder)
    elif entry.kind is Kind.AGENT:
        entry.name = name or entry.name
    parts = (about or body.partition("\n")[0].lstrip("# "), entry.keys.pop("whentouse", None))
    entry.description = one_line(" ".join(str(part) for part in parts if part), MAX_DESCRIPTION)
