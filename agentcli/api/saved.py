"""Finding saved sessions. It needs no config and no model."""

from os import PathLike
from pathlib import Path

from agentcli.errors import UsageError
from agentcli.store.database import SessionRow, Store
from agentcli.store.search import Hit, search

Folder = str | PathLike[str] | None


async def list_sessions(folder: Folder = ".") -> list[SessionRow]:
    """The sessions of `folder`, or with None of every folder, the latest first."""
    async with Store.opened() as store:
        return await store.sessions(_resolved(folder))


async def search_sessions(query: str, folder: Folder = ".", *, limit: int = 20) -> list[Hit]:
    """The latest sessions in which every word and "quoted phrase" of `query` was said."""
    if limit < 1:
        raise UsageError(f"`limit` is {limit}. Give 1 or more.")
    async with Store.opened() as store:
        return await search(store, query, await store.sessions(_resolved(folder)), limit)


def _resolved(folder: Folder) -> Path | None:
    return None if folder is None else Path(folder).expanduser().resolve()
