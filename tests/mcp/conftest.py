import sys
from pathlib import Path

import psutil
import pytest


class Stub:
    """tests/mcp/stub.py behind a wrapper script, as npx and uvx put their servers."""

    def __init__(self, folder):
        self.log = folder / "stub.log"
        self.log.touch()

    def entry(self, *flags, **keys):
        program = [sys.executable, "-IS", str(Path(__file__).with_name("stub.py")), str(self.log)]
        return {"command": "sh", "args": ["-c", '"$@"; true', "sh", *program, *flags]} | keys

    def logged(self, word):
        lines = self.log.read_text().splitlines()
        return [line.removeprefix(word).strip() for line in lines if line.startswith(word)]

    def alive(self):
        return [pid for pid in map(int, self.logged("pid")) if _alive(pid)]


def _alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.fixture
def stub(tmp_path):
    return Stub(tmp_path)
