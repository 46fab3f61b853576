"""Judges a command line: every command in it, and every file that they name."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from agentcli.config.places import real
from agentcli.config.schema import ModeConfig
from agentcli.policy import programs
from agentcli.policy.action import ALLOWED, Access, Decision, Scope, Verdict, refused
from agentcli.policy.git_config import in_ordinary_repository
from agentcli.policy.places import is_control, is_secret
from agentcli.policy.reach import Reach, TooManyError
from agentcli.policy.rulebook import Rulebook
from agentcli.policy.rules import LEAVE, Rule
from agentcli.policy.script import Command, Redirect, Word, parse
from agentcli.policy.trees import MAX_RULED, Trees, trees
from agentcli.policy.wrapped import launched, without_git_options
from agentcli.text import one_line

MAX_FOLDERS = 8

# "Always" covers any arguments for these, which change with each call. Other rules are exact.
_ROUTINE = re.compile(
    r"(?:(?:uv run |python3? -m )?(?:pytest|mypy|ruff check)|(?:npm|pnpm|yarn) test"
    r"|(?:cargo|go) (?:build|test)|git (?:add|commit))(?= |$)"
)


@dataclass
class CommandJudge:
    """Good for one line."""

    book: Rulebook
    scope: Scope
    mode: ModeConfig
    limit: str  # why only reading is allowed, if that is so
    yes: bool  # nobody will look at a question
    walled: bool = False  # it will run in the sandbox, which enforces the rules on paths
    by_rule: bool = False  # set once an allow rule has let a command pass

    _binding: list[Verdict] = field(default_factory=list)  # no allow rule lifts these
    _questions: list[Verdict] = field(default_factory=list)
    _folders: set[Path] = field(default_factory=set)  # wherever the shell may be by now
    _reach: Reach = field(default_factory=Reach)

    def judge(self, line: str) -> Verdict:
        line = line.strip(" \t\n")
        script = parse(line)
        self._folders = {self.scope.root}
        whole = {Rule("bash"), Rule("bash", line)}
        self._bind(self.book.restriction(whole.__contains__, "this command"))
        writes = any(isinstance(part, Redirect) and part.writes for part in script.parts)
        if not script.plain:
            self._needs_rule("It has shell syntax whose effect cannot be told beforehand.")
        if writes and not any(isinstance(part, Command) for part in script.parts):
            self._needs_rule("It writes to a file.")
        if not script.complete:
            self._uncertain(Access.COMMAND, Access.READ, Access.EDIT)
        for part in script.parts:
            if isinstance(part, Redirect):
                self._redirect(part)
            else:
                self._command(part, writes)

        if denial := next((v for v in self._binding if v.decision is Decision.DENY), None):
            return denial
        if self._binding:
            return self._binding[0]
        if whole.intersection(self.book.allow):
            self.by_rule = True
            return ALLOWED
        if not self._questions:
            return ALLOWED
        offers = [question.rules for question in self._questions]
        if writes or not all(offers):
            offers = [_exactly(line)]
        rules = tuple(dict.fromkeys(rule for offer in offers for rule in offer))
        return Verdict(Decision.ASK, self._questions[0].reason, rules)

    def _command(self, command: Command, line_writes: bool) -> None:
        asked = len(self._questions)
        for words in launched(command.words):
            if words is None:
                self._uncertain(Access.COMMAND)
            else:
                self._check_rules(words)
                self._check_paths(words)
        texts = [word.text for word in command.words]
        if texts[:1] == ["xargs"] and not programs.WRITERS.isdisjoint(texts):
            self._uncertain(Access.EDIT)
        moved = texts[:1] == ["cd"] and self._change_folder(command)
        outcomes = [moved or self._files(command.words, folder) for folder in self._folders]
        reads_only = all(outcomes)
        rules = [rule for rule in self.book.allow if rule.covers_words(texts)]
        self.by_rule |= bool(rules)
        if texts[:1] != ["cd"] and any("*" not in rule.pattern for rule in rules):
            del self._questions[asked:]  # the person has seen these very paths
        if moved or (reads_only and not line_writes):
            return
        reason = f"`{one_line(command.source, 60)}` is not known to be read-only."
        if self.mode.commands == "read_only" or not rules:
            routine = _ROUTINE.match(command.source)
            offer = (f"bash({routine[0]} *)",) if routine else _exactly(command.source)
            self._needs_rule("It writes to a file." if reads_only else reason, offer)

    def _check_rules(self, words: list[Word]) -> None:
        texts = [word.text for word in words]
        forms = (texts, without_git_options(texts))

        def covers(rule: Rule) -> bool:
            return any(rule.covers_words(form) or rule.covers_reordered(form) for form in forms)

        what = f"`{one_line(' '.join(texts), 60)}`"
        self._bind(self.book.restriction(covers, what, lambda rule: rule.covers_words(texts)))
        unknown = next((i for i, word in enumerate(words) if not word.known), None)
        if unknown is not None:
            start = without_git_options(texts[:unknown])
            if any(rule.goes_on_from(start) for rule in self.book.deny):
                self._uncertain(Access.COMMAND)
            if texts[0] in programs.READERS - {"git"} | programs.WRITERS:
                self._uncertain(Access.READ, Access.EDIT)

    def _check_paths(self, words: list[Word]) -> None:
        for folder in self._folders if self.book.path_rules() else ():
            try:
                texts = [text for each in Reach(MAX_RULED).words(words, folder) for text in each]
                # Whatever a program does with a file that it is given, it can read it.
                for path in _existing(texts[1:], folder):
                    self._bind(self.book.path_restriction("", Access.READ, path, self.scope))
                for name in programs.written(texts[0], texts[1:]):
                    path = _resolved(folder, name)
                    self._bind(self.book.path_restriction("", Access.EDIT, path, self.scope))
                if not self.walled:
                    self._check_trees(trees(texts), folder)
            except TooManyError:
                self._uncertain(Access.READ, Access.EDIT)

    def _check_trees(self, taken: Trees, folder: Path) -> None:
        for verdict in taken.restrictions(folder, self.book, self.scope):
            if verdict.decision is Decision.DENY and not taken.certain:
                self._needs_a_look(f"It may break a rule. {verdict.reason}")
            else:
                self._bind(verdict)
            if verdict.decision is Decision.DENY:
                break

    def _files(self, words: Sequence[Word], folder: Path) -> bool:
        """Judge the files that the command names, and say whether it only reads."""
        if not words:
            return False
        try:
            expanded = self._reach.words(words, folder)
        except TooManyError:
            self._too_many()
            return False
        program, *arguments = (text for texts in expanded for text in texts)
        matches = [
            t for word, texts in zip(words, expanded, strict=True) if word.glob for t in texts
        ]
        clear = not words[0].glob and not any(match.startswith("-") for match in matches)
        if program == "git" and arguments[:1] == ["-C"] and len(arguments) > 2:
            folder, arguments = _resolved(folder, arguments[1]), arguments[2:]
        reading = programs.reading(program, arguments) if clear else None
        if program == "git" and not in_ordinary_repository(_resolved(folder, ".")):
            reading = None
        if reading is None:
            self._unknown_use(program, arguments, folder)
            return False
        for name in dict.fromkeys([*reading.paths, *matches]):
            self._read(_resolved(folder, name), reading.recursive)
        if reading.history and self.book.path_rules(Access.READ):
            reason = "Git may show files that a rule keeps from being read."
            if not any(r.covers_words([program, *arguments]) for r in self.book.allow):
                self._questions.append(Verdict(Decision.ASK, reason))
        return True

    def _unknown_use(self, program: str, arguments: list[str], folder: Path) -> None:
        """A rule for a program does not open secrets, `.git` or the rest of the disk to it."""
        for path in _existing(arguments, folder):
            if program in programs.READERS | {"cp"} or not self.book.may_read(path, self.scope):
                searches = program in ("grep", "rg", "diff")
                self._read(path, recursive=searches)
        mode = self.mode if self.mode.edits == "no" else replace(self.mode, edits="run")
        for name in programs.written(program, arguments):
            self._write(_resolved(folder, name), mode)

    def _redirect(self, redirect: Redirect) -> None:
        if not redirect.target.known or redirect.target.glob:
            self._needs_rule("The file that it redirects to cannot be told beforehand.")
            self._uncertain(Access.EDIT if redirect.writes else Access.READ)
            return
        for folder in self._folders:
            path = _resolved(folder, redirect.target.text)
            if not redirect.writes:
                self._read(path, recursive=False)
            else:
                self._write(path, self.mode)
        # Bash opens a connection for /dev/tcp/HOST/PORT.
        opens_device = redirect.target.text.startswith("/dev/")
        if opens_device or (redirect.writes and self.mode.commands == "read_only"):
            self._needs_rule(f"It opens {redirect.target.text}.")

    def _change_folder(self, command: Command) -> bool:
        target = command.words[-1]
        simple = len(command.words) == 2 and target.known and not target.glob
        if simple and target.text[:1] not in ("", "-") and len(self._folders) < MAX_FOLDERS:
            # Bash takes `..` off the path as written, and follows links only if that fails.
            folders = {Path(os.path.normpath(folder / target.text)) for folder in self._folders}
            certain = all(
                os.path.isdir(path) and os.access(path, os.X_OK)  # noqa: PTH112
                for path in (*folders, *(folder / target.text for folder in self._folders))
            )
            if certain or ".." not in target.text:
                self._folders = folders if certain and command.leads else self._folders | folders
                for folder in folders:
                    self._read(_resolved(folder, "."), recursive=False)
                return True
        self._needs_rule("The folder that it changes to cannot be told beforehand.")
        self._uncertain(Access.READ, Access.EDIT)
        return False

    def _read(self, path: Path, recursive: bool) -> None:
        if str(path) in ("/dev/null", "/dev/zero", "/dev/random", "/dev/urandom"):
            return
        self._weigh(self.book.judge_path("", Access.READ, path, self.scope, self.mode))
        try:
            for file in self._reach.files_below(path) if recursive and not self.walled else ():
                verdict = self.book.judge_path(
                    "", Access.READ, _followed(file), self.scope, self.mode
                )
                if verdict != ALLOWED:
                    reason = f"{verdict.reason} The grep tool searches without it."
                    self._weigh(replace(verdict, reason=reason, advice=""))
        except TooManyError:
            self._too_many()

    def _write(self, path: Path, mode: ModeConfig) -> None:
        in_project = any(map(path.is_relative_to, (self.scope.root, self.book.project)))
        if not in_project and any(map(path.is_relative_to, self.scope.temporary)):
            self._bind(self.book.path_restriction("", Access.EDIT, path, self.scope))
        elif mode.edits == "no":
            self._bind(refused(f"{self.limit}, so files cannot be changed."))
        else:
            verdict = self.book.judge_path("", Access.EDIT, path, self.scope, mode)
            if self.walled and mode.edits == "run" and verdict.decision is Decision.ASK:
                verdict = self._at_the_wall(path, verdict)
            self._weigh(verdict)

    def _at_the_wall(self, path: Path, verdict: Verdict) -> Verdict:
        """There is no use in asking about a write that the sandbox would then block."""
        if verdict.rules and is_secret(path.name) and not os.path.lexists(path):
            return verdict  # no wall stands where there is no file yet
        controls = is_control(str(path).removeprefix(f"{self.scope.root}/"))
        if verdict.rules and not controls and path not in self.book.launched(self.scope):
            return ALLOWED  # the word may be no path at all, and if it is, the wall holds
        return refused(
            f"The sandbox blocks this: {verdict.reason}",
            "If it is needed, ask the user by calling bash again with leave_sandbox=true.",
        )

    def _weigh(self, verdict: Verdict) -> None:
        if verdict.rules:
            self._questions.append(verdict)
        elif verdict != ALLOWED:
            self._bind(verdict)

    def _bind(self, verdict: Verdict | None) -> None:
        if verdict:
            self._binding.append(verdict)

    def _needs_rule(self, reason: str, offer: tuple[str, ...] = ()) -> None:
        if self.mode.commands == "read_only":
            advice = "Use read_file, grep and glob, or plain commands such as ls and git log."
            self._bind(refused(f"{self.limit}, so commands may only read. {reason}", advice))
        elif not (self.walled and self.mode.commands == "sandbox"):
            self._questions.append(Verdict(Decision.ASK, reason, offer))

    def _too_many(self) -> None:
        if self.walled:
            return
        reason = "It reaches too many files to check for secrets. The grep and glob tools can."
        self._questions.append(Verdict(Decision.ASK, reason))
        self._uncertain(Access.READ)

    def _uncertain(self, *accesses: Access) -> None:
        """What might break a deny rule runs only if a person has looked at it."""
        rules = [
            r for r in self.book.deny if r.pattern and r.access in accesses and r.tool != LEAVE
        ]
        if rule := next((r for r in rules if r.tool == "bash" or not self.walled), None):
            self._needs_a_look(f"It cannot be checked against the deny rule {rule}.")

    def _needs_a_look(self, reason: str) -> None:
        advice = "Write it with plain words and narrow paths, or use the file tools."
        self._bind(refused(reason, advice) if self.yes else Verdict(Decision.ASK, reason))


def _exactly(source: str) -> tuple[str, ...]:
    """No rule is offered for a `*`, which would become a wildcard, or for a whole script."""
    return () if re.search(r"[*\n]|^\s|\s$", source) else (f"bash({source})",)


def _resolved(folder: Path, name: str) -> Path:
    return real(folder / name)


def _followed(file: str) -> Path:
    path = Path(file)
    return real(path) if path.is_symlink() else path


def _existing(arguments: Sequence[str], folder: Path) -> Iterator[Path]:
    for argument in arguments:
        for name in {argument, re.split("[=@:]", argument)[-1]}:
            if name and os.path.lexists(folder / name):
                yield _resolved(folder, name)
