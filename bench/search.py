"""grep and glob on a large tree, against bare ripgrep doing the same search."""

import atexit
import statistics
import subprocess
import tempfile
import time
from functools import cache
from pathlib import Path

from agentcli.workspace.ripgrep import program
from tests.tools.conftest import Agent

FOLDERS, FILES = 500, 100
ROUNDS = 3
SEARCHES = {
    "grep, 500 matches": ("grep", "item_7 =", ["--line-number", "item_7 ="]),
    "grep, 50,000 matches": ("grep", "item_", ["--line-number", "item_"]),
    "glob, 500 files": ("glob", "file_7.py", ["--files", "--glob=file_7.py"]),
    "glob, 50,000 files": ("glob", "*.py", ["--files"]),
    "the same, against rg --glob": ("glob", "*.py", ["--files", "--glob=*.py"]),
}


@cache
def tree() -> Path:
    temporary = tempfile.TemporaryDirectory()
    atexit.register(temporary.cleanup)
    root = Path(temporary.name).resolve()
    for number in range(FOLDERS):
        (folder := root / f"part_{number // 25}" / f"unit_{number}").mkdir(parents=True)
        for file in range(FILES):
            (folder / f"file_{file}.py").write_text(f"item_{file} = 1\n" + "print('filler')\n" * 60)
    return root


async def measure() -> dict[str, float]:
    agent, figures = Agent(tree()), {}
    agent.max_bytes = 50_000
    for name, (tool, pattern, arguments) in SEARCHES.items():
        ratios = []
        for _ in range(ROUNDS):
            started = time.perf_counter()
            command = [program(), "--no-config", *arguments, "."]
            subprocess.run(command, cwd=tree(), capture_output=True, check=True)
            between = time.perf_counter()
            result = await agent(tool, pattern=pattern)
            ratios.append((time.perf_counter() - between) / (between - started))
            if not result.summary.startswith("200 "):
                raise SystemExit(f"The search failed, so its time means nothing: {result.text}")
        figures[f"{name}: times bare rg"] = statistics.median(ratios)
    return figures
