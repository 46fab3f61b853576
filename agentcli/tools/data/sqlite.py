"""Copies a SQLite file's tables into DuckDB, whose own reader would have to be downloaded."""

import sqlite3
from contextlib import closing
from pathlib import Path

from agentcli.errors import ToolError
from agentcli.tools.data.columns import typed
from agentcli.tools.data.database import Database, name

_TABLES = r"""SELECT name FROM sqlite_master
    WHERE type IN ('table', 'view') AND name NOT LIKE 'sqlite\_%' ESCAPE '\'"""


def attach(database: Database, path: Path, sql: str) -> None:
    """Only the tables that `sql` mentions get their rows."""
    # Even to read, SQLite leaves files beside a WAL database, unless it is known to be at rest.
    busy = any(Path(f"{path}-{part}").exists() for part in ("wal", "journal"))
    uri = f"{path.as_uri()}?{'mode=ro' if busy else 'immutable=1'}"
    try:
        with closing(sqlite3.connect(uri, uri=True)) as source:
            source.text_factory = lambda raw: raw.decode(errors="replace")
            source.execute("PRAGMA trusted_schema = OFF")
            source.execute("BEGIN")  # one state of all tables
            for (table,) in source.execute(_TABLES).fetchall():
                if any(form.lower() in sql.lower() for form in (table, name(table))):
                    _copy(database, source, table)
                else:
                    database.run(f"CREATE VIEW {name(table)} AS SELECT error('Name this table.')")
    except sqlite3.Error as error:
        raise ToolError(f"SQLite cannot read {path.name}: {error}.") from None


def _copy(database: Database, source: sqlite3.Connection, table: str) -> None:
    listed = "SELECT name, upper(type) FROM pragma_table_xinfo(?) WHERE hidden != 1"
    declared = dict(source.execute(listed, [table]))
    # A column holds whatever was put in it, whichever type it declares.
    kinds = ", ".join(f"group_concat(DISTINCT typeof({name(c)}))" for c in declared)
    stored = source.execute(f"SELECT {kinds} FROM {name(table)}").fetchone()
    types, cells = {}, []
    for column, found in zip(declared, stored, strict=True):
        held = set((found or "null").split(",")) - {"null"}
        types[column] = _type(held, declared[column])
        cell = name(column)
        if "blob" in held:
            cell = f"CASE typeof({cell}) WHEN 'blob' THEN hex({cell}) ELSE {cell} END"
        if len(held) > 1 and types[column] == "VARCHAR":
            mix = " and ".join(sorted(held))
            database.notes.append(f"{table}.{column} mixes {mix}, so it is text. Use TRY_CAST.")
        cells.append(cell)
    rows = source.execute(f"SELECT {', '.join(cells)} FROM {name(table)}")
    database.load(f"raw.{name(table)}", types, rows)
    dates = [
        c for c in types if types[c] == "VARCHAR" and declared[c].startswith(("DATE", "TIMES"))
    ]
    select = typed(database, f"raw.{name(table)}", table, dates)
    database.run(f"CREATE VIEW {name(table)} AS {select}")


def _type(held: set[str], declared: str) -> str:
    if not held:
        numeric = any(part in declared for part in ("REAL", "FLOA", "DOUB", "NUM", "DEC"))
        return "BIGINT" if "INT" in declared else "DOUBLE" if numeric else "VARCHAR"
    if held <= {"integer", "real"}:
        return "DOUBLE" if "real" in held else "BIGINT"
    return "BLOB" if held == {"blob"} else "VARCHAR"
