"""What a program does with given arguments. Only listed programs and options just read."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise


@dataclass(frozen=True)
class Reading:
    """A command that changes nothing."""

    paths: Sequence[str] = ()
    recursive: bool = False  # it shows the content of files below those paths
    history: bool = False  # it shows content that git holds, of files that it does not name


@dataclass(frozen=True)
class _Options:
    flags: str = ""  # letters
    valued: str = ""  # letters that take a value
    long: str = ""  # `name` stands alone, `name=` takes a value, `name?` may have one after =

    def split(self, arguments: Sequence[str]) -> tuple[set[str], list[str]] | None:
        """The options used and the operands, or None if an option is not listed."""
        long = self.long.split()
        used: set[str] = set()
        operands: list[str] = []
        rest = iter(arguments)
        for argument in rest:
            takes_next = False
            if argument == "--":
                operands += rest
            elif argument.startswith("--"):
                name, equals, _ = argument[2:].partition("=")
                if not {f"{name}=", f"{name}?", argument[2:]}.intersection(long):
                    return None
                used.add(name)
                takes_next = f"{name}=" in long and not equals
            elif argument.startswith("-") and argument != "-":
                for index, letter in enumerate(argument[1:], 2):
                    used.add(letter)
                    if letter in self.valued:
                        takes_next = index == len(argument)
                        break
                    if letter not in self.flags:
                        return None
            else:
                operands.append(argument)
            if takes_next:
                value = next(rest, "")
                if operands:  # a BSD program takes all that follows an operand for a file
                    operands.append(value)
        return used, operands


_DIGITS = "0123456789"
_NO_FILES = {"echo", "pwd", "true", "false", "basename", "dirname", "tr", "seq", "sleep"}
_NO_FILES |= {"uname", "whoami", "id", "nproc", "which"}
_FILE_READERS = {
    "cat": _Options("AbEenstTuv", long="number"),
    "cmp": _Options("bls"),
    "comm": _Options("123"),
    "cut": _Options("ns", "bcdf"),
    "df": _Options("hikT"),
    "diff": _Options("abBiNqsuwy", "U", "brief color? unified?"),
    "du": _Options("achkmsx", "d", "max-depth= exclude="),
    "file": _Options("bi", long="mime mime-type"),
    "head": _Options("qv" + _DIGITS, "cn", "lines= bytes="),
    "ls": _Options("1aAdFghiklnoprRsStU", long="all color? group-directories-first"),
    "md5sum": _Options(),
    "nl": _Options("", "bsvw"),
    "od": _Options("bcdx", "AjNt"),
    "readlink": _Options("efm"),
    "realpath": _Options("em"),
    "sha256sum": _Options(),
    "sort": _Options("bdfghnrsuV", "kt"),
    "stat": _Options("L", "c", "format="),
    "tac": _Options(),
    "tail": _Options("qv" + _DIGITS, "cn", "lines= bytes="),
    "tree": _Options("adfF", "ILP", "dirsfirst gitignore noreport"),
    "uniq": _Options("cdiu"),
    "wc": _Options("clLmw", long="lines words bytes"),
}
_SEARCH_WORDS = "ignore-case line-number count files-with-matches fixed-strings word-regexp regexp="
_SEARCHERS = {
    "grep": _Options(
        "abcEFGhHiIlLnoPqrsvwx" + _DIGITS,
        "ABCem",
        f"{_SEARCH_WORDS} color? recursive extended-regexp include= exclude= exclude-dir=",
    ),
    "rg": _Options(
        "cFHiIlnNoPqsSuUvwx",
        "ABCegmMtT",
        f"{_SEARCH_WORDS} color= files glob= type= hidden no-heading no-ignore max-count= sort=",
    ),
}
_SED_PRINT = re.compile(r"(?:(?:\d+|\$|/[^/\\\[\n]*/)(?:,(?:\+?\d+|\$|/[^/\\\[\n]*/))?[pq];? *)+")
_SED_REPLACE = re.compile(r"s(?:/(?:[^/\\\[\n]|\\[^\n])*){2}/[gip]*")  # no flag that writes or runs
_VERSIONED = {"gcc", "git", "make", "node", "python", "python3", "rg"}
_FIND_ALONE = "! ( ) -a -and -o -or -not -empty -print -print0 -prune -executable -ls -quit"
_FIND_VALUED = "-name -iname -path -ipath -regex -type -maxdepth -mindepth -size -mtime -mmin -perm"
_FIND_VALUED += " -newer -user"

_GIT_LOG = _Options(
    "bCiMpsuwz" + _DIGITS,
    "GnSU",
    "abbrev-commit after= all author= before= branches cached check color? count date= decorate? "
    "diff-filter= exit-code first-parent follow format? graph grep= ignore-all-space left-right "
    "max-count= merges name-only name-status no-color no-ext-diff no-merges no-patch numstat "
    "oneline patch pretty? quiet reverse shortstat since= staged stat? summary unified? until= "
    "word-diff?",
)
_GIT = {
    **dict.fromkeys(("diff", "log", "show", "rev-list"), _GIT_LOG),
    "blame": _Options("eClMsw", "L", "date= porcelain line-porcelain"),
    "branch": _Options(
        "arv", long="all list remotes show-current merged no-merged contains sort= format="
    ),
    "grep": _Options("cEFhHiIlLnPvw", "ABCe", f"{_SEARCH_WORDS} cached"),
    "describe": _Options(long="abbrev? always long tags"),
    "ls-files": _Options("cdmosz", long="cached deleted exclude-standard modified others"),
    "ls-tree": _Options("dlrt", long="name-only"),
    "merge-base": _Options(long="is-ancestor"),
    "rev-parse": _Options(
        "q", long="abbrev-ref git-dir is-inside-work-tree short? show-toplevel verify"
    ),
    "shortlog": _Options("ens", long="all no-merges since="),
    "status": _Options("bsuz", long="branch ignored? porcelain? short untracked-files?"),
    "tag": _Options("l", long="list sort="),
}
_GIT_LISTINGS = {"stash list", "worktree list", "remote", "remote -v", "reflog"}
_GIT_NAMES_ONLY = {"name-only", "name-status", "numstat", "shortstat", "stat", "no-patch", "s"}

READERS = {*_FILE_READERS, *_SEARCHERS, "sed", "find", "git", "jq"}
WRITERS = {"chmod", "cp", "ln", "mkdir", "mv", "rm", "rmdir", "tee", "touch", "truncate", "unlink"}


def reading(program: str, arguments: Sequence[str]) -> Reading | None:
    """What the command reads, or None if it may do more than read."""
    if program in _NO_FILES:
        return Reading()
    match [program, *arguments]:
        case [_, "--version"] if program in _VERSIONED:
            return Reading()
        case ["command", "-v", _] | ["node", "-v"]:
            return Reading()
        case ["test", "-d" | "-e" | "-f" | "-s" | "-x", path]:
            return Reading([path])
    if program == "printf":  # -v and %n set a variable
        harmless = arguments and not re.search(r"^-|%[^a-zA-Z%]*[hjlLtz]*n", arguments[0])
        return Reading() if harmless else None
    if program == "date":
        return Reading() if all(a == "-u" or a.startswith(("+", "-I")) for a in arguments) else None
    if program in _FILE_READERS:
        split = _FILE_READERS[program].split(arguments)
        if split is None or (program == "uniq" and len(split[1]) > 1):  # uniq writes its second
            return None
        return Reading(split[1] or ["."], recursive=program == "diff")
    if program in _SEARCHERS:
        return _search(program, arguments)
    special = {"sed": _sed, "find": _find, "git": _git, "jq": _jq}.get(program)
    return special(arguments) if special else None


def written(program: str, arguments: Sequence[str]) -> list[str]:
    """The paths that a command plainly changes. Any program may change others."""
    operands = [argument for argument in arguments if not argument.startswith("-")]
    if program == "cp" and not any(re.match(r"-\w*t|--t", a) for a in arguments):
        return operands[-1:]
    if program == "sed" and any(re.match(r"-\w*i|--in", a) for a in arguments):
        return operands[1:]
    if program in WRITERS:
        return operands
    if program == "git":
        return re.findall(r"\0--output[=\0]([^\0]+)", "\0".join(["", *arguments]))
    return re.findall(r"\0-o\0?([^\0]+)", "\0".join(["", *arguments])) if program == "sort" else []


def _search(program: str, arguments: Sequence[str]) -> Reading | None:
    if not (split := _SEARCHERS[program].split(arguments)):
        return None
    used, operands = split
    paths = operands if used & {"e", "regexp", "files"} else operands[1:]
    recursive = "files" not in used if program == "rg" else bool(used & {"r", "recursive"})
    # If every path may be an option's value, the search starts here.
    values = {b for a, b in pairwise(arguments) if a.startswith("-") and a != "--"}
    return Reading([*paths, "."] if values.issuperset(paths) else paths, recursive)


def _sed(arguments: Sequence[str]) -> Reading | None:
    split = _Options("nE").split(arguments)
    if split and split[1] and any(s.fullmatch(split[1][0]) for s in (_SED_PRINT, _SED_REPLACE)):
        return Reading(split[1][1:])
    return None


def _jq(arguments: Sequence[str]) -> Reading | None:
    split = _Options("cejrsS", long="compact-output raw-output slurp sort-keys").split(arguments)
    # A filter can read the environment, and files that it names.
    if (
        split
        and split[1]
        and not re.search(r"(?i)(?<![.\w])(env|import|include|module)", split[1][0])
    ):
        return Reading(split[1][1:])
    return None


def _find(arguments: Sequence[str]) -> Reading | None:
    paths = []
    rest = iter(arguments)
    for argument in rest:
        if argument in _FIND_VALUED.split():
            next(rest, "")
        elif argument not in _FIND_ALONE.split():
            if argument.startswith("-"):
                return None
            paths.append(argument)
    return Reading(paths or ["."])


def _git(arguments: Sequence[str]) -> Reading | None:
    name, *rest = (arguments[1:] if arguments[:1] == ["--no-pager"] else arguments) or [""]
    if " ".join([name, *rest]) in _GIT_LISTINGS:
        return Reading(["."])
    if name == "status":
        rest = [word for word in rest if word not in ("-uno", "-uall", "-unormal")]
    if name not in _GIT or not (split := _GIT[name].split(rest)):
        return None
    used, operands = split
    if (
        name in ("branch", "tag")
        and operands
        and not used & {"list", "l", "contains", "merged", "no-merged"}
    ):
        return None  # it would create one
    if name == "grep" and not used & {"e", "regexp"}:
        operands = operands[1:]
    in_revisions = [re.sub(r"^:\d:|^:?[^:]*:|^:", "", o) for o in operands if ":" in o]
    patches = used & {"p", "u", "U", "patch", "unified", "word-diff", "check", "G", "S"}
    history = (
        bool(patches) or name == "grep" or (name in ("diff", "show") and not used & _GIT_NAMES_ONLY)
    )
    return Reading([".", *operands, *in_revisions], history=history)
