"""A DuckDB in memory that can install nothing, and open only the files that it was given."""

import json
from collections.abc import Iterable, Sequence
from itertools import islice

import duckdb

MAX_MEMORY_MB = 1024
CELLS_AT_ONCE = 200_000


class Database:
    def __init__(self, paths: Iterable[str]) -> None:
        self.notes: list[str] = []  # what was assumed or left as text in reading the files
        self.connection = duckdb.connect(
            config={
                "autoinstall_known_extensions": False,
                "autoload_known_extensions": False,
                "allow_persistent_secrets": False,
                "python_enable_replacements": False,
                "memory_limit": f"{MAX_MEMORY_MB}MiB",
                "temp_directory": "",  # or it would spill into the project
                "threads": 4,
            }
        )
        self.run(
            f"SET allowed_paths = {texts(paths)}; SET enable_external_access = false;"
            "SET TimeZone = 'UTC'; SET enable_progress_bar = false; SET lock_configuration = true"
        )

    def run(self, sql: str) -> list[tuple[object, ...]]:
        return self.connection.execute(sql).fetchall()

    def load(self, table: str, types: dict[str, str], rows: Iterable[Sequence[object]]) -> None:
        """Rows go in as JSON, a batch at a time: binding each value is a hundred times slower."""
        self.run(f"CREATE TABLE {table} ({', '.join(f'{name(c)} {t}' for c, t in types.items())})")
        cells = ", ".join(
            f"unhex(r[{n}])" if kind == "BLOB" else f"r[{n}]"
            for n, kind in enumerate(types.values(), 1)
        )
        insert = f"""INSERT INTO {table} SELECT {cells}
            FROM (SELECT unnest(from_json(?, '[["VARCHAR"]]')) AS r)"""
        rows = iter(rows)
        while batch := list(islice(rows, CELLS_AT_ONCE // len(types) + 1)):
            self.connection.execute(insert, [json.dumps(batch)])


def name(identifier: str) -> str:
    return '"' + identifier.replace('"', '""') + '"'


def text(value: str) -> str:
    return "'" + value.replace("'", "''") + "'"


def texts(values: Iterable[str]) -> str:
    return f"[{', '.join(map(text, values))}]"
