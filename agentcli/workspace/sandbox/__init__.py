"""Runs commands where they can do little harm: within walls, and without a network."""

from __future__ import annotations

import asyncio
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING

from agentcli.errors import ToolError
from agentcli.workspace.sandbox.caches import cache_variables
from agentcli.workspace.sandbox.walls import Cell, Walls

if TYPE_CHECKING:
    from agentcli.workspace.sandbox.bubblewrap import Bubblewrap
    from agentcli.workspace.sandbox.seatbelt import Seatbelt

# Credentials, and ways to what lies outside. A proxy would also take requests for loopback.
_WITHHELD = re.compile(
    r"(?:^|_)(?:(?:AUTH)?TOKEN|SECRET|PASSWORD|PASSWD|PASSPHRASE|CREDENTIALS?)(?:_|$)"
    r"|_(?:API)?KEY$|^(?:HTTPS?|ALL)_PROXY$|^SSH_AUTH_SOCK$|^DBUS_SESSION_BUS_ADDRESS$",
    re.IGNORECASE,
)
# Its input ends when the sandbox closes or agentcli dies. Go leaves its caches read-only.
_JANITOR = 'read -r line; chmod -R u+rwX "$0"; rm -rf "$0"'


class Sandbox:
    """Its commands share a temporary folder and loopback. It starts on first use."""

    def __init__(self, pass_env: Collection[str] = ()) -> None:
        self.scratch: Path | None = None
        self._pass_env = pass_env
        self._platform: Bubblewrap | Seatbelt | None = None
        self._janitor: subprocess.Popen[bytes] | None = None
        self._opening: asyncio.Future[str] | None = None

    async def problem(self) -> str:
        """Why there is no sandbox on this machine and how to get one, or nothing if it works."""
        if not self._opening or (self._opening.done() and not self._standing()):
            self._opening = asyncio.ensure_future(asyncio.to_thread(self._open))
        return await asyncio.shield(self._opening)

    def cell(self, walls: Walls) -> Cell:
        assert self._platform and self.scratch
        withheld = [n for n in os.environ if _WITHHELD.search(n) and n not in self._pass_env]
        env: dict[str, str | None] = dict.fromkeys(withheld)
        env |= cache_variables(self.scratch, self._platform.layered)
        env["TMPDIR"] = "/tmp" if sys.platform == "linux" else str(self.scratch)
        return Cell(tuple(self._platform.prefix(walls)), env)

    @property
    def temporary(self) -> tuple[Path, ...]:
        """The paths at which a command finds the temporary folder."""
        if not self.scratch:
            return ()
        return (self.scratch, Path("/tmp")) if sys.platform == "linux" else (self.scratch,)

    def outside(self, path: Path) -> Path | None:
        """Where a file really is that a command wrote to its /tmp."""
        if self.scratch and path.is_relative_to("/tmp"):
            twin = self.scratch / path.relative_to("/tmp")
            return twin if os.path.isfile(twin) else None  # noqa: PTH113
        return None

    async def close(self) -> None:
        if self._opening:
            await self._opening
            self._opening = None
            await asyncio.to_thread(self._close)

    def _standing(self) -> bool:
        return self._platform is None or self._platform.alive

    def _open(self) -> str:
        self._close()
        try:
            private = Path(tempfile.mkdtemp(prefix="agentcli-")).resolve()
            self._janitor = subprocess.Popen(
                ["/bin/sh", "-c", _JANITOR, private],
                cwd="/",
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )
            (scratch := private / "tmp").mkdir()
            self._platform, self.scratch = _start(private, scratch), scratch
        except (ToolError, OSError) as error:
            self._close()
            return str(error)
        return ""

    def _close(self) -> None:
        if self._platform:
            self._platform.close()
        if self._janitor:
            self._janitor.communicate()
        self._platform = self._janitor = self.scratch = None


async def sandbox_problem() -> str:
    """Try a sandbox out. Returns what is wrong and how to mend it, or nothing if it works."""
    sandbox = Sandbox()
    try:
        return await sandbox.problem()
    finally:
        await sandbox.close()


def _start(private: Path, scratch: Path) -> Bubblewrap | Seatbelt:
    from agentcli.workspace.sandbox.bubblewrap import Bubblewrap
    from agentcli.workspace.sandbox.seatbelt import Seatbelt

    system: str = sys.platform
    if system not in ("linux", "darwin"):
        raise ToolError("agentcli has a sandbox only for Linux (WSL 2 included) and macOS.")
    return Bubblewrap(private, scratch) if system == "linux" else Seatbelt(scratch)
