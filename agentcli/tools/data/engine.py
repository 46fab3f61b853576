"""Answers one query. It runs apart."""

import os
import re
from pathlib import Path

import duckdb

from agentcli.errors import ToolError
from agentcli.text import count
from agentcli.tools.data import delimited, sqlite
from agentcli.tools.data.columns import note_doubts, typed
from agentcli.tools.data.database import MAX_MEMORY_MB, Database, name, text, texts
from agentcli.tools.data.files import Kind, kind_of, require_file
from agentcli.tools.data.outcome import Outcome
from agentcli.tools.data.statement import require_reading

MAX_ROWS = 200
MAX_CELL = 1000
MAX_JSON_OBJECT = 64 * 2**20
MAX_NOTES = 12

_REFUSED = re.compile(r'Cannot access (?:file|directory) "(.*?)" - file system', re.DOTALL)
_PLAIN_READ = re.compile(r"(?i)\bread_(?:csv|json)(?:_auto)?\(\s*('[^']+')\s*\)")
_CANDIDATES = re.compile(r"\tCandidate functions:\n(\t.*\n)*")
_ESCAPES = str.maketrans({"\t": r"\t", "\n": r"\n", "\r": r"\r"})


def answer(sql: str, source: str, files: dict[str, list[str]], root: str, room: int) -> Outcome:
    """`files` has the resolved paths for each name that the gate has allowed."""
    os.chdir(root)
    sql = _PLAIN_READ.sub(r"\1", sql)  # without options, it would bring DuckDB's guesses back
    paths = [path for group in files.values() for path in group]
    for path in paths:
        require_file(Path(path))
    database = Database([*paths, *files])
    try:
        require_reading(database, sql)
        database.run("CREATE SCHEMA raw")
        for label, group in files.items():
            if label == source or _is_table(label, sql):
                _open(database, label, list(map(Path, group)), sql, label == source)
        return _table(database, sql, room)
    except duckdb.OutOfMemoryException:
        raise ToolError(
            f"Stopped at the limit of {MAX_MEMORY_MB:,} MB. Filter or group the rows sooner."
        ) from None
    except duckdb.Error as error:
        if isinstance(error, duckdb.PermissionException) and (file := _REFUSED.search(str(error))):
            return Outcome(needs=file[1])
        said = _CANDIDATES.sub("", str(error))[: room // 2].strip()
        raise ToolError("\n".join([said, *_notes(database, room)])) from None


def _is_table(label: str, sql: str) -> bool:
    """Whether the name stands by itself somewhere, and not only in a call such as read_csv."""
    outside = re.sub(r"(?i)\b(read_\w+|parquet_\w+|sniff_csv)\s*\(\s*(\[[^\]]*|'[^']*')", "", sql)
    return any(form in outside for form in (label, text(label)))


def _open(database: Database, label: str, paths: list[Path], sql: str, is_source: bool) -> None:
    kind, *others = set(map(kind_of, paths))
    if others:
        raise ToolError(f"{label} matches files of different formats. Narrow the pattern.")
    match kind:
        case Kind.SQLITE if is_source and len(paths) == 1:
            sqlite.attach(database, paths[0], sql)
            return
        case Kind.SQLITE:
            raise ToolError(f"{label} is SQLite. Give one such file as `source`, and name a table.")
        case Kind.PARQUET:
            select = f"FROM read_parquet({texts(map(str, paths))}, union_by_name = true)"
        case Kind.JSON:
            select = _json(database, label, paths)
        case Kind.CSV:
            select = _delimited(database, label, paths)
    database.run(f"CREATE VIEW {name(label)} AS {select}")
    for alias in ("data", Path(label).stem) if is_source else ():
        database.run(f"CREATE VIEW IF NOT EXISTS {name(alias or 'data')} AS FROM {name(label)}")


def _json(database: Database, label: str, paths: list[Path]) -> str:
    if empty := next((path for path in paths if not path.stat().st_size), None):
        raise ToolError(f"{empty.name} is empty.")
    table = f"raw.{name(label)}"
    try:
        # Every record counts towards the columns, and 01-02-2024 is not guessed at.
        database.run(
            f"CREATE TABLE {table} AS FROM read_json({texts(map(str, paths))}, sample_size = -1, "
            "union_by_name = true, dateformat = '%Y-%m-%d', timestampformat = 'iso', "
            f"maximum_object_size = {MAX_JSON_OBJECT})"
        )
    except duckdb.InvalidInputException as error:
        raise ToolError(str(error).partition("\n")[0][:600]) from None
    note_doubts(database, table, label)
    return f"FROM {table}"


def _delimited(database: Database, label: str, paths: list[Path]) -> str:
    tables = [f"raw.{name(f'{label} {number}')}" for number in range(len(paths))]
    layouts = [delimited.load(database, *pair) for pair in zip(tables, paths, strict=True)]
    if len({frozenset(map(str.lower, names)) for names, _ in layouts}) > 1:
        database.notes.append(f"{label}: the files differ in their columns. Gaps are NULL.")
    columns = {column.lower(): column for names, _ in reversed(layouts) for column in names}
    joined = f"raw.{name(label)}"
    database.run(f"CREATE VIEW {joined} AS FROM {' UNION ALL BY NAME FROM '.join(tables)}")
    points = all(separator != ";" for _, separator in layouts)
    return typed(database, joined, label, list(columns.values()), points)


def _table(database: Database, sql: str, room: int) -> Outcome:
    result = database.connection.sql(sql)
    header = "\t".join(map(_cell, result.columns))
    cells = ", ".join(
        f"left(#{n}::VARCHAR, {MAX_CELL + 1})" for n in range(1, len(result.columns) + 1)
    )
    rows = result.limit(MAX_ROWS + 1).project(cells).fetchall()
    notes = _notes(database, room)
    if len(header.encode()) > room // 2:
        raise ToolError(f"The result has {len(result.columns)} columns. Pick fewer; see DESCRIBE.")
    lines = [header]
    room -= len("\n".join([header, *notes]).encode())
    for row in rows[:MAX_ROWS]:
        line = "\t".join(map(_cell, row))
        room -= len(line.encode()) + 1
        if room < 0:
            break
        lines.append(line)
    shown = len(lines) - 1
    summary = count(shown, "row")
    if shown < len(rows):
        lines.append(f"[Cut after {summary}. Aggregate, pick fewer columns, or use OFFSET.]")
        summary += " and more"
    elif not rows:
        lines.append("[No rows.]")
    return Outcome("\n".join([*lines, *notes]), summary)


def _cell(value: str | None) -> str:
    if value is None:
        return "NULL"
    return value[:MAX_CELL].translate(_ESCAPES) + "…" * (len(value) > MAX_CELL)


def _notes(database: Database, room: int) -> list[str]:
    notes = [f"[{note}]" for note in dict.fromkeys(database.notes)]
    most = min(MAX_NOTES, room // 600)
    more = [f"[{len(notes) - most} more notes like these.]"] if len(notes) > most else []
    return [*notes[:most], *more]
