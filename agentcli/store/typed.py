"""What the person has typed, in a file that all sessions share."""

import json
import logging
from collections import deque
from collections.abc import Collection, Iterable
from contextlib import suppress

from agentcli.config.home import data_dir, open_private

KEPT = 500

Row = tuple[str, str]  # the text, and its session if one was open


def load() -> list[Row]:
    rows: list[Row] = []
    with suppress(OSError), (data_dir() / "history.jsonl").open("rb") as file:
        for line in deque(file, 2 * KEPT):
            with suppress(ValueError):
                match json.loads(line):
                    case [str(text), str(session)]:
                        rows.append((text, session))
                    case str(text):
                        rows.append((text, ""))
    if len(rows) == 2 * KEPT:
        _save(rows[-KEPT:], "w")
    return rows


def add(text: str, session: str) -> None:
    _save([(text, session)], "a")


def forget(session: str, said: Collection[str]) -> None:
    """`said` finds what was typed before the session had opened."""
    if rows := load():
        _save((row for row in rows if row[1] != session and (row[1] or row[0] not in said)), "w")


def _save(rows: Iterable[Row], mode: str) -> None:
    try:
        with open_private(data_dir() / "history.jsonl", mode) as file:
            file.write("".join(json.dumps(row) + "\n" for row in rows))
    except OSError:
        logging.getLogger(__name__).exception("The history could not be saved")
