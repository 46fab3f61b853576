"""The rows of one session, held by one process at a time."""

import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self, TypeVar

import msgspec

from agentcli.errors import StoreError, UsageError
from agentcli.events import Notice
from agentcli.messages import Message, Usage
from agentcli.store.database import Store
from agentcli.store.lock import lock

T = TypeVar("T")


class Entry(msgspec.Struct, frozen=True):
    """A row of the ledger: one model call."""

    id: int
    run: str
    model: str
    cost_usd: float | None  # None when the model's price is unknown
    usage: Usage | None  # None when the call was not billed


class Journal:
    def __init__(self, store: Store, session: str, folder: Path) -> None:
        self.id = session
        self.folder = folder
        self.title = ""  # empty until something is said, and only then is the session stored
        self.settings: dict[str, Any] = {}
        self.redact: Callable[[str], str] = str
        self.commit = store.commit
        self._store = store
        self._created_at = time.time()
        self._lock_path = store.path.parent / "locks" / session
        try:
            self._lock = lock(self._lock_path)
        except BlockingIOError:
            raise UsageError(
                f"Session {session} is open in another agentcli. Quit that one first."
            ) from None

    @classmethod
    def new(cls, store: Store, folder: Path) -> Self:
        return cls(store, os.urandom(5).hex(), folder)

    @classmethod
    async def find(cls, store: Store, prefix: str) -> Self:
        """Open a stored session by its id, or by as much of it as is unique."""
        rows = await store.read(
            "SELECT * FROM sessions WHERE substr(id, 1, length(?1)) = ?1 LIMIT 2",
            prefix.strip().lower(),
        )
        if len(rows) != 1:
            fault = "More than one session starts" if rows else "No session has an id that starts"
            raise UsageError(f"{fault} with {prefix!r}. `agentcli sessions list` shows them.")
        [(session, folder, title, settings, created_at)] = rows
        journal = cls(store, session, Path(folder))
        journal.title, journal._created_at = title, created_at
        journal.settings = msgspec.json.decode(settings)
        return journal

    def save_session(self) -> None:
        if self.title:
            self._write(
                "INSERT OR REPLACE INTO sessions VALUES (?, ?, ?, ?, ?)",
                str(self.folder),
                self.redact(self.title),
                self._encode(self.settings),
                self._created_at,
            )

    def save_run(self, number: int, record: object) -> None:
        self._write("INSERT OR REPLACE INTO runs VALUES (?, ?, ?)", number, self._encode(record))

    def add_message(self, run: str, position: int, message: Message) -> None:
        self._write(
            "INSERT INTO messages VALUES (NULL, ?, ?, ?, ?, ?)",
            run,
            position,
            time.time(),
            self._encode(message),
        )

    def save_letter(self, number: int, run: str, letter: object | None) -> None:
        """None marks it delivered: its words are in the history by then."""
        self._write(
            "INSERT OR REPLACE INTO inbox VALUES (?, ?, ?, ?, ?)",
            number,
            run,
            letter is None,
            self._encode(letter),
        )

    def save_notice(self, notice: Notice) -> None:
        self._write(
            "INSERT OR REPLACE INTO notices VALUES (?, ?, ?)", notice.id, self._encode(notice)
        )

    def save_changes(self, number: int, change: object) -> None:
        self._write("INSERT INTO changes VALUES (?, ?, ?)", number, self._encode(change))

    def save_entry(self, entry: Entry) -> None:
        self._write(
            "INSERT OR REPLACE INTO ledger VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            entry.id,
            entry.run,
            entry.model,
            time.time(),
            entry.usage is not None,
            entry.cost_usd,
            *msgspec.structs.astuple(entry.usage or Usage()),
        )

    async def runs(self, kind: type[T]) -> list[T]:
        return await self._load(kind, "SELECT record FROM runs WHERE session = ? ORDER BY number")

    async def messages(self, run: str, start: int, end: int) -> list[Message]:
        return await self._load(
            Message,
            """SELECT message FROM messages WHERE session = ? AND run = ?
            AND position >= ? AND position < ? ORDER BY position""",
            run,
            start,
            end,
        )

    async def history_lengths(self) -> dict[str, int]:
        query = "SELECT run, max(position) + 1 FROM messages WHERE session = ? GROUP BY run"
        return dict(await self._store.read(query, self.id))

    async def undelivered(self, kind: type[T]) -> list[T]:
        query = "SELECT letter FROM inbox WHERE session = ? AND NOT delivered ORDER BY id"
        return await self._load(kind, query)

    async def last_letter(self) -> int:
        [(last,)] = await self._store.read("SELECT max(id) FROM inbox WHERE session = ?", self.id)
        return int(last or 0)

    async def notices(self) -> list[Notice]:
        return await self._load(Notice, "SELECT notice FROM notices WHERE session = ? ORDER BY id")

    async def changes(self, kind: type[T]) -> list[T]:
        return await self._load(kind, "SELECT change FROM changes WHERE session = ? ORDER BY id")

    async def entries(self) -> list[Entry]:
        rows = await self._store.read("SELECT * FROM ledger WHERE session = ? ORDER BY id", self.id)
        return [
            Entry(number, run, model, cost, _usage(*tokens) if billed else None)
            for _, number, run, model, _, billed, cost, *tokens in rows
        ]

    async def close(self) -> None:
        try:
            await self._store.close()
        finally:
            if not self.title:
                self._lock_path.unlink(missing_ok=True)
            self._lock.close()

    def _write(self, statement: str, *values: Any) -> None:
        self._store.write(statement, (self.id, *values))

    def _encode(self, value: object) -> str:
        return self.redact(msgspec.json.encode(value).decode())

    async def _load(self, kind: type[T], query: str, *values: Any) -> list[T]:
        decode = msgspec.json.Decoder(kind).decode
        try:
            return [decode(text) for (text,) in await self._store.read(query, self.id, *values)]
        except msgspec.DecodeError as error:
            raise StoreError(
                f"Session {self.id} in {self._store.path} is damaged: {error}. Start a new one."
            ) from error


def _usage(sent: int, cached: int, written: int, output: int, thought: int, guess: int) -> Usage:
    return Usage(sent, cached, written, output, thought, estimated=bool(guess))
