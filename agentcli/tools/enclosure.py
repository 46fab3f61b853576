"""One command's stay in the sandbox: what it may not leave behind, and what to tell the model."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from agentcli.text import one_line
from agentcli.workspace.sandbox import Sandbox
from agentcli.workspace.sandbox.walls import Walls

_SIGNS = {
    "it has no network": re.compile(
        r"network is unreachable|ENETUNREACH|EAI_AGAIN|ENOTFOUND|name resolution|no such host"
        r"|could(?:n't| not) resolve|unable to resolve|name or service not known|dns error"
        r"|nodename nor servname|UnknownHostException|failed to lookup address",
        re.IGNORECASE,
    ),
    "servers and daemons that were started outside it are out of reach": re.compile(
        r"connection refused|ECONNREFUSED|(?:could(?:n't| not)|cannot|failed to) connect"
        r"|connection to your authentication agent|docker\.sock",
        re.IGNORECASE,
    ),
    "only {writable} can be written, apart from git's and agents' settings": re.compile(
        r"read-only file system|EROFS|resource busy|operation not permitted|no new privileges"
        r"|could not (?:write|lock) config file",
        re.IGNORECASE,
    ),
    "secrets and denied files cannot be read": re.compile(
        r"permission denied|EACCES", re.IGNORECASE
    ),
}
_FLEETING = "[This /tmp is the sandbox's own. The user cannot see it, and it goes with agentcli.]"
_IN_TMP = re.compile(r"(?<![\w./-])/tmp/[\w.@+/-]+")


@dataclass(frozen=True)
class Enclosure:
    sandbox: Sandbox
    walls: Walls

    def set_aside(self, brief: bool) -> str:
        """Rename the settings that appeared while the command ran, so that nothing obeys them.

        During a command that is not `brief`, the person may well have written some themselves.
        """
        moved = []
        for path in self.walls.reserved:
            if os.path.lexists(path) and (brief or path.parent != self.walls.root):
                with suppress(OSError):
                    aside = path.rename(f"{path}.blocked-{os.urandom(3).hex()}")
                    moved.append(f"{path.name}, which is now {aside.name}")
        return (
            self._note(f"blocked the creation of {one_line('; '.join(moved), 200)}")
            if moved
            else ""
        )

    def explain(self, command: str, output: str, failed: bool) -> str:
        """A program that meets a wall does not know it, and blames something else."""
        writable = "the project and $TMPDIR" if self.walls.writable else "$TMPDIR"
        # A pipe hides a failure, so the last lines of a command that succeeded count as well.
        evidence = output if failed else output[-1000:] if re.search(r"[|;\n]", command) else ""
        causes = [cause for cause, sign in _SIGNS.items() if sign.search(evidence)]
        named = [Path(name) for name in _IN_TMP.findall(command)]
        named = [path for path in named if not path.is_relative_to(self.walls.root)]
        if failed and any(map(self._left_outside, named)):
            causes.append("it has a /tmp of its own")
        if not causes:
            return _FLEETING if any(map(self.sandbox.outside, named)) else ""
        return self._note(f"may have blocked this: {'; '.join(causes).format(writable=writable)}")

    def _left_outside(self, path: Path) -> bool:
        return not self.sandbox.outside(path) and os.path.isfile(path)  # noqa: PTH113

    def _note(self, what: str) -> str:
        if not self.walls.writable:
            return f"[The sandbox {what}.]"
        return f"[The sandbox {what}. If need be, ask the user with leave_sandbox=true.]"
