"""The one gate that decides for every tool: allow, ask or deny."""

import copy
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from agentcli.config.options import Options
from agentcli.config.places import real
from agentcli.config.schema import MODES, Config, ModeConfig, Permissions
from agentcli.errors import UsageError
from agentcli.policy.action import ALLOWED, Access, Action, Decision, Scope, Verdict, refused
from agentcli.policy.approvals import save_approvals
from agentcli.policy.hosts import Hosts
from agentcli.policy.rulebook import Rulebook
from agentcli.policy.rules import LEAVE, Rule, names_tool, parse_rule

if TYPE_CHECKING:
    from agentcli.policy.survey import Survey
    from agentcli.workspace.sandbox.walls import Walls


class Gate:
    def __init__(self, config: Config, options: Options) -> None:
        self._modes = MODES | config.modes
        self._book = Rulebook(config, options)
        self._hosts = Hosts(self._book, config.web.searxng_url)
        self._yes = options.yes
        self._surveys: dict[object, Survey] = {}
        self.modes = list(self._modes)
        self.set_mode(config.mode)

    @property
    def rules(self) -> Permissions:
        book = self._book
        return Permissions(*(tuple(map(str, rules)) for rules in (book.allow, book.ask, book.deny)))

    def set_mode(self, name: str) -> None:
        if name not in self._modes:
            raise UsageError(f"There is no mode {name!r}. Choose one of: {', '.join(self.modes)}.")
        self.mode = name

    def judge(self, action: Action, scope: Scope) -> Verdict:
        verdict = self.bound_by(scope)._judge(action, scope)
        if scope.never_asks and verdict.decision is Decision.ASK:
            return refused(f"{verdict.reason} This agent may not ask.")
        if self._yes and verdict.decision is Decision.ASK and not verdict.needs_person:
            return Verdict(Decision.ALLOW, sandboxed=verdict.sandboxed)
        return verdict

    def bound_by(self, scope: Scope) -> "Gate":
        """This gate as it is now, with the run's own rules added."""
        if not scope.rules:
            return self
        gate = copy.copy(self)
        gate._book = self._book.with_own(scope.rules)
        gate._hosts = self._hosts.under(gate._book)
        return gate

    def only_reads(self, command: str, scope: Scope) -> bool:
        """By what the command does. That a rule allows it does not make it so."""
        from agentcli.policy.commands import CommandJudge

        book = copy.copy(self._book)
        book.allow = []
        verdict = CommandJudge(book, scope, MODES["ask"], "", yes=False).judge(command)
        return verdict.decision is Decision.ALLOW

    def wants_sandbox(self, scope: Scope) -> bool:
        """A sandbox that takes in the whole home folder would keep nothing safe."""
        home = Path.home().resolve()
        wanted = scope.read_only or self._modes[self.mode].commands == "sandbox"
        return wanted and not any(map(home.is_relative_to, (scope.root, *self._book.added)))

    def walls(self, scope: Scope) -> "Walls":
        """Blocks while it looks through the workspace."""
        from agentcli.policy.survey import Survey

        book = self.bound_by(scope)._book
        survey = self._surveys.setdefault(
            (scope.root, scope.rules), Survey(book, scope.root, scope.copy)
        )
        return survey.walls(not scope.read_only and self._modes[self.mode].edits != "no")

    def approved(self, action: Action) -> None:
        """The person said yes. For a web host or for searching, that holds for the session."""
        self._hosts.approved(action)

    def hides(self, tool_name: str) -> bool:
        names = {tool_name, "edit_file"} if tool_name == "write_file" else {tool_name}
        whole = [rule.tool for rule in self._book.deny if not rule.pattern]
        return any(names_tool(rule, name) for rule in whole for name in names)

    def save(self, rules: Sequence[str]) -> None:
        new = [rule for rule in map(parse_rule, rules) if rule not in self._book.allow]
        self._book.allow += new
        save_approvals(self._book.project, new)

    def may_read(self, path: Path, scope: Scope) -> bool:
        return self.bound_by(scope)._book.may_read(path, scope)

    def _judge(self, action: Action, scope: Scope) -> Verdict:
        if self.hides(action.tool):
            return refused(f"The rule {action.tool} denies this tool.")
        mode, limit = self._modes[self.mode], f"The session is in {self.mode} mode"
        if scope.read_only:
            # In a sandbox that lets it write nothing, the session's mode decides what it may run.
            commands = mode.commands if action.sandbox else "read_only"
            mode, limit = replace(mode, edits="no", commands=commands), "This agent is read-only"
        match action.access:
            case Access.EDIT if mode.edits == "no":
                return refused(
                    f"{limit}, so files cannot be changed.", "Describe the change instead."
                )
            case Access.READ | Access.EDIT:
                path = real(scope.root / action.target)
                return self._book.judge_path(action.tool, action.access, path, scope, mode)
            case Access.COMMAND:
                return self._judge_command(action, scope, mode, limit)
            case Access.SPAWN:
                verdict = self._judge_spawn(action, scope, mode)
                return replace(verdict, advice="Do the work yourself.")
            case Access.FETCH:
                return self._hosts.judge_fetch(action)
            case Access.SEARCH:
                return self._hosts.judge_search(action)
            case Access.TOOL if mode.edits == "no" and not action.read_only:
                return refused(f"{limit}, and {action.tool} may change things.")
            case Access.TOOL:
                return self._judge_tool(action, scope)

    def _judge_tool(self, action: Action, scope: Scope) -> Verdict:
        def covers(rule: Rule) -> bool:
            return names_tool(rule.tool, action.tool)

        if verdict := self._book.restriction(covers, action.tool):
            return verdict
        if scope.copy and not action.read_only:
            return Verdict(Decision.ASK, "It acts on the project itself, and not on the worktree.")
        if not action.asks or any(map(covers, self._book.allow)):
            return ALLOWED
        reason = "It runs outside the sandbox, and rules on paths and hosts do not bind it."
        try:
            return Verdict(Decision.ASK, reason, (str(parse_rule(action.tool)),))
        except UsageError:  # as a rule, its name would pass for a misspelt built-in one
            return Verdict(Decision.ASK, reason)

    def _judge_command(self, action: Action, scope: Scope, mode: ModeConfig, limit: str) -> Verdict:
        from agentcli.policy.commands import CommandJudge

        walled = bool(action.sandbox) and self.wants_sandbox(scope)
        if walled and action.leaves_sandbox:
            if mode.edits == "no":
                return refused(f"{limit}, so commands cannot leave the sandbox.")
            judge = CommandJudge(self._book.for_leaving(), scope, mode, limit, yes=False)
            return _leaving(judge.judge(action.target), judge.by_rule)
        # Outside the sandbox, a link or a file in its temporary folder is nobody's to trust.
        scope = replace(scope, temporary=action.sandbox if walled else ())
        verdict = CommandJudge(self._book, scope, mode, limit, self._yes, walled).judge(
            action.target
        )
        if mode.commands == "sandbox" and not walled and verdict.decision is Decision.ASK:
            reason = f"{verdict.reason} There is no sandbox here."
            if self._yes:
                reason += " In this mode --yes runs nothing without one; with --mode edit it does."
            return replace(verdict, reason=reason, needs_person=True)
        return replace(verdict, sandboxed=walled)

    def _judge_spawn(self, action: Action, scope: Scope, mode: ModeConfig) -> Verdict:
        def covers(rule: Rule) -> bool:
            return rule.access is Access.SPAWN and rule.covers_text(action.target)

        lead = f"The session is in {self.mode} mode, which"
        if mode.spawn in ("none", ()):
            return refused(f"{lead} allows no subagents.")
        if isinstance(mode.spawn, tuple) and action.target not in mode.spawn:
            return refused(f"{lead} allows only these subagents: {', '.join(mode.spawn)}.")
        if mode.spawn == "read_only" and not action.read_only:
            return refused(f"{lead} allows only read-only subagents, such as explore.")
        if scope.read_only and not action.read_only:
            return refused("This agent is read-only, so its subagents must be too.")
        if verdict := self._book.restriction(covers, action.target):
            return verdict
        if not mode.approve_spawns or any(map(covers, self._book.allow)):
            return ALLOWED
        reason = "Subagents need approval in this mode."
        return Verdict(Decision.ASK, reason, (f"spawn_agent({action.target})",))


def _leaving(verdict: Verdict, by_rule: bool) -> Verdict:
    if verdict.decision is Decision.DENY or (verdict.decision is Decision.ALLOW and by_rule):
        return verdict
    rules = (LEAVE + r.removeprefix("bash") if r.startswith("bash(") else r for r in verdict.rules)
    reason = "It would leave the sandbox, and run with all your rights and the network."
    return Verdict(Decision.ASK, reason, (*rules,), needs_person=True)
