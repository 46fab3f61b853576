"""Finds what a project asks for beyond tightening the user's own settings."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from agentcli.config import other_rules, places
from agentcli.config.files import read_markdown
from agentcli.config.home import config_dir, project_root
from agentcli.config.includes import topic_files, with_imports
from agentcli.config.installed import Installed, Kind, installed
from agentcli.config.layers import NAMED, Settings, config_file, merge, read_settings
from agentcli.config.programs import PRE_APPROVING
from agentcli.config.schema import MODES, Config
from agentcli.config.servers import project_entries
from agentcli.config.widening import in_our_keys, is_built_in, widening
from agentcli.errors import UsageError

Key = tuple[str, ...]
Profiles = list[tuple[str, dict[str, Any]]]  # each name with the keys that were written for it

EDITING_MODES = ("acceptedits", "auto", "bypasspermissions")  # Claude Code's

_MAY_LOOSEN = {"allowedtools", "permission", "permissionmode"}
_FEWEST_WRAPPER_TURNS = 3


class Wishes(msgspec.Struct):
    """The parts of a project that apply only once it is trusted."""

    settings: dict[Key, Any] = {}
    models: dict[str, list[str]] = {}  # by profile: those that the user has not configured
    files: dict[Path, Path] = {}  # what would be read into a prompt, and where it really is
    replacements: list[str] = []  # the user's own profiles and teams that it defines again
    widenings: dict[str, list[Any]] = {}  # by built-in profile: the keys that go further
    servers: dict[str, Any] = {}  # the entries of its .mcp.json
    grants: dict[str, dict[str, Any]] = {}  # by another program's file: the keys that loosen

    def replaces(self, name: str) -> bool:
        return name in self.replacements or name in self.widenings

    def lines(self) -> list[str]:
        def show(value: Any) -> str:
            return msgspec.json.format(
                msgspec.json.encode(value, order="sorted"), indent=0
            ).decode()

        return [
            *(f"{'.'.join(key)}: {show(value)}" for key, value in self.settings.items()),
            *(f"agents.{name}.model: {show(models)}" for name, models in self.models.items()),
            *(f".mcp.json: {name}: {show(entry)}" for name, entry in self.servers.items()),
            *(f"a prompt reads the file {target}" for target in self.files.values()),
            *(f"`{name}` replaces your own agent of that name" for name in self.replacements),
            *(
                f"`{name}` widens the built-in agent of that name: {show(keys)}"
                for name, written in self.widenings.items()
                for keys in written
            ),
            *(f"{path}: {show(keys)}" for path, keys in self.grants.items()),
        ]


def wishes(folder: Path, user: Settings) -> tuple[Settings, Wishes]:
    """The project's settings, and all that it asks for which needs trust."""
    root, home = project_root(folder), places.settings_dir(folder)
    found = Wishes()
    settings = read_settings(config_file(home)) if home else {}
    settings = merge(settings, other_rules.of_project(folder).settings())
    current = msgspec.to_builtins(msgspec.convert(user, Config))
    borrowed = home and not places.real(config_file(home)).is_relative_to(root)
    for key, value in leaves(settings):
        if not _tightens(key, value, current) or (borrowed and key[0] in NAMED):
            found.settings[key] = value
    with suppress(UsageError):  # a session reports it, and goes on without those servers
        found.servers = project_entries(folder)

    files = places.profile_files(home / "agents") if home else []
    written = [*_front_matter(files), *settings.get("agents", {}).items()]
    own = dict(_front_matter(places.profile_files(config_dir() / "agents"))) | current["agents"]
    others = installed(folder)
    _add_models(found, written, current)
    _add_names(found, written, others, {*settings.get("teams", ())}, {*own, *current["teams"]})
    _add_grants(found, others, root)

    pages = [*places.instruction_files(folder), *topic_files(folder)]
    prompts = [*files, *(path for file in pages for path in with_imports(file))]
    for entry in own.values():
        if not places.workspace_files(entry.get("workspace"), config_dir()):
            prompts += places.workspace_files(entry.get("workspace"), root)
    if home:
        for _, entry in written:
            prompts += places.workspace_files(entry.get("workspace"), home.parent, home)
    found.files |= {
        path: places.real(path) for path in prompts if not places.is_own_page(path, root)
    }
    return settings, found


