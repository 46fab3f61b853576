"""The one SQLite file: opening it, and writing to it in shared transactions."""

import asyncio
import sqlite3
from collections.abc import AsyncIterator, Iterable, Sequence
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any, Self

import aiosqlite
from msgspec import Struct

from agentcli.config.home import data_dir
from agentcli.errors import StoreError
from agentcli.store.lock import lock
from agentcli.store.schema import MIGRATIONS

BUSY_SECONDS = 30  # how long a write waits for another process's
_TRANSACTION = "-- pairs of a statement and its rows"

Batch = dict[str, list[Sequence[Any]]]
Step = tuple[str, Sequence[Any]]


class SessionRow(Struct, frozen=True):
    id: str
    folder: str
    title: str
    created_at: float
    updated_at: float
    cost_usd: float
    unpriced: bool


class _Connection(sqlite3.Connection):
    """A whole transaction takes one trip to aiosqlite's thread, and not one for each statement."""

    def executemany(self, sql: str, parameters: Iterable[Any], /) -> sqlite3.Cursor:
        if sql != _TRANSACTION:
            return super().executemany(sql, parameters)
        with self:
            for statement, rows in parameters:
                cursor = super().executemany(statement, rows)
        return cursor


class Store:
    def __init__(self, path: Path, connection: aiosqlite.Connection) -> None:
        self.path = path
        self._connection = connection
        self._batch: Batch = {}
        self._committers: list[asyncio.Future[None]] = []
        self._writer: asyncio.Task[None] | None = None

    @classmethod
    async def open(cls, path: Path | None = None) -> Self:
        path = path or data_dir() / "sessions.db"
        try:
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            if not path.exists():
                path.touch(mode=0o600)  # SQLite gives its side files the same mode
            connection = await aiosqlite.connect(
                path, timeout=BUSY_SECONDS, isolation_level="IMMEDIATE", factory=_Connection
            )
        except (OSError, sqlite3.Error) as error:
            raise _unusable(path, error) from error
        store = cls(path, connection)
        try:
            await store._prepare()
        except BaseException:
            await connection.close()
            raise
        return store

    @classmethod
    @asynccontextmanager
    async def opened(cls) -> AsyncIterator[Self]:
        store = await cls.open()
        try:
            yield store
        finally:
            await store.close()

    def write(self, statement: str, values: Sequence[Any]) -> None:
        """Queue a row. Rows queued with no `await` between them are committed together.

        Order holds only among rows of one statement, so each table is written by a single one.
        """
        self._batch.setdefault(statement, []).append(values)
        self._wake_writer()

    async def commit(self) -> None:
        """Wait until all that has been queued is in the file."""
        if self._batch or self._writer:
            done = asyncio.get_running_loop().create_future()
            self._committers.append(done)
            self._wake_writer()
            await done

    async def read(self, query: str, *values: Any) -> list[Any]:
        await self.commit()
        try:
            return list(await self._connection.execute_fetchall(query, values))
        except sqlite3.Error as error:
            raise _unusable(self.path, error) from error

    async def apply(self, *steps: Step) -> None:
        """One transaction, in order. It is dropped if it fails."""
        await self.commit()
        try:
            pairs = [(statement, [values]) for statement, values in steps]
            await self._connection.executemany(_TRANSACTION, pairs)
        except sqlite3.Error as error:
            raise StoreError(f"Could not change {self.path}: {error}. Try again.") from error

    async def sessions(self, folder: Path | None = None, limit: int = -1) -> list[SessionRow]:
        """The latest first."""
        rows = await self.read(
            """SELECT *, (SELECT total(cost_usd) FROM ledger WHERE session = latest.id),
                EXISTS (SELECT 1 FROM ledger WHERE session = latest.id AND cost_usd IS NULL)
            FROM (
                SELECT id, folder, title, created_at, coalesce(
                    (SELECT max(at) FROM messages WHERE session = sessions.id), created_at
                ) AS updated_at
                FROM sessions WHERE ?1 IS NULL OR folder = ?1 ORDER BY updated_at DESC LIMIT ?2
            ) AS latest ORDER BY updated_at DESC""",
            folder and str(folder),
            limit,
        )
        return [SessionRow(*row[:-1], unpriced=bool(row[-1])) for row in rows]  # type: ignore[misc]

    async def close(self) -> None:
        try:
            await self.commit()
        finally:
            await self._connection.close()

    def _wake_writer(self) -> None:
        self._writer = self._writer or asyncio.create_task(self._write_batches())

    async def _write_batches(self) -> None:
        failure = None
        while (self._batch or self._committers) and not failure:
            batch, self._batch = self._batch, {}
            committers, self._committers = self._committers, []
            try:
                if batch:
                    await self._connection.executemany(_TRANSACTION, batch.items())
            except sqlite3.Error as error:
                # Nothing is dropped: the rows go with the next write, when the disk has room.
                for statement, rows in self._batch.items():
                    batch.setdefault(statement, []).extend(rows)
                self._batch = batch
                committers, self._committers = committers + self._committers, []
                failure = StoreError(
                    f"Could not save to {self.path}: {error}. Free some space or mend the "
                    "file's permissions, then go on; what is unsaved is saved then."
                )
                failure.__cause__ = error
            for done in committers:
                if done.cancelled():
                    continue
                if failure:
                    done.set_exception(failure)
                else:
                    done.set_result(None)
        self._writer = None

    async def _prepare(self) -> None:
        try:
            if await self._version() < len(MIGRATIONS):
                await self._migrate()
            # In WAL mode this survives a killed process; a power cut may lose the last commits.
            await self._connection.execute("PRAGMA synchronous = NORMAL")
        except sqlite3.Error as error:
            raise _unusable(self.path, error) from error

    async def _version(self) -> int:
        [(version,)] = await self._connection.execute_fetchall("PRAGMA user_version")
        if version > len(MIGRATIONS):
            raise StoreError(
                f"{self.path} was written by a newer agentcli (format {version}; this one reads "
                f"up to {len(MIGRATIONS)}). Upgrade agentcli to open it."
            )
        return int(version)

    async def _migrate(self) -> None:
        # SQLite does not wait for a busy file when it changes the journal mode.
        with await asyncio.to_thread(lock, self.path.with_suffix(".lock"), wait=True):
            await self._connection.execute_fetchall("PRAGMA journal_mode = WAL")
            await self._connection.execute("BEGIN IMMEDIATE")
            for migration in MIGRATIONS[await self._version() :]:
                for statement in migration:
                    await self._connection.execute(statement)
            await self._connection.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")
            await self._connection.commit()


def _unusable(path: Path, error: Exception) -> StoreError:
    return StoreError(
        f"Cannot use the session database {path}: {error}. "
        "Move it aside, or set AGENTCLI_HOME to another folder."
    )
