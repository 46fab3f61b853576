"""Fills a skill's or a command's prompt in, by the rules of the program that it was written for.

Its shell commands are found before the arguments go in, so that no argument can add one.
"""

import re
import shlex
from collections.abc import Callable, Iterator
from pathlib import Path

from msgspec import Struct

from agentcli.config.programs import Program
from agentcli.errors import UsageError
from agentcli.profiles.skills import Skill

_SHELL = re.compile(r"^```![ \t]*\n(.*?)\n[ \t]*```|(?<!\S)!`([^`\n]+)`", re.S | re.M)
_OPENCODE_SHELL = re.compile(r"!`([^`]+)`")
_WORD = re.compile(r""""([^"]*)"|'([^']*)'|(\S+)""")


class Piece(Struct, frozen=True):
    text: str
    is_command: bool = False


def expand(skill: Skill, arguments: str, variables: dict[str, str]) -> list[Piece]:
    """`variables` are what ${NAME} stands for."""
    template, program = skill.file.prompt(), skill.file.program
    if program is Program.GEMINI and skill.file.kind == "command":
        return _gemini(skill, template, arguments)
    words = ["".join(groups) for groups in _WORD.findall(arguments)]
    if program is Program.OPENCODE:
        values, shell = _opencode_values(template, words), _OPENCODE_SHELL
    else:
        values, shell = _claude_values(skill, words), _SHELL
    values["ARGUMENTS"] = arguments
    variables = variables | {"CLAUDE_SKILL_DIR": str(Path(skill.file.real).parent)}
    taken = []

    def fill(match: re.Match[str]) -> str:
        if match[1]:
            return variables.get(match[1], match[0])
        if match[3] not in values:
            return match[0]
        if match[2]:  # \$1 is a dollar and a one
            return match[0][1:]
        taken.append(match[3])
        return values[match[3]]

    place = re.compile(r"\$\{(\w+)\}|(\\)?\$(ARGUMENTS\[\d+\]|\d+|[A-Za-z_]\w*)")
    # A command in a file whose own program would not run it stays text.
    runs = program is Program.CLAUDE or skill.file.kind == "command"
    pieces = [Piece(place.sub(fill, p.text), p.is_command) for p in _split(template, shell, runs)]
    if arguments and not taken:
        pieces.append(Piece(f"\n\nARGUMENTS: {arguments}"))
    return pieces


def _claude_values(skill: Skill, words: list[str]) -> dict[str, str]:
    """It counts from 0, and leaves a number that has no argument as it is written."""
    values = {key: word for n, word in enumerate(words) for key in (str(n), f"ARGUMENTS[{n}]")}
    return values | {name: "".join(words[n : n + 1]) for n, name in enumerate(skill.parameters)}


def _opencode_values(template: str, words: list[str]) -> dict[str, str]:
    """It counts from 1, and the highest number takes all that is left."""
    numbers = sorted({int(n) for n in re.findall(r"\$([1-9]\d{0,8})", template)})
    return {str(n): " ".join(words[n - 1 : None if n == numbers[-1] else n]) for n in numbers}


def _split(template: str, shell: re.Pattern[str], runs: bool) -> Iterator[Piece]:
    start = 0
    for match in shell.finditer(template) if runs else ():
        yield Piece(template[start : match.start()])
        yield Piece("".join(match.groups("")), is_command=True)
        start = match.end()
    yield Piece(template[start:])


def _gemini(skill: Skill, template: str, arguments: str) -> list[Piece]:
    def filled(text: str, quote: Callable[[str], str] = str) -> str:
        return text.replace("{{args}}", quote(arguments))

    def prose(text: str) -> Piece:
        return Piece(filled(re.sub(r"@\{([^{}\n]+)\}", r'@"\1"', text)))

    pieces, start = [], 0
    while (opening := template.find("!{", start)) >= 0:
        pieces.append(prose(template[start:opening]))
        depth = 0
        for brace in re.compile("[{}]").finditer(template, opening):
            if not (depth := depth + (1 if brace[0] == "{" else -1)):
                break
        if depth:
            raise UsageError(f"{skill.file.path}: a !{{ is never closed. Balance its braces.")
        start = brace.end()
        pieces.append(Piece(filled(template[opening + 2 : start - 1], shlex.quote), True))
    pieces.append(prose(template[start:]))
    if arguments and "{{args}}" not in template:
        pieces.append(Piece(f"\n\n/{skill.name} {arguments}"))
    return pieces
