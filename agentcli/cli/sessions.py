"""`agentcli sessions`."""

import asyncio
import time
from pathlib import Path

import msgspec

from agentcli.cli.streams import out, out_json, table, tell
from agentcli.events import Spend
from agentcli.store.database import SessionRow, Store
from agentcli.text import money, one_line


def list_sessions(folder: Path | None, *, as_json: bool) -> None:
    sessions = asyncio.run(_read(folder))
    if as_json:
        out_json(msgspec.to_builtins(sessions))
    elif not sessions:
        tell(
            "No sessions in this folder. --all lists every folder's." if folder else "No sessions."
        )
    else:
        head = ["ID", "UPDATED", "COST", "TITLE", "FOLDER"]
        rows = [row[:-1] if folder else row for row in (head, *map(_cells, sessions))]
        out("\n".join(table(rows)))


async def _read(folder: Path | None) -> list[SessionRow]:
    store = await Store.open()
    try:
        return await store.sessions(folder)
    finally:
        await store.close()


def _cells(row: SessionRow) -> list[str]:
    updated = time.strftime("%Y-%m-%d %H:%M", time.localtime(row.updated_at))
    cost = money(Spend(cost_usd=row.cost_usd, unpriced=row.unpriced))
    return [row.id, updated, cost, one_line(row.title, 60), row.folder]
