"""Reading the rows of one session. That needs no lock, so it may be open elsewhere."""

import time
from pathlib import Path
from typing import Any, Self, TypeVar

import msgspec

from agentcli.config.command import own_command
from agentcli.errors import StoreError, UsageError
from agentcli.events import Notice
from agentcli.messages import Message, Usage
from agentcli.store.database import Store
from agentcli.store.lock import is_held

T = TypeVar("T")


class Entry(msgspec.Struct, frozen=True):
    """A row of the ledger: one model call."""

    id: int
    run: str
    model: str
    cost_usd: float | None  # None when the model's price is unknown
    usage: Usage | None  # None when the call was not billed


class Rows:
    def __init__(self, store: Store, session: str, folder: Path) -> None:
        self.id = session
        self.folder = folder
        self.title = ""  # empty until something is said, and only then is the session stored
        self.settings: dict[str, Any] = {}
        self.created_at = time.time()
        self._store = store
        self._lock_path = store.path.parent / "locks" / session

    @classmethod
    async def find(cls, store: Store, prefix: str) -> Self:
        """Open a stored session by its id, or by as much of it as is unique."""
        if not prefix.strip():
            raise UsageError(f"The session's id is empty. {_how_to_list()}")
        rows = await store.read(
            "SELECT * FROM sessions WHERE substr(id, 1, length(?1)) = ?1 LIMIT 2",
            prefix.strip().lower(),
        )
        if len(rows) != 1:
            fault = "More than one session starts" if rows else "No session has an id that starts"
            raise UsageError(f"{fault} with {prefix!r}. {_how_to_list()}")
        [(session, folder, title, settings, created_at)] = rows
        found = cls(store, session, Path(folder))
        found.title, found.created_at = title, created_at
        found.settings = msgspec.json.decode(settings)
        return found

    @property
    def in_use(self) -> bool:
        return is_held(self._lock_path)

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

    async def _load(self, kind: type[T], query: str, *values: Any) -> list[T]:
        decode = msgspec.json.Decoder(kind).decode
        try:
            return [decode(text) for (text,) in await self._store.read(query, self.id, *values)]
        except msgspec.DecodeError as error:
            raise StoreError(
                f"Session {self.id} in {self._store.path} is damaged: {error}. Start a new one."
            ) from error


def _how_to_list() -> str:
    return f"`{own_command()} sessions list` shows them."


def _usage(sent: int, cached: int, written: int, output: int, thought: int, guess: int) -> Usage:
    return Usage(sent, cached, written, output, thought, estimated=bool(guess))
