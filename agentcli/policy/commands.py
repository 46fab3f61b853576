"""Judges a command line."""

from dataclasses import dataclass

from agentcli.config.schema import ModeConfig
from agentcli.policy.action import Decision, Scope, Verdict
from agentcli.policy.rulebook import ALLOWED, Rulebook, refused
from agentcli.policy.rules import Rule


@dataclass
class CommandJudge:
    book: Rulebook
    scope: Scope
    mode: ModeConfig
    limit: str
    yes: bool

    def judge(self, line: str) -> Verdict:
        if self.mode.commands == "read_only" or self.book.deny:
            return refused(f"{self.limit}, and this command cannot be checked.")
        if Rule("bash") in self.book.allow or Rule("bash", line) in self.book.allow:
            return ALLOWED
        return Verdict(Decision.ASK, "It may change things.", (f"bash({line})",))
