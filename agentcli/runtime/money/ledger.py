"""One row for each model call. Every figure that is shown or checked is a sum over them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from agentcli.events import Spend
from agentcli.store.rows import Entry

if TYPE_CHECKING:
    from agentcli.messages import Usage
    from agentcli.models.model import Model
    from agentcli.runtime.run import Run
    from agentcli.store.journal import Journal


@dataclass(slots=True)
class Account:
    """A run's running sums."""

    own: Spend = field(default_factory=Spend)
    tree: Spend = field(default_factory=Spend)  # with its descendants
    unpriced_tokens: int = 0  # of its tree


class Ledger:
    def __init__(self, journal: Journal) -> None:
        self.models: dict[str, Spend] = {}
        self._journal = journal
        self._last = 0

    def open(self, run: Run, model: Model, guess: Usage) -> int:
        """Store a row before its call is made, so that a crash cannot hide what was spent."""
        self._last += 1
        self._journal.save_entry(_entry(self._last, run, model, guess))
        return self._last

    def close(self, row: int, run: Run, model: Model, usage: Usage | None) -> None:
        entry = _entry(row, run, model, usage)
        self._journal.save_entry(entry)
        self.count(run, entry)

    def count(self, run: Run, entry: Entry) -> None:
        self._last = max(self._last, entry.id)
        charge(entry, [payer.account for payer in run.lineage], self.models)


def charge(entry: Entry, accounts: Sequence[Account], models: dict[str, Spend]) -> None:
    """`accounts` are the run's own, then those of its ancestors."""
    if (usage := entry.usage) is None:
        return
    cost = entry.cost_usd
    models[entry.model] = _plus(models.get(entry.model, Spend()), usage, cost)
    accounts[0].own = _plus(accounts[0].own, usage, cost)
    for account in accounts:
        account.tree = _plus(account.tree, usage, cost)
        if cost is None:
            account.unpriced_tokens += usage.input_tokens + usage.output_tokens


def _entry(row: int, run: Run, model: Model, usage: Usage | None) -> Entry:
    if usage is None:
        return Entry(row, run.id, model.name, 0.0, None)
    return Entry(row, run.id, model.name, model.price.cost(usage) if model.price else None, usage)


def _plus(spend: Spend, usage: Usage, cost: float | None) -> Spend:
    return Spend(
        turns=spend.turns + 1,
        input_tokens=spend.input_tokens + usage.input_tokens,
        cached_tokens=spend.cached_tokens + usage.cached_tokens,
        output_tokens=spend.output_tokens + usage.output_tokens,
        cost_usd=round(spend.cost_usd + (cost or 0.0), 12),
        unpriced=spend.unpriced or cost is None,
        estimated=spend.estimated or usage.estimated,
    )
