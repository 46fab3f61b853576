"""The rules in force, and what they say of a path."""

import copy
import os
from collections.abc import Callable, Sequence
from functools import lru_cache
from pathlib import Path

from agentcli.config.home import config_dir, data_dir, project_root
from agentcli.config.layers import config_file, read_settings
from agentcli.config.options import Options
from agentcli.config.places import settings_dir
from agentcli.config.schema import Config, ModeConfig
from agentcli.config.translate import OUTSIDE, Ruling, literal
from agentcli.errors import UsageError
from agentcli.policy.action import ALLOWED, Access, Decision, Scope, Verdict, refused
from agentcli.policy.approvals import load_approvals
from agentcli.policy.launched import Launched
from agentcli.policy.places import HOME_SECRETS, INSTALLED, is_control, is_secret
from agentcli.policy.rules import ACCESS, LEAVE, Rule, parse_rule
from agentcli.text import listing


class Rulebook:
    def __init__(self, config: Config, options: Options) -> None:
        self._folder, permissions = options.folder.resolve(), config.permissions
        self._launched = Launched(config, self._folder)
        self.project = project_root(self._folder)
        self.deny = self._parsed(permissions.deny)
        self.ask = self._parsed(permissions.ask)
        self.allow = self._parsed(permissions.allow) + load_approvals(self.project)
        self._confined = False
        self.added = [(self._folder / path.expanduser()).resolve() for path in options.add_dirs]
        for folder in self.added:
            if not folder.is_dir():
                raise UsageError(f"--add-dir {folder} is not a folder. Check the path.")
        self.own = {config_dir().resolve(), data_dir().resolve()}  # keys, trust and approvals
        self._own_folders = tuple(f"{own}/" for own in self.own)  # a search asks of every file
        home = Path.home().resolve()
        private = (home / name for name in HOME_SECRETS)
        self._private = tuple(f"{path}/" for path in private if not _within(self._folder, path))

    def _parsed(self, texts: Sequence[str]) -> list[Rule]:
        rules = []
        for text in texts:
            try:
                rules.append(parse_rule(text))
            except UsageError as error:
                raise UsageError(f"{self._source(text)}: {error}") from None
        return rules

    def _source(self, rule: str) -> Path | str:
        for file in map(config_file, filter(None, [config_dir(), settings_dir(self._folder)])):
            if any(rule in rules for rules in read_settings(file).get("permissions", {}).values()):
                return file
        return "--allow or --deny"

    def with_own(self, rulings: tuple[Ruling, ...]) -> "Rulebook":
        """A run's own rules make exceptions to each other, and never to the session's."""
        book, own = copy.copy(self), _own_rules(rulings)
        book.allow, book.ask = self.allow + own["allow"], self.ask + own["ask"]
        book.deny, book._confined = self.deny + own["deny"], ("deny", OUTSIDE) in rulings
        return book

    def for_leaving(self) -> "Rulebook":
        """The rules for a command that leaves the sandbox: only those about leaving allow it."""

        def read(rules: list[Rule]) -> list[Rule]:
            return [Rule("bash", rule.pattern) if rule.tool == LEAVE else rule for rule in rules]

        book = copy.copy(self)
        book.allow = read([rule for rule in self.allow if rule.tool != "bash"])
        book.ask, book.deny = read(self.ask), read(self.deny)
        return book

    def path_rules(self, *accesses: Access) -> list[Rule]:
        """Those that restrict, by default of reading and editing alike."""
        kinds = accesses or (Access.READ, Access.EDIT)
        return [rule for rule in (*self.deny, *self.ask) if rule.pattern and rule.access in kinds]

    def restriction(
        self,
        covers: Callable[[Rule], bool],
        what: str,
        exempts: Callable[[Rule], bool] | None = None,
    ) -> Verdict | None:
        """What the deny and ask rules say, if any of them covers it."""

        def binds(rule: Rule) -> bool:
            return covers(rule) and not any(map(exempts or covers, rule.unless))

        if rule := next(filter(binds, self.deny), None):
            but = f", all but {listing([*map(str, rule.unless)])}," if rule.unless else ""
            return refused(f"The rule {rule}{but} denies {what}.", "Do not try another way to it.")
        if rule := next(filter(binds, self.ask), None):
            return Verdict(Decision.ASK, f"The rule {rule} asks about {what}.")
        return None

    def path_restriction(
        self, tool: str, access: Access, path: Path, scope: Scope
    ) -> Verdict | None:
        if not (self.deny or self.ask):
            return None
        roots, paths = self._roots(scope), [path]
        if scope.copy and path.is_relative_to(scope.copy):
            paths.append(self.project / path.relative_to(scope.copy))

        def covers(rule: Rule, widely: bool = True) -> bool:
            if rule.pattern:
                covered = (rule.covers_path(each, roots, widely) for each in paths)
                return rule.access is access and any(covered)
            return _names(rule, tool, access)

        verb = "reading" if access is Access.READ else "changing"
        what = f"{verb} {_shown(path, scope.root)}"
        return self.restriction(covers, what, lambda rule: covers(rule, widely=False))

    def ruled_parts(self, access: Access, folder: Path, scope: Scope) -> list[Path]:
        """The places in `folder` at or below which a rule may restrict something."""
        starts = {rule.start(up) for rule in self.path_rules(access) for up in self._roots(scope)}
        if scope.copy:
            in_project = [start for start in starts if _within(start, self.project)]
            starts.update(scope.copy / start.relative_to(self.project) for start in in_project)
        if folder.name not in INSTALLED and any(_within(folder, start) for start in starts):
            return [folder]
        return sorted(start for start in starts if _within(start, folder))

    def judge_path(
        self, tool: str, access: Access, path: Path, scope: Scope, mode: ModeConfig
    ) -> Verdict:
        """The verdict on a resolved path, where the mode permits that access at all."""
        if verdict := self.path_restriction(tool, access, path, scope):
            return verdict
        editing = access is Access.EDIT
        inside = any(_within(path, up) for up in (scope.root, *self.added, *scope.temporary))
        guarded = self._guarded(path, scope, editing)
        if inside and not guarded and (not editing or mode.edits == "run" or scope.may_edit):
            return ALLOWED

        def covers(rule: Rule) -> bool:
            if not rule.pattern:
                return _names(rule, tool, access) and not guarded and (inside or not editing)
            # A broad pattern does not open a guarded file. The rule has to name it.
            named = scope.root / os.path.expanduser(rule.pattern)  # noqa: PTH111
            if guarded and not self._guarded(named, scope, editing):
                return False
            return rule.access is access and rule.covers_path(path, [scope.root], widely=False)

        name = _shown(path, scope.root)
        if self._confined and not inside:
            return refused(f"{name} is outside the project, which this agent may not leave.")
        if any(map(covers, self.allow)):
            return ALLOWED
        why = guarded or ("" if inside else "is outside the project")
        reason = f"{name} {why}." if why else "Edits need approval in this mode."
        rule = Rule("edit_file" if editing else "read_file", literal(name))
        return Verdict(Decision.ASK, reason, (str(rule),))

    def may_read(self, path: Path, scope: Scope) -> bool:
        if self.path_restriction("", Access.READ, path, scope):
            return False
        if not self._guarded(path, scope, editing=False):
            return True
        return self.judge_path("", Access.READ, path, scope, ModeConfig()) == ALLOWED

    def launched(self, scope: Scope) -> frozenset[Path]:
        return self._launched.files([*self._roots(scope), *filter(None, [scope.copy])])

    def _guarded(self, path: Path, scope: Scope, editing: bool) -> str:
        """Why the path needs a rule or a yes in every mode, if it does."""
        # The folders above the root do not count: a project may itself lie under `.claude`.
        name = _shown(path, scope.root)
        if f"{path}/".startswith(self._own_folders) and any(
            _within(path, own) and own not in scope.root.parents for own in self.own
        ):
            return "is one of agentcli's own files"
        if is_secret(name) or f"{path}/".startswith(self._private):
            return "may hold secrets"
        if editing and is_control(name):
            return "controls git or an agent"
        if editing and path in self.launched(scope):
            return "is named by a hook or an MCP server, which runs outside the sandbox"
        return ""

    def _roots(self, scope: Scope) -> list[Path]:
        """Where a relative pattern that restricts may start."""
        return list(dict.fromkeys([scope.root, self._folder, self.project, *self.added]))


