"""What a job is, and playing one through every front end."""

import asyncio
import shutil
import tempfile
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace

from bench.scale.fronts import FRONTS, Front
from bench.scale.model import Model, NotDoneError
from bench.stage import Stage, stage

PATIENCE = 60  # seconds for one job through one front end
LIMITS = ("max_running", "max_agents", "chat_turns", "session_cost", "max_cost")

Figures = dict[str, float]  # by the name of the row. A front end that lacks a feature has no entry.


@dataclass(frozen=True)
class Job:
    play: Callable[[Front, int], Awaitable[Figures]]
    title: str
    size: int
    # Once for each size. The front ends share the project, and each gets a copy of the home.
    prepare: Callable[[Stage, int], Awaitable[None]] | None = None

    async def measure(self, size: int) -> list[Figures]:
        async with stage("direct") as on:
            on.configure({"context_tokens": 10**7}, limits=dict.fromkeys(LIMITS, 100_000))
            if self.prepare:
                await self.prepare(on, size)
            return [await self._through(kind, on, size) for kind in FRONTS]

    async def _through(self, kind: type[Front], prepared: Stage, size: int) -> Figures:
        with tempfile.TemporaryDirectory() as home:
            shutil.copytree(prepared.env["HOME"], home, dirs_exist_ok=True)
            on = replace(prepared, env=prepared.env | {"HOME": home, "AGENTCLI_HOME": home})
            front = kind(on, Model())
            async with front.model.serving() as url:
                on.configure({"base_url": url})
                try:
                    figures = await asyncio.wait_for(self.play(front, size), PATIENCE)
                except (NotDoneError, TimeoutError) as error:
                    raise SystemExit(
                        f"{self.play.__name__} at {size:,} failed through {front.name}: {error!r}\n"
                        f"The last request ended: {front.model.request[-600:]!r}\n"
                        f"The output ended: {bytes(front.output[-600:])!r}"
                    ) from None
                finally:
                    await front.stop()
        return figures and figures | {"Peak memory, MB": front.peak / 1e6}
