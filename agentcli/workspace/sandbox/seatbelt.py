"""The sandbox on macOS: a profile for sandbox-exec. It has never been run on a Mac."""

import subprocess
from pathlib import Path

from agentcli.errors import ToolError
from agentcli.workspace.sandbox.walls import Walls

PROGRAM = "/usr/bin/sandbox-exec"


class Seatbelt:
    alive = True
    layered: tuple[Path, ...] = ()

    def __init__(self, scratch: Path) -> None:
        """Raises ToolError unless a trial shows that the profile loads, and that it holds."""
        self._scratch = scratch
        walls = Walls(scratch, read_only=(scratch / "shut",), hidden=(scratch / "hidden",))
        trial = ["/bin/sh", "-c", ": > open && ! mkdir shut && rm open"]
        done = subprocess.run([*self.prefix(walls), *trial], cwd=scratch, capture_output=True)
        if done.returncode:
            said = done.stderr.decode(errors="replace").strip()[:200]
            raise ToolError(f"sandbox-exec failed its trial ({said}). It cannot run in a sandbox.")

    def prefix(self, walls: Walls) -> list[str]:
        return arguments(walls, self._scratch)

    def close(self) -> None:
        pass


def arguments(walls: Walls, scratch: Path) -> list[str]:
    """Paths go in as parameters, so that no file name is read as a part of the profile."""
    kinds = {
        "(allow file-read* file-write* (subpath {0}))\n"
        "(deny file-write-unlink (literal {0}))": walls.writable,
        "(allow file-read* (subpath {0}))\n(deny file-write* (subpath {0}))": walls.read_only,
        "(deny file-write* (subpath {0}))": walls.reserved,
        "(deny file-read-data file-write* (subpath {0}))": walls.hidden,
    }
    rules = [(path, rule) for rule, paths in kinds.items() for path in paths]
    rules.sort(key=lambda pair: pair[0])  # the deeper path comes later, and wins
    profile = [Path(__file__).with_suffix(".sb").read_text("utf-8")]
    profile += [rule.format(f'(param "P{n}")') for n, (_, rule) in enumerate(rules)]
    values = [f"-DP{n}={path}" for n, (path, _) in enumerate(rules)]
    return [PROGRAM, "-p", "\n".join(profile), f"-DSCRATCH={scratch}", *values, "--"]