@lru_cache(maxsize=64)
def _own_rules(rulings: tuple[Ruling, ...]) -> dict[str, list[Rule]]:
    """The last match wins, so a later and milder rule is an exception to an earlier one."""
    order = ("allow", "pass", "ask", "deny")
    parsed = [(verdict, parse_rule(text)) for verdict, text in rulings if text != OUTSIDE]
    own: dict[str, list[Rule]] = {verdict: [] for verdict in order}
    for place, (verdict, rule) in enumerate(parsed):
        if verdict in ("ask", "deny") and rule.pattern:
            milder = order[: order.index(verdict)]
            later = (r for v, r in parsed[place + 1 :] if v in milder and r.tool == rule.tool)
            rule = Rule(rule.tool, rule.pattern, tuple(later))
        own[verdict].append(rule)
    return own


def _names(rule: Rule, tool: str, access: Access) -> bool:
    if rule.tool == "edit_file" and access is Access.EDIT:  # people mean "changing files" by it
        return True
    return rule.tool == tool and ACCESS.get(tool, access) is access


def _within(path: Path, folder: Path) -> bool:
    return f"{path}/".startswith(f"{folder}/".replace("//", "/"))


def _shown(path: Path, root: Path) -> str:
    return str(path).removeprefix(f"{root}/")
