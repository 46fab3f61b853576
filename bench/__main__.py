"""`python -m bench [NAME...]`: each figure's median and range over several runs."""

import argparse
import asyncio
import os
import platform
import statistics

from bench import launch, screen, search, step

BENCHMARKS = {
    "launch": launch.measure,
    "step": step.measure,
    "history": step.measure_late,
    "screen": screen.measure,
    "search": search.measure,
}


async def report(name: str, runs: int) -> None:
    await BENCHMARKS[name]()  # fills the bytecode and file caches
    samples = [await BENCHMARKS[name]() for _ in range(runs)]
    for figure in samples[0]:
        values = [sample[figure] for sample in samples]
        spread = f"{min(values):.2f} to {max(values):.2f}"
        print(f"{figure:<52}{statistics.median(values):>8.2f}   ({spread})", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(BENCHMARKS))
    parser.add_argument("--runs", type=int, default=5)
    given = parser.parse_args()
    if given.runs < 1 or set(given.names) - set(BENCHMARKS):
        parser.error(f"give one run or more, of {', '.join(BENCHMARKS)}")
    machine = f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores"
    print(f"{machine}, load {os.getloadavg()[0]:.1f}, Python {platform.python_version()}")
    print(f"Median of {given.runs} runs after a warm-up, with the range. The model is scripted.\n")
    for name in given.names or BENCHMARKS:
        asyncio.run(report(name, given.runs))


main()
