"""The folders that a command takes whole, and so the files that it reaches without naming them."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from agentcli.config.places import is_folder, real
from agentcli.policy.action import Access, Scope, Verdict
from agentcli.policy.places import INSTALLED
from agentcli.policy.programs import WRITERS
from agentcli.policy.reach import Reach
from agentcli.policy.rulebook import Rulebook
from agentcli.policy.wrapped import without_git_options

MAX_RULED = 50_000  # files that are held against the rules on paths, for one command


@dataclass(frozen=True)
class Trees:
    read: Sequence[str] = ()
    changed: Sequence[str] = ()
    certain: bool = True  # False where the program picks among their files

    def restrictions(self, folder: Path, book: Rulebook, scope: Scope) -> Iterator[Verdict]:
        """What the deny and ask rules say of the files in them. Raises TooManyError."""
        reach = Reach(MAX_RULED)
        for access, names in ((Access.READ, self.read), (Access.EDIT, self.changed)):
            tops = (real(folder / name) for name in names)
            for top in (top for top in tops if is_folder(top.parent)):
                for part in book.ruled_parts(access, top, scope):
                    if part == top or os.path.lexists(part):
                        paths = chain([part], map(Path, reach.files_below(part, INSTALLED)))
                        found = (book.path_restriction("", access, path, scope) for path in paths)
                        yield from filter(None, found)


def trees(words: list[str]) -> Trees:
    program, *arguments = words
    operands = [argument for argument in arguments if not argument.startswith("-")]
    recursive = _has(arguments, r"-\w*[rR]\w*|--rec.*")
    match program:
        case "rm" if recursive:
            return Trees(changed=operands)
        case "chmod" | "chown" | "chgrp" if _has(arguments, r"-\w*R\w*|--rec.*"):
            return Trees(changed=operands)
        case "mv":  # what is moved can be read at its new place
            return Trees(operands[:-1], [*operands[:-1], *_landings(operands)])
        case "cp":
            whole = recursive or _has(arguments, r"-\w*a\w*|--archive")
            return Trees(operands[:-1] if whole else (), _landings(operands))
        case "rsync":
            return Trees(operands[:-1], operands[-1:], certain=False)
        case "tar" | "zip":
            return Trees(read=operands, certain=False)
        case "find":
            return _find(arguments)
        case "git":
            return _git(words)
    return Trees()


def _has(arguments: Sequence[str], pattern: str) -> bool:
    return any(re.fullmatch(pattern, argument) for argument in arguments)


def _landings(operands: Sequence[str]) -> list[str]:
    """Where each source ends up, if the last operand is a folder."""
    names = (source.rstrip("/").rpartition("/")[2] for source in operands[:-1])
    return [f"{operands[-1]}/{name}" for name in names]


def _find(arguments: Sequence[str]) -> Trees:
    tests = (i for i, word in enumerate(arguments) if re.match(r"-[a-z]|[!(]$", word))
    starts = arguments[: next(tests, None)] or ["."]
    runs = _has(arguments, "-exec(dir)?")
    changes = "-delete" in arguments or (runs and not {*WRITERS, "-i"}.isdisjoint(arguments))
    return Trees(starts if runs else (), starts if changes else (), certain=False)


def _git(words: list[str]) -> Trees:
    """Those of its commands that throw work away."""
    name, *rest = without_git_options(words)[1:] or [""]
    paths = [word for word in rest if not word.startswith("-")]
    if name == "reset" and "--hard" in rest:
        paths = ["."]
    elif name == "clean" and not _has(rest, r"-\w*n\w*|--dry-run"):
        paths = paths or ["."]
    elif name not in ("checkout", "restore", "rm") or rest[:1] in (["--staged"], ["--cached"]):
        return Trees()
    start = words[2] if words[1] == "-C" else "."
    return Trees(changed=[f"{start}/{path}" for path in paths], certain=False)
