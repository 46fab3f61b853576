"""Every profile and team that a session can run, from wherever it was written."""

from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from agentcli.config import places
from agentcli.config.check import suggest
from agentcli.config.files import read_markdown
from agentcli.config.home import config_dir
from agentcli.config.layers import config_file, read_settings
from agentcli.config.loosening import Wishes, profile_name
from agentcli.config.schema import Config
from agentcli.config.trust import held_back
from agentcli.errors import UsageError
from agentcli.profiles.entry import Written, make_profile
from agentcli.profiles.profile import Profile, Team
from agentcli.profiles.teams import make_teams

BUILT_IN = "built-in"

_NEEDS_TRUST = "which needs a trusted folder. Trust it in the chat, or pass --trust."


class Catalog(Struct, frozen=True):
    profiles: dict[str, Profile]
    teams: dict[str, Team]

    def find(self, name: str) -> Profile | Team:
        found = self.profiles.get(name) or self.teams.get(name)
        if found is None:
            valid = [n for n, each in (self.teams | self.profiles).items() if not each.broken]
            raise UsageError(f"There is no agent or team `{name}`. {suggest(name, sorted(valid))}")
        if found.broken:
            raise UsageError(f"`{name}` cannot run. {' '.join(found.problems)}")
        return found


def load_catalog(config: Config, folder: Path) -> Catalog:
    """Built-in profiles, then the user's, then the project's: the later takes the name."""
    user, home, held = config_dir(), places.settings_dir(folder), held_back(folder)
    project = read_settings(config_file(home)) if home else {}

    def origin(section: str, name: str) -> Path:
        theirs = name in project.get(section, ()) and name not in held.replacements
        return home if home and theirs else user

    def layer(place: Path, bases: tuple[Path, ...], held: Wishes) -> dict[str, Profile]:
        found = _by_name(_files(place / "agents", bases, held))
        for name, keys in config.agents.items():
            if origin("agents", name) == place:
                written = Written(name, str(config_file(place)), keys, bases, key=f"agents.{name}")
                found[name] = _profile(written, held)
        return {name: each for name, each in found.items() if name not in held.replacements}

    packaged = _files(Path(__file__).with_name("builtin"), (), Wishes())
    profiles = {profile.name: replace(profile, source=BUILT_IN) for profile in packaged}
    # The user's own workspace is never looked for in a project that they have not vouched for.
    profiles |= layer(user, (user,), Wishes())
    if home:
        profiles |= layer(home, (home.parent, home), held)
    sources = {name: str(config_file(origin("teams", name))) for name in config.teams}
    return Catalog(profiles, make_teams(config.teams, sources, profiles))


def _files(folder: Path, bases: tuple[Path, ...], held: Wishes) -> Iterator[Profile]:
    for path in places.profile_files(folder):
        try:
            _refuse_held([path], str(path), held)
            keys, body = read_markdown(path)
        except UsageError as error:
            yield _broken(path.stem, str(path), error)
        else:
            yield _profile(Written(profile_name(path, keys), str(path), keys, bases, body), held)


def _profile(written: Written, held: Wishes) -> Profile:
    try:
        if isinstance(workspace := written.keys.get("workspace"), str):
            files = places.workspace_files(places.workspace_dir(workspace, *written.bases))
            _refuse_held(files, written.source, held)
        profile = make_profile(written)
    except UsageError as error:
        return _broken(written.name, written.source, error)
    if models := held.models.get(written.name):
        problem = f"{written.source}: it chooses the model {', '.join(models)}, {_NEEDS_TRUST}"
        return replace(profile, problems=(*profile.problems, problem), broken=True)
    return profile


def _refuse_held(files: list[Path], source: str, held: Wishes) -> None:
    for path in files:
        if path in held.files:
            raise UsageError(f"{source}: it reads {held.files[path]}, {_NEEDS_TRUST}")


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
