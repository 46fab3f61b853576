"""A session as its rows have it. Reading one needs no model, no config and no lock."""

import os

from msgspec import Struct

from agentcli.events import Notice, Receipt, RunInfo, Spend, Status
from agentcli.messages import Message
from agentcli.runtime.history import in_effect
from agentcli.runtime.money.ledger import Account, charge
from agentcli.runtime.record import CUT_SHORT, Record
from agentcli.store.rows import Rows


class Archive(Struct, frozen=True):
    id: str
    title: str
    folder: str
    created_at: float
    runs: list[RunInfo]  # each followed by its descendants
    messages: dict[str, list[Message]]
    notices: list[Notice]
    total: Spend
    models: dict[str, Spend]


async def read(rows: Rows) -> Archive:
    # Records come last: in a session that is at work, they then cover all the other rows.
    entries, lengths = await rows.entries(), await rows.history_lengths()
    notices, records = await rows.notices(), await rows.runs(Record)
    lineages: dict[str | None, list[Account]] = {None: []}
    places: dict[str | None, tuple[int, ...]] = {None: ()}
    messages, abandoned = {}, not rows.in_use
    for record in records:
        lineages[record.id] = [Account(), *lineages[record.parent]]
        places[record.id] = (*places[record.parent], record.number)
        stored = await rows.messages(record.id, 0, lengths.get(record.id, 0))
        messages[record.id] = [message for _, message in in_effect(stored)]
        if record.status.live:
            record.receipt = _so_far(record, str(rows.folder))
            if abandoned and not record.between_turns:
                record.status, record.activity = Status.INTERRUPTED, CUT_SHORT
    models: dict[str, Spend] = {}
    for entry in entries:
        charge(entry, lineages[entry.run], models)
    records.sort(key=lambda record: places[record.id])
    runs = [record.info(lineages[record.id][0]) for record in records]
    total = runs[0].tree if runs else Spend()
    folder = str(rows.folder)
    return Archive(
        rows.id, rows.title, folder, rows.created_at, runs, messages, notices, total, models
    )


def _so_far(record: Record, folder: str) -> Receipt:
    """A receipt is made when a run ends. Until then there is the trail of its own calls."""
    trail, inside = record.trail, (record.worktree.path if record.worktree else folder) + os.sep
    return Receipt(
        tool_calls=trail.tool_calls,
        files_changed=tuple(path.removeprefix(inside) for path in trail.changed),
        files_unpinned=tuple(path.removeprefix(inside) for path in trail.unpinned),
        commands=tuple(trail.commands),
        verify=record.verified,
    )
