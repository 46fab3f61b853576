"""Taking a session out of the file, so that its text cannot be read back from it."""

from agentcli.store.database import Store
from agentcli.store.search import CATCH_UP

_TABLES = ("runs", "messages", "inbox", "notices", "changes", "ledger")
_UNINDEX = """INSERT INTO search (search, rowid, text)
    SELECT 'delete', id, text FROM said WHERE session = ?"""


async def erase(store: Store, session: str) -> None:
    await store.read("PRAGMA secure_delete = ON")
    await store.apply(
        *CATCH_UP,
        (_UNINDEX, (session,)),
        *((f"DELETE FROM {table} WHERE session = ?", (session,)) for table in _TABLES),
        ("DELETE FROM sessions WHERE id = ?", (session,)),
        *CATCH_UP,  # SQLite uses the highest ids again
    )


async def scrub(store: Store) -> bool:
    """Erased words linger in the index, in free pages and in the log. False if they still do."""
    await store.apply(("INSERT INTO search (search) VALUES ('optimize')", ()))
    await store.read("VACUUM")
    [(busy, _, _)] = await store.read("PRAGMA wal_checkpoint(TRUNCATE)")
    return not busy
