"""Keeping a run's requests inside its model's window: when to compact, and when to give up."""

from agentcli.errors import ContextOverflowError, ModelError
from agentcli.events import Announced
from agentcli.runtime import prompt
from agentcli.runtime.context.compaction import compact, compact_if_asked, tokens
from agentcli.runtime.money.meter import BYTES_PER_TOKEN
from agentcli.runtime.run import Run

FULL = 0.8  # of the window; the rest is for the reply, and for what an estimate misses
MAX_FUTILE = 2  # compactions in a row that leave the context as full as before


class Room:
    """Lasts for one turn."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._futile = 0

    async def make(self) -> None:
        """Compact when the next request would nearly fill the window."""
        run = self._run
        await compact_if_asked(run)
        if tokens(run) <= FULL * run.window:
            # Straight after a compaction there is only an estimate, which proves no gain.
            self._futile = 0 if run.record.anchor else self._futile
            return
        if self._futile < MAX_FUTILE:
            self._futile += await compact(run)
            if tokens(run) > run.window:
                await compact(run, spare=False)
        else:
            run.tree.emit(Announced(str(_too_full(run)), problem=True, topic=f"context {run.id}"))
        if tokens(run) > run.window:  # some servers would cut the request short in silence
            raise _too_full(run)


class Overflow:
    """One request that the provider may refuse as too long."""

    def __init__(self, run: Run) -> None:
        self.output: int | None = None  # a lower output limit, to see if that helps
        self._run = run
        self._refusals = 0

    async def recover(self, refusal: ContextOverflowError) -> None:
        """Make it shorter, or give up."""
        run = self._run
        model, used, before = run.tree.models.resolve(refusal.model), tokens(run), run.history.bytes
        output = self.output or run.tree.outputs.get(model.name, model.max_output_tokens)
        images = any(message.images for message in run.history.context)
        if output > max(2 * used, model.min_output_tokens) and not (images or self._refusals):
            # Many servers count the room asked for the reply, and that is most of this request.
            self.output = max(output // 3, model.min_output_tokens)
            return
        self.output = None
        guessed = not run.tree.models.told_window(model.name)  # else our estimate was wrong
        if guessed and used > 2 * prompt.briefing(run).bytes // BYTES_PER_TOKEN and not images:
            run.tree.windows[model.name] = min(run.tree.window(model), used)
        self._refusals += 1
        for spare in (True, False)[self._refusals - 1 :]:
            if await compact(run, spare=spare) and run.history.bytes < before:
                return
        raise ModelError(f"{refusal} {_too_full(run)}")


def _too_full(run: Run) -> ModelError:
    fixed = prompt.briefing(run).bytes // BYTES_PER_TOKEN
    return ModelError(
        f"Compacting cannot make room in the window of {run.models[0].name} "
        f"({run.window:,} tokens): the instructions and tools take about {fixed:,}, and the last "
        f"messages {run.history.bytes // BYTES_PER_TOKEN:,}. Shorten AGENTS.md or the message, "
        "turn tools off, or choose a model with a larger window."
    )