def leaves(settings: Settings, above: Key = ()) -> Iterator[tuple[Key, Any]]:
    """Each setting that is trusted or held back as one."""
    for name, value in settings.items():
        if isinstance(value, dict) and not (above and above[0] in NAMED):
            yield from leaves(value, (*above, name))
        else:
            yield (*above, name), value


def profile_name(path: Path, front_matter: dict[str, Any]) -> str:
    name = front_matter.get("name")
    return name if name and isinstance(name, str) else path.stem


def _add_models(found: Wishes, written: Profiles, user: Settings) -> None:
    for name, entry in written:
        # `main` is the chat itself, so any model for it is a choice of the chat's endpoint.
        known = () if name == "main" else ("main", "small", "inherit", *user["models"])
        if strange := [model for model in _texts(entry.get("model")) if model not in known]:
            found.models.setdefault(name, []).extend(strange)


def _add_names(
    found: Wishes, written: Profiles, others: list[Installed], teams: set[str], users: set[str]
) -> None:
    agents = [a for a in others if a.kind is Kind.AGENT and not a.fault and a.name != "main"]
    users = users | {agent.name for agent in agents if not agent.in_project}
    found.replacements = sorted(
        users & {*teams, *dict(written), *(agent.name for agent in agents if agent.in_project)}
    )
    foreign = [(a.name, in_our_keys(a)) for a in agents if a.in_project and is_built_in(a.name)]
    for name, entry in (*written, *foreign):
        if name not in users and is_built_in(name) and (keys := widening(name, entry)):
            found.widenings.setdefault(name, []).append(keys)


def _add_grants(found: Wishes, others: list[Installed], root: Path) -> None:
    for other in others:
        if other.in_project:
            if not _MAY_LOOSEN.isdisjoint(other.keys) and (keys := _loosening_keys(other)):
                found.grants[other.path] = keys
            if other.real != other.path and not _is_own_entry(other, f"{root}/"):
                found.files[Path(other.path)] = Path(other.real)


def _tightens(key: Key, value: Any, user: Settings) -> bool:
    """A key that is not named here needs trust, so a new setting is safe until it is."""
    current: Any = user
    for name in key:
        current = (current or {}).get(name)
    match key:
        case ("permissions", "ask" | "deny") | ("tools", "disable") | ("agents" | "teams", _):
            return True
        case ("theme" | "show_full_code_output",):
            return True
        case ("limits", _) | ("wrappers", "approve_bare_reads_over_lines"):
            return current is None or bool(value <= current)
        case ("wrappers", _, "max_turns"):
            return bool(value <= (current or _FEWEST_WRAPPER_TURNS))
        case ("wrappers", "enabled") | ("scheduler",) if value in (False, "none"):
            return True
        case ("mode",) if value in ("ask", "plan") and current in MODES and not user["modes"]:
            return value == "ask" or bool(current != "ask")
    return value == current or value in ([], ())


def _loosening_keys(entry: Installed) -> dict[str, Any]:
    def loosens(key: str, value: Any) -> bool:
        if entry.kind is not Kind.AGENT:
            return key == "allowedtools" and bool(value) and entry.program in PRE_APPROVING
        if key == "permission":
            return "allow" in map(str.lower, _texts(value))
        return key == "permissionmode" and str(value).lower() in EDITING_MODES

    return {entry.spelling.get(k, k): v for k, v in entry.keys.items() if loosens(k, v)}


def _is_own_entry(entry: Installed, inside: str) -> bool:
    return entry.real.startswith(inside) and Path(entry.real).suffix == Path(entry.path).suffix


def _front_matter(files: list[Path]) -> Iterator[tuple[str, dict[str, Any]]]:
    for path in files:
        front: dict[str, Any] = {}
        with suppress(UsageError):  # the profile loader reports it, and the profile cannot run
            front, _ = read_markdown(path)
        yield profile_name(path, front), front


def _texts(value: Any) -> list[str]:
    """Every name in a `model`, in whichever form it was written."""
    if isinstance(value, dict | list):
        items = value.values() if isinstance(value, dict) else value
        return [text for item in items for text in _texts(item)]
    return [str(value)] if value else []
