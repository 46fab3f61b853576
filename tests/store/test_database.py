import asyncio
import sqlite3
import stat
from contextlib import closing

import pytest

from agentcli.errors import StoreError
from agentcli.messages import Message, Role
from agentcli.store.database import Store
from agentcli.store.journal import Journal


async def test_the_file_is_in_wal_mode_and_its_owners_alone(home):
    store = await Store.open()
    assert await store.read("PRAGMA journal_mode") == [("wal",)]
    modes = {stat.S_IMODE(file.stat().st_mode) for file in home.glob("sessions.db*")}
    await store.close()
    assert modes == {0o600}


async def test_a_newer_file_is_refused_by_name(home):
    with closing(sqlite3.connect(home / "sessions.db")) as database:
        database.execute("PRAGMA user_version = 99")
    with pytest.raises(StoreError, match=r"sessions\.db was written by a newer agentcli"):
        await Store.open()


async def test_a_file_that_is_no_database_is_named_and_left_alone(home):
    (home / "sessions.db").write_text("my notes " * 100)
    with pytest.raises(StoreError, match=r"sessions\.db: file is not a database"):
        await Store.open()
    assert (home / "sessions.db").read_text() == "my notes " * 100


async def test_several_writers_share_a_new_file(project):
    async def write(number):
        journal = Journal.new(await Store.open(), project)
        journal.title = f"'; DROP TABLE sessions; -- {number}"
        journal.save_session()
        for position in range(20):
            journal.add_message("root", position, Message(Role.USER, "hello"))
            await journal.commit()
        await journal.close()

    await asyncio.gather(*map(write, range(6)))
    store = await Store.open()
    sessions, messages = await store.sessions(), await store.read("SELECT id FROM messages")
    await store.close()
    assert (len(sessions), len(messages)) == (6, 120)


async def test_rows_that_met_a_full_disk_are_saved_once_there_is_room(project):
    store = await Store.open()
    journal = Journal.new(store, project)
    await store.read("PRAGMA max_page_count = 20")
    journal.add_message("root", 0, Message(Role.USER, "x" * 200_000))
    with pytest.raises(StoreError, match="disk is full"):
        await journal.commit()
    journal.add_message("root", 1, Message(Role.USER, "y"))
    await store._connection.execute_fetchall("PRAGMA max_page_count = 10000")
    lengths = [len(message.text) for message in await journal.messages("root", 0, 2)]
    await journal.close()
    assert lengths == [200_000, 1]
