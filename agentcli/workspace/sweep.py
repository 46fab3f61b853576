"""Finds and ends the processes that commands started.

A process counts if it is in a command's session, has the commands' mark in its environment, or
descends from one that does. A process group is not enough: `timeout` and daemons leave theirs.

This file also runs as a script, after agentcli has died, so it imports nothing of agentcli.
"""

import os
import sys
import time
from collections.abc import Collection
from contextlib import suppress

import psutil

GRACE_SECONDS = 1.0  # between SIGTERM and SIGKILL
GONE = (psutil.Error, OSError)


def sweep(mark: str, running: Collection[int], left: Collection[int], only: str = "") -> None:
    """End the processes of commands, given as the ids of their sessions.

    The shell of each `left` session has exited. `only` limits the mark to one command's value.
    """
    # Once a session is empty its id is free, and a process that has it now is a stranger.
    sessions = {*running, *(session for session in left if not psutil.pid_exists(session))}
    found = _find(mark, only, sessions)
    for process in found:
        with suppress(*GONE):
            process.terminate()
    _wait(found)
    for _ in range(5):  # they may fork while they are being ended
        if not found:
            return
        found = set(filter(_alive, found)) | _find(mark, only, sessions)
        for process in found:
            with suppress(*GONE):
                process.kill()
        _wait(found)


def _find(mark: str, only: str, sessions: set[int]) -> set[psutil.Process]:
    found = set()
    children: dict[int, list[psutil.Process]] = {}
    for pid in psutil.pids():
        with suppress(*GONE):
            process = psutil.Process(pid)
            children.setdefault(process.ppid(), []).append(process)
            value = only or "any" if os.getsid(pid) in sessions else process.environ().get(mark)
            if value and only in ("", value):
                found.add(process)
    parents = list(found)
    while parents:
        descendants = children.pop(parents.pop().pid, [])
        found.update(descendants)
        parents += descendants
    return set(filter(_alive, found))


def _alive(process: psutil.Process) -> bool:
    with suppress(*GONE):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def _wait(processes: set[psutil.Process]) -> None:
    # psutil's own wait would reap the shell, whose exit code belongs to asyncio.
    deadline = time.monotonic() + GRACE_SECONDS
    while any(map(_alive, processes)) and time.monotonic() < deadline:
        time.sleep(0.005)


if __name__ == "__main__":
    running, _, left = sys.argv[2].partition("/")
    sweep(sys.argv[1], [*map(int, running.split())], [*map(int, left.split())])
