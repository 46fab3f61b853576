"""Codex's .rules files. They are Starlark, of which only calls with plain values are read."""

import itertools
import shlex
from collections.abc import Iterator
from pathlib import Path

from agentcli.config.files import read_text
from agentcli.errors import UsageError

MAX_FORMS = 1_000  # of one rule, with its alternatives spelt out

_VERDICTS = {"allow": "allow", "prompt": "ask", "forbidden": "deny"}


def prefix_rules(path: Path, faults: list[str]) -> Iterator[tuple[str, str]]:
    """Each verdict with its rule. Nothing in the file is run."""
    import ast

    try:
        statements = ast.parse(read_text(path)).body
    except (SyntaxError, RecursionError, MemoryError) as error:
        raise UsageError(f"{path} is not a list of prefix_rule(...) calls: {error}.") from None
    for statement in statements:
        match statement:
            case ast.Expr(ast.Call(ast.Name("prefix_rule"), [], keywords)):
                try:
                    given = {each.arg: ast.literal_eval(each.value) for each in keywords}
                    verdict = _VERDICTS[given.get("decision", "allow")]
                    yield from ((verdict, rule) for rule in _forms(given["pattern"], verdict))
                    continue
                except (ValueError, KeyError, TypeError):
                    pass
            case ast.Expr(ast.Call(ast.Name("host_executable"))):
                continue
        faults.append(
            f"{path}, line {statement.lineno}: not in force, since it is no "
            'prefix_rule(pattern=["word", ...], decision="allow", "prompt" or "forbidden").'
        )


def _forms(pattern: object, verdict: str) -> list[str]:
    if not (isinstance(pattern, list) and pattern):
        raise ValueError(pattern)
    choices = [word if isinstance(word, list) else [word] for word in pattern]
    lines = [*map(shlex.join, itertools.islice(itertools.product(*choices), MAX_FORMS + 1))]
    if len(lines) > MAX_FORMS:
        raise ValueError(pattern)
    # A star is plain there, and would allow far more here.
    return [f"bash({line} *)" for line in lines if verdict != "allow" or "*" not in line]
