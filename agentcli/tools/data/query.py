"""query_data: read-only SQL, which reaches only the files that the gate has allowed."""

import re
from pathlib import Path
from typing import Annotated

from msgspec import Meta

from agentcli.errors import ToolError
from agentcli.policy.action import Access, Action
from agentcli.tools.apart import apart
from agentcli.tools.data.outcome import Outcome
from agentcli.tools.tool import NOTE_BYTES, Context, Effect, Result, tool

MAX_SECONDS = 60
MAX_SQL_LENGTH = 100_000
MAX_ROUNDS = 20

_ENDINGS = "[ct]sv|tab|txt|dat|gz|jsonl?|ndjson|parquet|db|sqlite3?|xlsx?"
_NAMED = re.compile(rf"(?i)(?<!distinct )\b(?:from|join)\s+'([^'\n]+\.(?:{_ENDINGS}))'")
_WILD = re.compile(r"[*?\[]")


@tool(Effect.READ)
async def query_data(
    ctx: Context,
    sql: str,
    source: Annotated[
        str, Meta(description="A SQLite file, for its tables; or another file, as the table `data`")
    ] = "",
) -> Result:
    """Run one read-only DuckDB query. Name CSV, JSON and Parquet files as tables: FROM 'a/b.csv'
    or 'a/*.csv'. SHOW TABLES, DESCRIBE and SUMMARIZE work.
    """
    if len(sql) > MAX_SQL_LENGTH:
        raise ToolError(f"The query is over {MAX_SQL_LENGTH:,} characters long.")
    files = {name: await _admit(ctx, name) for name in (source, *_NAMED.findall(sql)) if name}
    # DuckDB opens nothing but `files`. What else it asks for passes the gate, and it starts again.
    for _ in range(MAX_ROUNDS):
        outcome = await apart(
            ctx.workspace,
            "data.engine:answer",
            Outcome,
            MAX_SECONDS,
            sql=sql,
            source=source,
            files=files,
            root=str(ctx.workspace.root),
            room=ctx.max_bytes - NOTE_BYTES,
        )
        if not outcome.needs:
            return Result(outcome.text, outcome.summary)
        if outcome.needs in files:
            raise ToolError(f"{outcome.needs} cannot be opened that way. Name it after FROM.")
        files[outcome.needs] = await _admit(ctx, outcome.needs)
    raise ToolError(f"The query names over {MAX_ROUNDS} files. Use a pattern, such as 'a/*.csv'.")


async def _admit(ctx: Context, name: str) -> list[str]:
    """The resolved files that a name stands for. A total without one of them would be wrong."""
    if "://" in name:
        raise ToolError(f"{name} is not a local file. query_data does not reach the network.")
    names = [name]
    if wild := _WILD.search(name):
        start = name.rfind("/", 0, wild.start()) + 1
        folder, pattern = await _permitted(ctx, name[:start] or "."), name[start:]
        function = "data.files:expand"
        names = await apart(
            ctx.workspace, function, list[str], MAX_SECONDS, folder=str(folder), pattern=pattern
        )
    return [str(await _permitted(ctx, each)) for each in names]


async def _permitted(ctx: Context, name: str) -> Path:
    path = ctx.workspace.resolve(name)
    await ctx.permit(Action("query_data", Access.READ, str(path)))
    return path
