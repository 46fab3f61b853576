"""One tool step: from a request to the next, through a streamed call, a file read and SQLite.

The scripted endpoint's own time is in each figure too.
"""

import json
from itertools import pairwise
from statistics import mean, median

from bench.stage import CLAUDE, ROUTES, stage
from tests.endpoint import Endpoint, call

STEPS = 50
LINES = 40  # in each file
# Served by the endpoint that serves Claude.
OTHER_FORMATS = {
    "litellm, Gemini's format": "gemini/gemini-3.8-flash",
    "litellm, Responses format": "openai/responses/gpt-6.2-sol",
}
WAYS = (*ROUTES, CLAUDE, *OTHER_FORMATS)


async def measure() -> dict[str, float]:
    figures = {}
    for way in WAYS:
        steps = await _steps(way, STEPS)
        figures[f"{way}: mean step, ms"] = mean(steps)  # with what loads at its first use
        figures[f"{way}: median step, ms"] = median(steps)
    return figures


async def measure_late() -> dict[str, float]:
    """The last steps of a run ten times as long, since each request carries the whole history."""
    return {f"{way}: late step, ms": median((await _steps(way, 10 * STEPS))[-20:]) for way in WAYS}


async def _steps(way: str, count: int) -> list[float]:
    async with stage(CLAUDE if way in OTHER_FORMATS else way) as place:
        model = {"id": OTHER_FORMATS[way]} if way in OTHER_FORMATS else {}
        place.configure({**model, "context_tokens": 10**7}, limits={"chat_turns": count + 1})
        names = [f"part_{number}.py" for number in range(count)]
        for name in names:
            (place.project / name).write_text(f"print('inside {name}')\n" * LINES)
        arrivals, _ = await place.run(*(call("read_file", path=n) for n in names), "Done.")
        served = place.endpoint
    last = json.dumps(
        served.requests[-1].body if isinstance(served, Endpoint) else served.bodies[-1]
    )
    if not all(f"inside {name}" in last for name in names):
        raise SystemExit(f"A read failed, so its time means nothing: {last[-500:]}")
    return [(end - start) * 1000 for start, end in pairwise(arrivals)]
