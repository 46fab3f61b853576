"""Writing the rows of one session, which one process holds at a time."""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from operator import attrgetter
from pathlib import Path
from typing import Any, Self

import msgspec

from agentcli.errors import StoreError, UsageError
from agentcli.events import Notice
from agentcli.messages import Message, Usage
from agentcli.store.database import Store
from agentcli.store.lock import lock
from agentcli.store.rows import Entry, Rows
from agentcli.store.search import CATCH_UP

_COUNTS = attrgetter(
    "input_tokens",
    "cached_tokens",
    "cache_write_tokens",
    "output_tokens",
    "reasoning_tokens",
    "estimated",
)


def new_session_id() -> str:
    return os.urandom(5).hex()


class Journal(Rows):
    def __init__(self, store: Store, session: str, folder: Path) -> None:
        super().__init__(store, session, folder)
        self.redact: Callable[[str], str] = str
        self.commit = store.commit
        try:
            self._lock = lock(self._lock_path)
        except BlockingIOError:
            raise UsageError(
                f"Session {session} is open in another agentcli. Quit that one first."
            ) from None

    @classmethod
    def new(cls, store: Store, folder: Path, session: str | None = None) -> Self:
        return cls(store, session or new_session_id(), folder)

    def save_session(self) -> None:
        if self.title:
            self._write(
                "INSERT OR REPLACE INTO sessions VALUES (?, ?, ?, ?, ?)",
                str(self.folder),
                self.redact(self.title),
                self._encode(self.settings),
                self.created_at,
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
            *_COUNTS(entry.usage or Usage()),
        )

    async def close(self) -> None:
        try:
            if self.title:
                with suppress(StoreError):  # the next search catches up
                    await self._store.apply(*CATCH_UP)
            await self._store.close()
        except StoreError as error:
            raise StoreError(
                f"The last steps of session {self.id} could not be saved to {self._store.path}: "
                f"{error.__cause__}. Free some space or mend its permissions, then resume."
            ) from error
        finally:
            self.release()

    def release(self) -> None:
        if not self.title:
            self._lock_path.unlink(missing_ok=True)
        self._lock.close()

    def _write(self, statement: str, *values: Any) -> None:
        self._store.write(statement, (self.id, *values))

    def _encode(self, value: object) -> str:
        return self.redact(msgspec.json.encode(value).decode())
