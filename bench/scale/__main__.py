"""`python -m bench.scale [JOB...]`: a table, with a job's figures at both sizes in each cell."""

import argparse
import asyncio

from bench.scale import installed, repository, stored, work
from bench.scale.fronts import FRONTS
from bench.scale.job import Job

JOBS = {job.play.__name__: job for of in (work, stored, repository, installed) for job in of.JOBS}


async def report(name: str, job: Job) -> None:
    sizes = job.size, 10 * job.size
    columns = list(zip(*[await job.measure(size) for size in sizes], strict=True))
    title = f"**{job.title.format(' → '.join(f'{size:,}' for size in sizes))}** (`{name}`)"
    rows = dict.fromkeys(row for small, _ in columns for row in small)
    if "s" not in rows:
        print(f"| {title} |{' |' * len(FRONTS)}")
    for row in sorted(rows, key=lambda row: row.endswith("MB")):
        digits = {"s": 2, "KB": 1}.get(row.split()[-1], 0)
        cells = (
            " → ".join(f"{each[row]:,.{digits}f}" for each in pair) if row in pair[0] else "none"
            for pair in columns
        )
        print(f"| {f'{title}, s' if row == 's' else row} | {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.scale", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="JOB", help=", ".join(JOBS))
    if set(names := parser.parse_args().names) - set(JOBS):
        parser.error(f"the jobs are {', '.join(JOBS)}")
    print(f"| Job | {' | '.join(front.name for front in FRONTS)} |\n|{'---|' * (len(FRONTS) + 1)}")
    for name in names or JOBS:
        asyncio.run(report(name, JOBS[name]))


main()
