"""Caps. A call's worst case is reserved against its run and every ancestor before it is made.

Amounts are dollars, or tokens for a model whose price is unknown. The two never mix.
"""

from __future__ import annotations

import asyncio
from collections import defaultdict
from dataclasses import dataclass
from typing import TYPE_CHECKING

from agentcli.events import RunKind, Status
from agentcli.runtime.record import Ending
from agentcli.text import money

if TYPE_CHECKING:
    from agentcli.models.model import Model
    from agentcli.runtime.run import Run

MAX_ALLOWANCE = 48_000  # bytes, for results that arrive together
REPORT_BYTES = 1_000  # what is held back for a parent to read of each child
UNSEEN_PREFIX = 12_000  # tokens, at worst, in the prompt and tools of a run yet to make a call


@dataclass(eq=False, slots=True)
class Claim:
    run: Run
    model: Model
    input_tokens: int  # an upper bound
    output_tokens: int  # what it wants and, once granted, what it may have

    @property
    def worst(self) -> float:
        return worst(self.model, self.input_tokens, self.output_tokens)

    @property
    def priced(self) -> bool:
        return self.model.price is not None


class CapReached(Ending):
    def __init__(self, claim: Claim, owner: Run) -> None:
        self.owner = owner
        whose = "its cap" if owner is claim.run else f"the cap of {owner.id}"
        cap = money(owner.plan.max_cost) if claim.priced else f"{owner.plan.max_tokens:,} tokens"
        whose = whose if owner.parent else "the session's cap"
        least = worst(claim.model, claim.input_tokens, claim.model.min_output_tokens)
        need = money(least) if claim.priced else f"{least:,.0f} tokens"
        why = f"Another call, at up to {need}, could pass {whose} ({cap})."
        super().__init__(Status.BUDGET_EXCEEDED, why, limit="cost" if claim.priced else "tokens")


class Budget:
    def __init__(self) -> None:
        self.parents: set[Run] = set()  # those that may yet have results to collate
        self._granted: set[Claim] = set()
        self._reserved: defaultdict[tuple[Run, bool], float] = defaultdict(float)
        self._queue: dict[Claim, asyncio.Future[None]] = {}

    async def reserve(self, claim: Claim) -> None:
        """Wait for others' reservations, then lower the output limit, then raise CapReached."""
        if not self._try(claim):
            return
        self._queue[claim] = decided = asyncio.get_running_loop().create_future()
        try:
            async with claim.run.pace.waiting("waiting for budget"):
                await decided
        except BaseException:
            self._queue.pop(claim, None)
            self.release(claim)
            raise

    def release(self, claim: Claim) -> None:
        if claim not in self._granted:
            return
        self._granted.remove(claim)
        for owner in claim.run.lineage:
            self._reserved[owner, claim.priced] -= claim.worst
        blocked = set()
        for waiting, decided in list(self._queue.items()):
            if decided.done() or waiting.priced in blocked:
                continue
            try:
                if not (blocker := self._try(waiting)):
                    decided.set_result(None)
                elif not blocker.parent:
                    blocked.add(waiting.priced)  # first come, first served
            except CapReached as reached:
                decided.set_exception(reached)
            if decided.done():
                del self._queue[waiting]

    def allowance(self, run: Run) -> int:
        """How many bytes of results a run can be given and still answer."""
        model = run.models[0]
        allowance = min(MAX_ALLOWANCE, run.window)
        if (rate := worst(model, 1, 0)) > 0:
            left = min(self._room(owner, run, model.price is not None) for owner in run.lineage)
            allowance = min(allowance, int((left - _answer(run, 0)) / rate * 0.8))
        return allowance

    def _try(self, claim: Claim) -> Run | None:
        """Grant the claim, or return the run under whose cap it must wait."""
        if claim.worst:
            rooms = {o: self._room(o, claim.run, claim.priced) for o in claim.run.lineage}
            tightest = min(rooms, key=rooms.__getitem__)
            fixed = worst(claim.model, claim.input_tokens, 0)
            rate = worst(claim.model, claim.input_tokens, 1) - fixed
            floor = min(claim.model.min_output_tokens, claim.output_tokens)
            if fixed + floor * rate > rooms[tightest]:
                raise CapReached(claim, tightest)
            # No wait can make more room than there is with nothing else reserved.
            most = min(claim.worst, rooms[tightest])
            for owner in reversed(rooms):
                reserved = self._reserved[owner, claim.priced]
                if reserved > 1e-9 and most > rooms[owner] - reserved:
                    return owner
            if most < claim.worst:
                claim.output_tokens = int((most - fixed) / rate)
        self._granted.add(claim)
        for owner in claim.run.lineage:
            self._reserved[owner, claim.priced] += claim.worst
        return None

    def _room(self, owner: Run, caller: Run, priced: bool) -> float:
        """What is left of a cap, less one answering call for each other parent under it."""
        if priced:
            room = owner.plan.max_cost - owner.account.tree.cost_usd
        else:
            room = owner.plan.max_tokens - owner.account.unpriced_tokens
        for parent in self.parents:
            due = len(parent.live_children) + len(parent.inbox.letters)
            if (
                parent is not caller
                and parent.plan.kind is not RunKind.TEAM
                and owner in parent.lineage
                and (due or parent in caller.lineage)
                and priced == (parent.models[0].price is not None)
            ):
                room -= _answer(parent, due)
        return room


def worst(model: Model, input_tokens: int, output_tokens: int) -> float:
    if model.price is None:
        return input_tokens + output_tokens
    return model.price.worst(input_tokens, output_tokens)


def _answer(run: Run, reports: int) -> float:
    """The worst case of the shortest call with which a run can collate its results."""
    if anchor := run.record.anchor:
        added = max(run.history.bytes - anchor.history_bytes, 0)
        tokens = anchor.input_tokens + anchor.output_tokens + added * 5 // 4
    else:
        tokens = UNSEEN_PREFIX + run.history.bytes
    model = run.models[0]
    return worst(model, tokens + reports * REPORT_BYTES, model.min_output_tokens)
