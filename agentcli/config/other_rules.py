"""The permission rules of Claude Code and Codex, which bind the whole session."""

import re
from collections.abc import Iterable
from pathlib import Path

from msgspec import Struct

from agentcli.config import codex, places
from agentcli.config.foreign import read_json
from agentcli.config.programs import Program, claude_settings, project_folders, user_folder
from agentcli.config.translate import KIN, claude_rules
from agentcli.errors import UsageError


class OtherRules(Struct):
    permissions: dict[str, list[str]] = {}  # shaped like ours
    skills: list[str] = []  # patterns of those that a model may not use
    faults: list[str] = []  # a restriction may be missing for these
    remarks: list[str] = []

    def settings(self) -> dict[str, dict[str, list[str]]]:
        return {"permissions": self.permissions} if self.permissions else {}


def of_user() -> OtherRules:
    home = user_folder(Program.CLAUDE)
    found = _read((path, home) for path in places.named(home, ("settings.json",)))
    return _with_codex(found, [user_folder(Program.CODEX)])


def of_project(folder: Path) -> OtherRules:
    found = _read((path, path.parent.parent) for path in claude_settings(folder))
    return _with_codex(found, project_folders(Program.CODEX, folder))


def _with_codex(found: OtherRules, homes: list[Path]) -> OtherRules:
    for path in (path for home in homes for path in sorted(home.glob("rules/*.rules"))):
        try:
            for verdict, rule in codex.prefix_rules(path, found.faults):
                found.permissions.setdefault(verdict, []).append(rule)
        except UsageError as error:
            found.faults.append(f"{error} Its rules are not in force.")
    return found


def _read(files: Iterable[tuple[Path, Path]]) -> OtherRules:
    found = OtherRules()
    for path, anchor in files:
        try:
            keys = {key.lower(): value for key, value in read_json(path).items()}
            written = keys.get("permissions") or {}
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


def _add(found: OtherRules, verdict: str, text: str, anchor: Path) -> None:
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
