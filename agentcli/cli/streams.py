"""The only way to stdout and stderr, so that no control code or closed pipe gets past."""

import json
import os
import sys
from contextlib import suppress
from typing import TextIO

from agentcli.errors import AgentError
from agentcli.text import plain


class OutputClosedError(AgentError):
    """Nobody reads stdout any more, as after `| head`. That needs no message."""


def out(text: str) -> None:
    _out(plain(text) + "\n")


def out_exactly(text: str) -> None:
    """For a patch, whose carriage returns count. A terminal still gets no control code."""
    _out(plain(text) if sys.stdout and sys.stdout.isatty() else text)


def _out(text: str) -> None:
    try:
        _write(sys.stdout, text)
    except BrokenPipeError:
        raise OutputClosedError from None
    except OSError as error:
        raise AgentError(f"The output cannot be written: {error.strerror}.") from None


def out_json(value: object) -> None:
    out(json.dumps(value))  # ASCII, so the text inside arrives whole and is safe to show


def tell(text: str) -> None:
    """A line for the person, on stderr. Work goes on when they have gone."""
    with suppress(OSError):
        _write(sys.stderr, plain(text) + "\n")


def argument_text(argument: str | None) -> str:
    """Bytes that are not UTF-8 arrive as lone surrogates, which nothing can store or send."""
    return os.fsencode(argument or "").decode(errors="replace").strip()


def table(rows: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def _write(stream: TextIO | None, text: str) -> None:
    if stream is None:
        raise BrokenPipeError
    try:
        stream.write(text.encode(stream.encoding, "replace").decode(stream.encoding))
        stream.flush()
    except OSError:
        # Or Python would flush the same bytes again as it exits, and complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        raise
