"""The permission rules in Claude Code's settings files."""

import re
from collections.abc import Iterable
from pathlib import Path

from msgspec import Struct

from agentcli.config import places
from agentcli.config.foreign import read_json
from agentcli.config.programs import Program, claude_settings, user_folder
from agentcli.config.translate import KIN, claude_rules
from agentcli.errors import UsageError


class ClaudeRules(Struct):
    permissions: dict[str, list[str]] = {}  # shaped like ours
    skills: list[str] = []  # patterns of those that a model may not use
    faults: list[str] = []  # a restriction may be missing for these
    remarks: list[str] = []

    def settings(self) -> dict[str, dict[str, list[str]]]:
        return {"permissions": self.permissions} if self.permissions else {}


def user_rules() -> ClaudeRules:
    home = user_folder(Program.CLAUDE)
    return _read((path, home) for path in places.named(home, ("settings.json",)))


def project_rules(folder: Path) -> ClaudeRules:
    return _read((path, path.parent.parent) for path in claude_settings(folder))


def _read(files: Iterable[tuple[Path, Path]]) -> ClaudeRules:
    found = ClaudeRules()
    for path, anchor in files:
        try:
            written = read_json(path).get("permissions") or {}
            if not isinstance(written, dict):
                raise UsageError(f"{path}: `permissions` must hold lists: allow, ask and deny.")
        except UsageError as error:
            found.faults.append(f"{error} Its rules are not in force.")
            continue
        for key, texts in written.items():
            if (verdict := key.lower()) not in ("allow", "ask", "deny"):
                found.remarks.append(f"{path}: permissions.{key} is not used.")
                continue
            for text in texts if isinstance(texts, list) else filter(None, [texts]):
                try:
                    _add(found, verdict, str(text), anchor)
                except UsageError as error:
                    grave = verdict != "allow" and not re.fullmatch(r"\w+(\(.*\))?", str(text))
                    (found.faults if grave else found.remarks).append(
                        f"{path}: left out of `{verdict}`: {error}."
                    )
    return found


def _add(found: ClaudeRules, verdict: str, text: str, anchor: Path) -> None:
    for rule in claude_rules(text, anchor, restricts=verdict != "allow"):
        if rule.startswith("use_skill"):
            if verdict != "allow":
                found.skills.append(re.sub(r"^use_skill\(?|[ :]\*\)$|\)$", "", rule) or "*")
            continue
        rules = found.permissions.setdefault(verdict, [])
        rules.append(rule)
        if verdict != "allow":
            rules += KIN.get(rule, ())
        if verdict != "allow" and rule == "read_file":  # there, it binds searches too
            rules += ["grep", *KIN["grep"]]
        if verdict == "deny" and rule.startswith("read_file("):  # there, it stops edits too
            rules.append(rule.replace("read_file", "edit_file", 1))
