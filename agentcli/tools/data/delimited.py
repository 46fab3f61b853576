"""Reads CSV as people save it. DuckDB's own reader guesses, and does not say when it is wrong."""

import csv
import gzip
import re
import zlib
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

from agentcli.errors import ToolError
from agentcli.tools.data.database import Database

MAX_BYTES = 256 * 2**20
MAX_COLUMNS = 2000
HEAD_LINES = 200

_SEPARATORS = "\t;,|"  # on a tie the first wins: 1,5;2,5 has commas only in its numbers
_TOTAL = re.compile(r"(?i)(grand |sub)?totals?:?|sum:?")
_VALUE = re.compile(r"[-+]?\d[\d.,/:-]*")


def load(database: Database, table: str, path: Path) -> tuple[list[str], str]:
    """Makes a table of text. Returns the names of its columns, and the file's separator."""
    if path.stat().st_size > MAX_BYTES:
        raise _fault(path, f"is over {MAX_BYTES >> 20} MB", "sample_size = -1")
    csv.field_size_limit(2**24)
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding="utf-8-sig", newline="") as file:
            head = list(islice(file, HEAD_LINES))
            if any("\0" in line for line in head):
                raise _fault(path, "is binary or UTF-16", "encoding = 'utf-16'")
            separator, width = _layout(head)
            rows = _rows(path, chain(head, file), separator)
            columns = _header(database, path, rows, width)
            types = dict.fromkeys(columns, "VARCHAR")
            database.load(table, types, _body(database, path, rows, columns))
    except UnicodeError:
        raise _fault(path, "is not UTF-8", "encoding = 'latin-1' or 'utf-16'") from None
    except csv.Error as error:
        raise _fault(path, f"has broken quotes ({error})", "quote = ''") from None
    except (EOFError, zlib.error) as error:
        raise ToolError(f"{path.name} cannot be unpacked: {error}.") from None
    return columns, separator


def _layout(head: list[str]) -> tuple[str, int]:
    """The separator that splits the most lines alike, and into how many cells."""
    separators = _SEPARATORS
    if head and (declared := re.fullmatch(r"sep=(.)\s*", head[0], re.IGNORECASE)):
        separators, head[0] = declared[1], "\n"
    votes: Counter[tuple[str, int]] = Counter()
    lines = 0
    for separator in separators:
        rows = csv.reader(head, delimiter=separator, skipinitialspace=True)
        widths = [len(row) for row in rows if any(row)]
        votes.update((separator, width) for width in widths if width > 1)
        lines = max(lines, len(widths))
    if not votes:
        return ",", 1
    best = max(votes, key=votes.__getitem__)
    split = sum(n for (separator, _), n in votes.items() if separator == best[0])
    # In a file of one column, a stray separator is only text.
    return best if split > 1 or lines == 1 else (",", 1)


def _rows(path: Path, lines: Iterator[str], separator: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    try:
        for row in reader:
            if any(cells := list(map(str.strip, row))):
                yield reader.line_num, cells
    except csv.Error as error:
        fault = f"has broken quotes at or before line {reader.line_num} ({error})"
        raise _fault(path, fault, "quote = ''") from None


def _header(
    database: Database, path: Path, rows: Iterator[tuple[int, list[str]]], width: int
) -> list[str]:
    above: list[str] = []
    for line, cells in islice(rows, HEAD_LINES):
        filled = [cell for cell in cells if cell]
        # A title fills one cell, even where a spreadsheet has padded its row.
        if len(filled) >= min(2, width) and len(cells) > width / 2:
            break
        if width == 2 and len(cells) == 2 and not cells[0]:  # an index column has no name
            break
        above.append(f"line {line}, {filled[0][:60]!r}")
    else:
        raise _fault(path, "has no header row" if above else "is empty", "header = false")
    if len(cells) > MAX_COLUMNS:
        raise _fault(path, f"has over {MAX_COLUMNS:,} columns", "header = true")
    if above:
        database.notes.append(
            f"{path.name}: line {line} is taken as the header, and what is above it is left out, "
            f"such as {above[0]}."
        )
    if any(map(_VALUE.fullmatch, filled)):
        database.notes.append(
            f"{path.name}: line {line} is taken as the header, though it holds numbers. If it is "
            "data, use read_csv(path, header = false)."
        )
    while not cells[-1]:
        cells.pop()
    names: dict[str, str] = {}
    for number, cell in enumerate(cells, 1):
        cell = " ".join(cell.split()) or f"column{number}"
        while cell.lower() in names:
            cell += f"_{number}"
        names[cell.lower()] = cell
    return list(names.values())


def _body(
    database: Database, path: Path, rows: Iterator[tuple[int, list[str]]], columns: list[str]
) -> Iterator[list[str]]:
    width, first = len(columns), columns[0]
    doubts: dict[str, int] = {}
    total: tuple[int, list[str]] | None = None  # held back until it is known whether it is last
    totals = 0
    for line, cells in rows:
        if len(cells) > width and any(cells[width:]):
            fault = f"has {len(cells)} cells on line {line}, but {width} names in its header"
            raise _fault(path, fault, "delim = ..., skip = ..., names = [...]")
        if len(cells) < width:
            doubts.setdefault("has too few cells; it counts as a row, with NULL for the rest", line)
        if cells[0] == first and cells[:width] == columns:
            doubts.setdefault("repeats the header; such lines are left out", line)
            continue
        if total:
            doubts.setdefault("looks like a total, but counts as a row. Filter it out", total[0])
            yield total[1]
            totals += 1
        total = (line, cells) if _TOTAL.fullmatch(cells[0]) else None
        if not total:
            yield cells
    if total and totals:  # among many, it is a category like the others
        yield total[1]
    elif total:
        doubts["is the closing total, and is left out"] = total[0]
    database.notes += [f"{path.name}: line {line} {doubt}." for doubt, line in doubts.items()]


def _fault(path: Path, fault: str, options: str) -> ToolError:
    return ToolError(
        f"{path.name} {fault}. Mend it, or say how to read it: read_csv(path, {options})."
    )
