"""The one gate that decides for every tool: allow, ask or deny."""

import os
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from msgspec.structs import replace

from agentcli.config.options import Options
from agentcli.config.schema import Config, ModeConfig, Permissions
from agentcli.errors import UsageError
from agentcli.policy.action import Access, Action, Decision, Scope, Verdict
from agentcli.policy.approvals import save_approvals
from agentcli.policy.rulebook import ALLOWED, Rulebook, refused
from agentcli.policy.rules import Rule, parse_rule

MODES = {
    "agent": ModeConfig(),
    "edit": ModeConfig(edits="run"),
    "auto": ModeConfig(edits="run", commands="sandbox", approve_spawns=False),
    "plan": ModeConfig(edits="no", commands="read_only", spawn="read_only"),
    "ask": ModeConfig(edits="no", commands="read_only", spawn="none"),
}


class Gate:
    def __init__(self, config: Config, options: Options) -> None:
        self._modes = MODES | config.modes
        self._book = Rulebook(config.permissions, options)
        self._yes = options.yes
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
        verdict = self._judge(action, scope)
        return ALLOWED if self._yes and verdict.decision is Decision.ASK else verdict

    def hides(self, tool_name: str) -> bool:
        return Rule(tool_name) in self._book.deny

    def save(self, rules: Sequence[str]) -> None:
        new = [rule for rule in map(parse_rule, rules) if rule not in self._book.allow]
        self._book.allow += new
        save_approvals(self._book.project, new)

    def may_read(self, path: Path, scope: Scope) -> bool:
        return self._book.may_read(path, scope)

    def _judge(self, action: Action, scope: Scope) -> Verdict:
        if self.hides(action.tool):
            return refused(f"The rule {action.tool} denies this tool. Go on without it.")
        mode, limit = self._modes[self.mode], f"The session is in {self.mode} mode"
        if scope.read_only:
            mode, limit = replace(mode, edits="no", commands="read_only"), "This agent is read-only"
        match action.access:
            case Access.EDIT if mode.edits == "no":
                return refused(f"{limit}, so files cannot be changed. Describe the change instead.")
            case Access.READ | Access.EDIT:
                path = Path(os.path.realpath(scope.root / action.target))
                return self._book.judge_path(action.tool, action.access, path, scope, mode)
            case Access.COMMAND:
                from agentcli.policy.commands import CommandJudge

                return CommandJudge(self._book, scope, mode, limit, self._yes).judge(action.target)
            case Access.SPAWN:
                return self._judge_spawn(action, scope, mode)
            case Access.FETCH:
                return self._judge_name(action, "It reaches the web.")

    def _judge_spawn(self, action: Action, scope: Scope, mode: ModeConfig) -> Verdict:
        lead = f"The session is in {self.mode} mode, which"
        if mode.spawn in ("none", ()):
            verdict = refused(f"{lead} allows no subagents.")
        elif isinstance(mode.spawn, tuple) and action.target not in mode.spawn:
            verdict = refused(f"{lead} allows only these subagents: {', '.join(mode.spawn)}.")
        elif mode.spawn == "read_only" and not action.read_only:
            verdict = refused(f"{lead} allows only read-only subagents, such as explore.")
        elif scope.read_only and not action.read_only:
            verdict = refused("This agent is read-only, so its subagents must be too.")
        else:
            question = "Subagents need approval in this mode." if mode.approve_spawns else ""
            verdict = self._judge_name(action, question)
        if verdict.decision is Decision.DENY:
            return refused(f"{verdict.reason} Do the work yourself.")
        return verdict

    def _judge_name(self, action: Action, question: str) -> Verdict:
        """The verdict on a profile or a URL. Without a `question`, it is allowed by default."""
        tool = "spawn_agent" if action.access is Access.SPAWN else "fetch_url"

        def covers(rule: Rule) -> bool:
            pattern = rule.pattern.lower() or "*"
            return rule.tool in (tool, action.tool) and fnmatchcase(action.target.lower(), pattern)

        if verdict := self._book.restriction(covers, action.target):
            return verdict
        if not question or any(map(covers, self._book.allow)):
            return ALLOWED
        return Verdict(Decision.ASK, question, (f"{tool}({action.target})",))
