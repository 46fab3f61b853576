"""One tool step: from a request to the next, through a streamed call, a file read and SQLite."""

from bench.stage import CLAUDE, ROUTES, stage
from tests.endpoint import Endpoint, call
from tests.models.providers import Providers

STEPS = 50
LINES = 40  # in each file


async def measure() -> dict[str, float]:
    figures = {}
    for route in (*ROUTES, CLAUDE):
        async with stage(route) as place:
            names = [f"part_{number}.py" for number in range(STEPS)]
            for name in names:
                (place.project / name).write_text(f"print('inside {name}')\n" * LINES)
            arrivals, _ = await place.run(*(call("read_file", path=n) for n in names), "Done.")
            results = _results(place.endpoint)
        if not all(f"inside {n}" in result for n, result in zip(names, results, strict=True)):
            raise SystemExit(f"A read failed, so its time means nothing: {results[-1]}")
        # The scripted endpoint's own time is in the figure too.
        figures[f"{route}: one tool step, ms"] = (arrivals[-1] - arrivals[0]) / STEPS * 1000
    return figures


def _results(endpoint: Endpoint | Providers) -> list[str]:
    if isinstance(endpoint, Endpoint):
        return endpoint.requests[-1].results
    blocks = (block for message in endpoint.bodies[-1]["messages"] for block in message["content"])
    return [block["content"] for block in blocks if block["type"] == "tool_result"]
