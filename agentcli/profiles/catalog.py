"""Every profile and team that a session can run, from wherever it was written."""

import itertools
import re
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct, field
from msgspec.structs import replace

from agentcli.config import places
from agentcli.config.check import suggest
from agentcli.config.command import own_command
from agentcli.config.files import read_markdown
from agentcli.config.home import config_dir, project_root
from agentcli.config.layers import config_file, read_settings
from agentcli.config.loosening import Wishes, profile_name
from agentcli.config.schema import Config
from agentcli.config.trust import NEEDS_TRUST, held_back
from agentcli.config.widening import BUILT_IN_FOLDER
from agentcli.errors import UsageError
from agentcli.profiles.entry import Written, make_profile, make_toolset
from agentcli.profiles.imports import gather
from agentcli.profiles.profile import MAIN, Profile, Team
from agentcli.profiles.skills import Skill
from agentcli.profiles.teams import make_teams

BUILT_IN = "built-in"

_COMMAND = re.compile(r"/(\w[\w:-]*)(?:\s+(.*))?", re.DOTALL)


class Catalog(Struct, frozen=True):
    profiles: dict[str, Profile]
    teams: dict[str, Team]
    skills: dict[str, Skill] = {}  # commands among them
    faults: list[str] = []  # other programs' files that could not be loaded
    remarks: list[str] = []  # what else of theirs was left out

    def command_in(self, text: str) -> tuple[Skill, str] | None:
        """The skill and the arguments of `/name arguments`, or of `/program:name arguments`."""
        if not (call := _COMMAND.fullmatch(text.rstrip())):
            return None
        program, _, name = call[1].lower().partition(":")
        skill = self.skills.get(call[1].lower())
        if skill is None and name in self.skills and self.skills[name].file.program == program:
            skill = self.skills[name]
        return (skill, call[2] or "") if skill and skill.for_person else None

    def check_command(self, text: str) -> None:
        """A mistyped command must not be paid for as a prompt."""
        if (call := _COMMAND.fullmatch(text.rstrip())) and not self.command_in(text):
            names = [name for name, skill in self.skills.items() if skill.for_person]
            advice = f"{suggest(call[1], names)} " if names else ""
            raise UsageError(
                f"There is no command file for /{call[1]}. {advice}"
                "To send it as a prompt, put a space before it."
            )

    def fault_notice(self) -> str:
        more = len(self.faults) - 1
        rest = f" `{own_command()} agents` lists {more:,} more left out." if more > 0 else ""
        return f"Left out: {self.faults[0]}{rest}" if self.faults else ""

    def spawnable(self, by: Profile) -> dict[str, Profile | Team]:
        named = by.spawns

        def allowed(node: Profile | Team) -> bool:
            if node.broken or node.name == MAIN:
                return False
            if isinstance(node, Team):
                return all(allowed(self.find(member)) for member in node.members)
            return not node.for_person and (named is None or "*" in named or node.name in named)

        nodes: list[Profile | Team] = [*self.profiles.values(), *self.teams.values()]
        return {node.name: node for node in nodes if allowed(node)}

    def find(self, name: str) -> Profile | Team:
        found = self.profiles.get(name) or self.teams.get(name)
        if found is None:
            valid = [n for n, each in (self.teams | self.profiles).items() if not each.broken]
            raise UsageError(f"There is no agent or team `{name}`. {suggest(name, sorted(valid))}")
        if found.broken:
            raise UsageError(f"`{name}` cannot run. {' '.join(found.problems)}")
        return found


class Layer(Struct, frozen=True):
    """One place that profiles are written in, and what is held back from it."""

    folder: Path
    bases: tuple[Path, ...] = ()  # where a relative `workspace` is looked for
    held: Wishes = field(default_factory=Wishes)

    def files(self) -> Iterator[Profile]:
        for path in places.profile_files(self.folder):
            try:
                self._refuse_held([path], str(path))
                keys, body = read_markdown(path)
            except UsageError as error:
                yield _broken(path.stem, str(path), error)
            else:
                yield self.profile(Written(profile_name(path, keys), str(path), keys, body))

    def profile(self, written: Written) -> Profile:
        workspace = places.workspace_files(written.keys.get("workspace"), *self.bases)
        try:
            self._refuse_held(workspace, written.source)
            profile = make_profile(replace(written, workspace=tuple(workspace)))
        except UsageError as error:
            return _broken(written.name, written.source, error)
        if models := self.held.models.get(written.name):
            chosen = ", ".join(models)
            problem = f"{written.source}: it chooses the model {chosen}, which {NEEDS_TRUST}"
            return replace(profile, problems=(*profile.problems, problem), broken=True)
        return profile

    def _refuse_held(self, files: list[Path], source: str) -> None:
        for path in files:
            if path in self.held.files:
                raise UsageError(f"{source}: it reads {self.held.files[path]}, which {NEEDS_TRUST}")


def load_catalog(config: Config, folder: Path) -> Catalog:
    """Built-in profiles, then the user's, then the project's: the later takes the name."""
    user, home, held = config_dir(), places.settings_dir(folder), held_back(folder)
    project = read_settings(config_file(home)) if home else {}

    def origin(section: str, name: str) -> Path:
        theirs = name in project.get(section, ()) and not held.replaces(name)
        return home if home and theirs else user

    def written_in(place: Path, bases: tuple[Path, ...], held: Wishes) -> dict[str, Profile]:
        layer, source = Layer(place / "agents", bases, held), str(config_file(place))
        configured = (
            layer.profile(Written(name, source, keys, key=f"agents.{name}"))
            for name, keys in config.agents.items()
            if origin("agents", name) == place
        )
        found = _by_name(itertools.chain(configured, layer.files()))
        return {name: each for name, each in found.items() if not held.replaces(name)}

    packaged = Layer(BUILT_IN_FOLDER).files()
    profiles = {profile.name: replace(profile, source=BUILT_IN) for profile in packaged}
    root = project_root(folder)
    supplied = {path: real for path, real in held.files.items() if not path.is_relative_to(user)}
    imports = gather(config, folder, held)
    profiles |= imports.users
    profiles |= written_in(user, (user, root), Wishes(files=supplied))
    profiles |= {name: p for name, p in imports.projects.items() if not held.replaces(name)}
    if home:
        profiles |= written_in(home, (home.parent, home), held)
    if config.toolsets:
        theirs = "toolsets" in project and ("toolsets",) not in held.settings
        source = str(config_file(home if home and theirs else user))
        toolset = make_toolset(config.toolsets[-1], source)
        profiles[MAIN] = replace(profiles[MAIN], toolset=toolset)
    sources = {name: str(config_file(origin("teams", name))) for name in config.teams}
    for each in (*imports.users.values(), *imports.projects.values()):
        if (holder := profiles.get(each.name)) and holder is not each:
            imports.remarks.append(f"{each.source} is left out: {holder.source} has its name.")
    teams = make_teams(config.teams, sources, profiles)
    return Catalog(profiles, teams, imports.skills, imports.faults, imports.remarks)


def _broken(name: str, source: str, error: UsageError) -> Profile:
    return Profile(name=name, source=source, tools=(), problems=(str(error),), broken=True)


def _by_name(profiles: Iterator[Profile]) -> dict[str, Profile]:
    found: dict[str, Profile] = {}
    for profile in profiles:
        first = found.setdefault(profile.name, profile)
        if first is not profile:
            problem = f"{profile.source} has the same name, and is left out. Rename one of them."
            found[first.name] = replace(first, problems=(*first.problems, problem))
    return found
