"""Admits one statement that only reads. DuckDB could write to any file that it may open."""

import re
from itertools import pairwise

import duckdb

from agentcli.errors import ToolError
from agentcli.tools.data.database import Database

_STARTS = ("select", "from", "with", "values", "pivot", "unpivot", "describe", "summarize", "show")
# Other table functions run SQL from a string, write logs or list folders.
_HARMLESS = re.compile(
    r"read_(csv|json|ndjson|parquet)\w*|parquet_\w+|sniff_csv|json_each|json_tree|unnest|range"
    r"|generate_series|repeat|histogram(_values)?|pragma_table_info"
)
_WORD = re.compile(rb"""(?i)u&|["'`]?(\w+)|.""", re.DOTALL)


def require_reading(database: Database, sql: str) -> None:
    statements = database.connection.extract_statements(sql)
    if len(statements) != 1:
        raise ToolError("Send exactly one statement.")
    data = sql.encode()
    starts = [at for at, kind in duckdb.tokenize(sql) if kind.name != "comment"]
    tokens = [match for at in starts if (match := _WORD.match(data, at))]
    words = [(match[1] or match[0]).decode(errors="replace").lower() for match in tokens]
    kinds = (duckdb.StatementType.SELECT, duckdb.StatementType.MULTI)  # a PIVOT is several
    first = next((word for word in words if word != "("), "")
    # COPY can stand inside a WITH, and a U& string could spell any name.
    copies = any(match[0].lower() in (b"copy", b"u&") for match in tokens)
    if statements[0].type not in kinds or first not in _STARTS or copies:
        raise ToolError(
            "Only SELECT, PIVOT, DESCRIBE, SUMMARIZE and SHOW can run: query_data changes nothing. "
            "A column named copy needs double quotes."
        )
    called = {word for word, after in pairwise(words) if after == "("}
    tabular = "SELECT function_name FROM duckdb_functions() WHERE function_type LIKE 'table%'"
    for function in called.intersection(str(row[0]) for row in database.run(tabular)):
        if not _HARMLESS.fullmatch(function):
            raise ToolError(f"{function}() is not available here. Name a data file after FROM.")
