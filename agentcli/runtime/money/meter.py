"""A run's side of a model call: its reservation, its ledger row and its stream."""

from __future__ import annotations

from contextlib import AbstractAsyncContextManager
from typing import TYPE_CHECKING

from msgspec.structs import replace

from agentcli.events import StreamDropped, TextStreamed
from agentcli.messages import Usage
from agentcli.runtime.money.budget import CapReached, Claim
from agentcli.runtime.money.limits import raise_session_cap
from agentcli.runtime.record import Anchor

if TYPE_CHECKING:
    from agentcli.models.model import Model
    from agentcli.runtime.run import Run

BYTES_PER_TOKEN = 4  # for estimates only; a cap assumes one


class Meter:
    """Implements `models.model.Caller` for one request and its retries."""

    def __init__(
        self, run: Run, prefix: int | None, *, roomy: bool = False, most: int | None = None
    ) -> None:
        """`prefix` is the checksum of the run's briefing, or None for a call beside its history."""
        self._run = run
        self._prefix = prefix
        self._roomy = roomy
        self._most = most
        self._tries = 0
        self._attempt: tuple[Claim, int, int] | None = None

    async def reserve(self, model: Model, request_bytes: int) -> int:
        run = self._run
        bound, guess = self._size(model, request_bytes)
        wanted = model.output_ceiling if self._roomy else model.max_output_tokens
        known = run.tree.outputs.get(model.name, wanted)
        room = min(run.tree.window(model) - guess, known, self._most or wanted)
        wanted = min(wanted, max(room, model.min_output_tokens))
        claim = Claim(run, model, bound, wanted)
        while True:
            try:
                await run.tree.budget.reserve(claim)
                break
            except CapReached as reached:
                if reached.owner.parent or not await raise_session_cap(run, claim):
                    raise
        self._tell_of_try(model)
        row = run.tree.ledger.open(run, model, Usage(input_tokens=guess, estimated=True))
        self._attempt = claim, row, request_bytes
        try:
            await run.tree.journal.commit()
        except BaseException:
            self.settle(model, None)
            raise
        return claim.output_tokens

    def settle(self, model: Model, usage: Usage | None) -> None:
        if self._attempt is None:
            return
        run, (claim, row, request_bytes), self._attempt = self._run, self._attempt, None
        if usage and usage.estimated:  # no guess can be right that is above a bound
            usage = replace(
                usage,
                input_tokens=min(usage.input_tokens, claim.input_tokens),
                output_tokens=min(usage.output_tokens, claim.output_tokens),
            )
        run.tree.ledger.close(row, run, model, usage)
        if usage and self._prefix is not None:
            run.record.model = model.name
            run.context_used = (usage.input_tokens + usage.output_tokens) / run.tree.window(model)
            if not usage.estimated:
                run.record.anchor = Anchor(
                    self._prefix,
                    request_bytes,
                    run.history.bytes,
                    usage.input_tokens,
                    usage.output_tokens,
                )
        run.tree.budget.release(claim)
        if usage:
            for payer in run.lineage:
                payer.publish()

    def stream(self, text: str, *, reasoning: bool) -> None:
        if self._prefix is not None:
            if not reasoning:
                self._run.streamed.append(text)
            self._run.emit(TextStreamed(self._run.id, text, reasoning))

    def drop_stream(self) -> None:
        if self._prefix is not None:
            self._run.streamed.clear()
            self._run.emit(StreamDropped(self._run.id))

    def waiting(self, reason: str) -> AbstractAsyncContextManager[None]:
        return self._run.pace.waiting(reason)

    def _tell_of_try(self, model: Model) -> None:
        self._tries += 1
        what = "compacting" if self._prefix is None else "thinking"
        if model.name in self._run.plan.models[1:]:
            self._run.doing(f"{what} on fallback {model.name}")
        elif self._tries > 1:
            self._run.doing(f"{what}, try {self._tries}")

    def _size(self, model: Model, request_bytes: int) -> tuple[int, int]:
        """An upper bound on the request's tokens, and a fair guess."""
        record = self._run.record
        anchor = record.anchor
        if (
            anchor
            and (anchor.prefix, record.model) == (self._prefix, model.name)
            and (added := request_bytes - anchor.request_bytes) >= 0
        ):
            # Hidden reasoning can come back as input without taking any bytes.
            bound = anchor.input_tokens + anchor.output_tokens + added
            return bound, anchor.input_tokens + added // BYTES_PER_TOKEN
        return request_bytes, request_bytes // BYTES_PER_TOKEN
