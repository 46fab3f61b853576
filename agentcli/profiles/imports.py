"""Gathers other programs' agents, skills and commands, and settles who keeps a name."""

from pathlib import Path
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import replace

from agentcli.config import other_rules
from agentcli.config.home import project_root
from agentcli.config.installed import Installed, Kind, installed
from agentcli.config.loosening import Wishes
from agentcli.config.programs import Program, opencode_settings
from agentcli.config.schema import Config
from agentcli.config.trust import NEEDS_TRUST
from agentcli.errors import UsageError
from agentcli.profiles.imported import Setting, import_agent
from agentcli.profiles.profile import MAIN, Profile
from agentcli.profiles.skills import Skill, import_skill

Named = TypeVar("Named", Profile, Skill)


class Imports(Struct):
    users: dict[str, Profile] = {}
    projects: dict[str, Profile] = {}
    skills: dict[str, Skill] = {}
    faults: list[str] = []  # files that could not be loaded
    remarks: list[str] = []  # what else was left out, and why


def gather(config: Config, folder: Path, held: Wishes) -> Imports:
    found, barred, root = Imports(), [], project_root(folder)
    for rules in (other_rules.of_user(), other_rules.of_project(folder)):
        found.faults += rules.faults
        found.remarks += rules.remarks
        barred += rules.skills
    entries = installed(folder)
    has_opencode = any(entry.program is Program.OPENCODE for entry in entries)
    base = opencode_settings(folder) if has_opencode else []
    setting, outside = Setting(config, root, base), set(map(str, held.files))
    for entry in sorted(entries, key=_standing):
        trusted = entry.path not in held.grants
        try:
            if entry.path in outside:
                found.remarks.append(f"{entry.path} leads to {entry.real}, which {NEEDS_TRUST}")
            elif entry.fault:
                found.faults.append(entry.fault)
            elif entry.kind is not Kind.AGENT:
                skill = import_skill(entry, root, barred, trusted=trusted)
                _enter(found.skills, skill, entry, found.remarks)
            elif entry.program is Program.OPENCODE and entry.flag("disable"):
                found.remarks.append(f"{entry.path} is disabled.")
            else:
                agents = found.projects if entry.in_project else found.users
                _enter(agents, import_agent(entry, setting, trusted=trusted), entry, found.remarks)
        except UsageError as error:
            found.faults.append(str(error))
    return found


def _standing(entry: Installed) -> tuple[bool, bool]:
    """Claude Code alone puts the user's skills before a project's. A skill beats a command."""
    first = entry.in_project != (entry.program is Program.CLAUDE and entry.kind is not Kind.AGENT)
    return not first, entry.kind is Kind.COMMAND


def _enter(named: dict[str, Named], new: Named, entry: Installed, remarks: list[str]) -> None:
    """One that loses its name to another program's is kept as `program:name`."""
    holder = named.get(new.name)
    other = holder.file if holder else None
    if other and other.real == entry.real:  # one file, linked into two programs' folders
        return
    is_chats = new.name == MAIN and entry.kind is Kind.AGENT
    if is_chats or (other and other.program is not entry.program):
        new = replace(new, name=f"{entry.program}:{new.name}")
    if (holder := named.setdefault(new.name, new)) is not new and holder.file:
        remarks.append(f"{entry.path} is left out: {holder.file.path} has its name.")
