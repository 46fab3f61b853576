"""What `agentcli sessions` does. None of it needs a model."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import msgspec

from agentcli.api import saved
from agentcli.cli.streams import out, out_json, table, tell
from agentcli.config.command import own_command
from agentcli.errors import UsageError
from agentcli.events import ROOT, Spend
from agentcli.store.database import SessionRow, Store
from agentcli.store.rows import Rows
from agentcli.text import count, money, one_line

if TYPE_CHECKING:
    from agentcli.runtime.stored.archive import Archive

T = TypeVar("T")
ELSEWHERE = " in this folder. --all takes in every folder"


def list_sessions(folder: Path | None, *, as_json: bool) -> None:
    sessions = asyncio.run(saved.list_sessions(folder))
    if as_json:
        out_json(msgspec.to_builtins(sessions))
    elif not sessions:
        tell(f"No sessions{ELSEWHERE if folder else ''}.")
    else:
        out("\n".join(_table(sessions, folder)))


def search_sessions(query: str, folder: Path | None, limit: int, *, as_json: bool) -> None:
    found = asyncio.run(saved.search_sessions(query, folder, limit=limit + 1))
    hits = found[:limit]
    if as_json:
        out_json(
            [msgspec.to_builtins(h.session) | {"run": h.run, "excerpt": h.excerpt} for h in hits]
        )
    elif not hits:
        tell(f"No session has all of that{ELSEWHERE if folder else ''}.")
    else:
        head, *lines = _table([hit.session for hit in hits], folder)
        out(head)
        for line, hit in zip(lines, hits, strict=True):
            out(f"{line}\n    {hit.run}: {one_line(hit.excerpt, 110)}")
    if len(found) > limit:
        tell(f"These are the latest {limit}. --limit shows more.")


def show_session(session: str, run_id: str | None) -> None:
    from agentcli.runtime.history import as_text
    from agentcli.runtime.stored import export

    archive = _archive(session)
    wanted = (run_id or ROOT).strip().lower()
    if not (run := next((run for run in archive.runs if run.id == wanted), None)):
        names = ", ".join(run.id for run in archive.runs)
        raise UsageError(f"Session {archive.id} has no run {run_id!r}. Its runs are: {names}.")
    head = f"Session {archive.id}: {archive.title}\nIn {archive.folder}"
    receipt = "\n".join(export.receipt(run))
    out("\n\n".join([head, *as_text(archive.messages[run.id]), receipt]))
    if not run_id and archive.runs[1:]:
        out("\n" + "\n".join(_tree(archive)))
        tell(f"{own_command()} sessions show {archive.id} RUN has one run's messages and receipt.")


def export_session(session: str, form: str | None, file: Path | None) -> None:
    from agentcli.runtime.stored.export import FORMS

    form = form or ("json" if file and file.suffix.lower() == ".json" else "markdown")
    text = FORMS[form](_archive(session))
    if not file:
        out(text.removesuffix("\n"))
        return
    try:
        with file.open("x", encoding="utf-8", errors="replace") as opened:
            opened.write(text)
    except OSError as error:
        raise UsageError(f"{file} cannot be written: {error.strerror}. Name another.") from None
    tell(f"The session is in {file}.")


def delete_sessions(sessions: list[str], *, discard_work: bool) -> None:
    from agentcli.runtime.stored.removal import delete

    ids = _with_store(lambda store: delete(store, sessions, discard_work=discard_work))
    tell(f"Deleted {count(len(ids), 'session')}: {', '.join(ids)}.")


def _with_store(action: Callable[[Store], Awaitable[T]]) -> T:
    async def act() -> T:
        async with Store.opened() as store:
            return await action(store)

    return asyncio.run(act())


def _archive(session: str) -> "Archive":
    from agentcli.runtime.stored import archive

    async def read(store: Store) -> "Archive":
        return await archive.read(await Rows.find(store, session))

    return _with_store(read)


def _tree(archive: "Archive") -> list[str]:
    depths: dict[str | None, int] = {None: -1}
    rows = [["RUN", "AGENT", "STATUS", "COST", "WORKTREE", "TITLE"]]
    for run in archive.runs:
        depths[run.id] = depths[run.parent] + 1
        state = run.worktree.state if run.worktree else ""
        name, agent = "  " * depths[run.id] + run.id, one_line(run.agent, 30)
        rows.append([name, agent, run.status, money(run.tree), state, one_line(run.title, 60)])
    return table(rows)


def _table(sessions: list[SessionRow], folder: Path | None) -> list[str]:
    head = ["ID", "UPDATED", "COST", "TITLE", "FOLDER"]
    return table([row[:-1] if folder else row for row in (head, *map(_cells, sessions))])


def _cells(row: SessionRow) -> list[str]:
    updated = time.strftime("%Y-%m-%d %H:%M", time.localtime(row.updated_at))
    cost = money(Spend(cost_usd=row.cost_usd, unpriced=row.unpriced))
    return [row.id, updated, cost, one_line(row.title, 60), one_line(row.folder, 300)]
