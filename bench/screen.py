"""The chat under load: from a key to its echo, and the processor time that it uses while idle."""

import asyncio
import multiprocessing
import os
import random
import select
import statistics
import termios
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import psutil

from bench.history import write_history
from bench.stage import AGENTCLI, stage
from tests.endpoint import Reply, call

AGENTS = 1_000  # at most
CHUNKS_A_SECOND = 30  # of 16 characters, for the chat and for each agent up to a hundred
KEYS = [chr(code).encode() for code in range(0x400, 0x478)]  # on no screen until they are typed
IDLE_SECONDS = 5
MARKDOWN = """## A heading

Some **prose** with `code` in it, long enough to be wrapped at the edge of any usual terminal.

```python
def total(items):
    return sum(item.price for item in items)
```

"""


async def measure() -> dict[str, float]:
    figures = {}
    for messages, agents in ((10, 0), (10_000, 0), (5_000, 100), (10, AGENTS)):
        async with stage("direct") as place:
            limits = {"max_running": AGENTS, "max_agents": AGENTS, "session_cost": 999}
            place.configure({"context_tokens": 2_000_000}, limits=limits)  # nothing is compacted
            await write_history(place, messages, lambda: MARKDOWN + "The end.")
            stream = Reply(MARKDOWN * 100, pause=max(agents / 100, 1) / CHUNKS_A_SECOND)
            spawns = [call("spawn_agent", goal=f"Stream {number}") for number in range(agents)]
            place.endpoint.script("Go.", *[spawns] * bool(agents), stream)
            place.endpoint.script("Stream ", then=stream)
            # In a process of its own, so that the endpoint's work does not delay its clock.
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
                typing = pool.submit(_type, place.project, place.env, agents)
                shown, idle, busy, delays = await asyncio.wrap_future(typing)
            if len(place.endpoint.seen("Stream ")) != agents or place.endpoint.faults:
                raise SystemExit(f"The agents did not all stream: {place.endpoint.faults}")
        label = f"{messages:,} messages, {agents} agents"
        figures |= {
            f"{label}: key to screen p50, ms": statistics.median(delays),
            f"{label}: key to screen p95, ms": statistics.quantiles(delays, n=20)[-1],
            f"{label}: CPU meanwhile, %": busy,
        }
        if not agents:
            figures[f"{label}: CPU while idle, %"] = idle
            figures[f"{label}: launch to the resumed screen, s"] = shown
    return figures


def _type(
    project: Path, env: dict[str, str], agents: int
) -> tuple[float, float, float, list[float]]:
    keyboard, terminal = os.openpty()
    termios.tcsetwinsize(terminal, (50, 160))
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
    launched = time.perf_counter()
    app = psutil.Popen([AGENTCLI, "--continue", "--yes"], cwd=project, env=env, **streams)

    def read(seconds: float, until: bytes | None = None) -> None:
        screen, end = b"", time.perf_counter() + seconds
        while until is None or until not in screen:
            if (left := end - time.perf_counter()) <= 0:
                if until:
                    raise RuntimeError(f"The screen never showed {until!r}: {screen[-600:]!r}")
                return
            if select.select([keyboard], [], [], left)[0]:
                screen += os.read(keyboard, 1 << 16)

    try:
        read(30, b"The end.")
        shown = time.perf_counter() - launched
        read(1)
        app.cpu_percent()
        read(0 if agents else IDLE_SECONDS)
        idle = app.cpu_percent()
        os.write(keyboard, b"Next.\r")
        read(30, f"{agents} running".encode() if agents else b"Esc interrupt")
        read(2)
        app.cpu_percent()
        delays, pauses = [], random.Random(0)
        for key in KEYS:
            started = time.perf_counter()
            os.write(keyboard, key)
            read(10, key)
            delays.append((time.perf_counter() - started) * 1000)
            read(pauses.uniform(0.05, 0.11))
        return shown, idle, app.cpu_percent(), delays
    finally:
        app.terminate()
        while app.poll() is None:  # it cannot exit while its output is unread
            read(0.05)
