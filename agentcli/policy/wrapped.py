"""Sees through a command to what it launches, so that a deny rule is not dodged by `env rm`."""

import re
from collections.abc import Iterator, Sequence

from agentcli.policy.script import Command, Word, parse

MAX_NESTING = 4
MAX_LAUNCHER_WORDS = 100

_LAUNCHERS = {"builtin", "busybox", "command", "coproc", "doas", "env", "exec", "find", "flock"}
_LAUNCHERS |= {"ionice", "nice", "nohup", "npx", "poetry", "setsid", "stdbuf", "sudo", "time"}
_LAUNCHERS |= {"timeout", "uv", "watch", "xargs"}
_SHELLS = {"bash", "dash", "ksh", "sh", "zsh"}
_ASSIGNMENT = re.compile(r"\w+\+?=")


def launched(words: Sequence[Word], depth: int = 0) -> Iterator[list[Word] | None]:
    """Each command that this one may come to. None is one that cannot be told."""
    start = next((i for i, w in enumerate(words) if not _ASSIGNMENT.match(w.text)), len(words))
    if start == len(words):
        return
    if not words[start].known or words[start].glob or depth > MAX_NESTING:
        yield None
        return
    # Launchers have options of their own, so any later word may be the program.
    launches = _name(words[start]) in _LAUNCHERS
    if launches and (len(words) > MAX_LAUNCHER_WORDS or not all(word.known for word in words)):
        yield None
    for index in range(start, min(len(words), MAX_LAUNCHER_WORDS) if launches else start + 1):
        name, arguments = _name(words[index]), words[index + 1 :]
        yield [Word(name), *arguments]
        if name != words[index].text:
            yield list(words[index:])
        if name in ("eval", "trap"):
            yield from _inside(arguments[: 1 if name == "trap" else None], depth)
        elif name in _SHELLS:
            operands = [word for word in arguments if not word.text.startswith("-")]
            if any(re.fullmatch(r"-\w*c\w*", word.text) for word in arguments):
                for operand in operands:
                    yield from _inside([operand], depth)
            elif not operands:  # it runs what is piped in
                yield None


def _inside(words: Sequence[Word], depth: int) -> Iterator[list[Word] | None]:
    script = parse(" ".join(word.text for word in words))
    if not script.complete or not all(word.known for word in words):
        yield None
    for part in script.parts:
        if isinstance(part, Command):
            yield from launched(part.words, depth + 1)


def without_git_options(words: list[str]) -> list[str]:
    """`git -C shop push` is `git push`."""
    if words[:1] != ["git"]:
        return words
    rest = words[1:]
    while rest and rest[0].startswith("-"):
        rest = rest[2 if rest[0] in ("-C", "-c", "--git-dir", "--work-tree") else 1 :]
    return ["git", *rest]


def _name(word: Word) -> str:
    return word.text.rpartition("/")[2].lower()
