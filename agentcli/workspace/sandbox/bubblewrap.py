"""The sandbox on Linux.

One idle process holds a network and a process table of the sandbox's own, so a server that one
command starts is there for the next. Each command joins those, then builds its own view of the
files in a user namespace further down, from which the holder's view is out of reach.
"""

import json
import os
import select
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from agentcli.errors import ToolError
from agentcli.workspace.sandbox.caches import real_caches
from agentcli.workspace.sandbox.walls import Walls

START_SECONDS = 10
TMP = Path("/tmp")
_REPLACED = (TMP, Path("/var/tmp"), Path("/run"), Path("/dev"))  # with what sockets they hold
_PACKAGES = {"bwrap": "bubblewrap", "nsenter": "util-linux"}
_HOLD = ("--unshare-user", "--unshare-net", "--unshare-pid", "--unshare-ipc", "--as-pid-1")
_REFUSED = (
    "bubblewrap cannot make a sandbox here ({}). It needs unprivileged user namespaces: on Ubuntu "
    "24.04 and later, load the bwrap-userns-restrict profile from the apparmor-profiles package; "
    "a container has to be started with leave to create them."
)


class Bubblewrap:
    def __init__(self, private: Path, scratch: Path) -> None:
        """Blocks until the sandbox is known to work. Raises ToolError if it does not."""
        self._bwrap, self._nsenter = map(_program, _PACKAGES)
        self._scratch = scratch
        self._shut_folder, self._shut_file = private / "folder", private / "file"
        self._shut_folder.mkdir(mode=0)
        self._shut_file.touch(mode=0)
        self._holder, self._pid = self._hold()
        # Layers need bubblewrap 0.11 and Linux 5.11, and a cache with no mount below it.
        self.layered = real_caches()
        if self._trial():
            self.layered = []
            if fault := self._trial():
                self.close()
                raise ToolError(_REFUSED.format(fault))

    @property
    def alive(self) -> bool:
        return self._holder.poll() is None

    def close(self) -> None:
        """The holder ends with its input, and the kernel then ends all in its process table."""
        self._holder.communicate()

    def prefix(self, walls: Walls) -> list[str]:
        join = ["--target", str(self._pid), "--user", "--net", "--pid", "--ipc", "--mount"]
        return [
            *(self._nsenter, *join, "--preserve-credentials"),
            *(self._bwrap, "--unshare-user", "--cap-drop", "ALL"),
            *("--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"),
            *(str(word) for mount in self._mounts(walls) for word in mount),
            *("--chdir", str(walls.root), "--"),
        ]

    def _mounts(self, walls: Walls) -> Iterator[tuple[str | Path, ...]]:
        for setting in ("/proc/sys", "/proc/sysrq-trigger"):  # root needs no capability for these
            yield "--ro-bind-try", setting, setting
        yield "--tmpfs", "/run"
        yield "--ro-bind-try", "/run/current-system", "/run/current-system"  # NixOS's programs
        if Path("/var/tmp").is_dir():
            yield "--tmpfs", Path("/var/tmp").resolve()
        yield "--bind", self._scratch, TMP
        for cache in self.layered:
            yield "--overlay-src", cache, "--tmp-overlay", cache

        shown: dict[Path, str] = dict.fromkeys(_tools_in_tmp(), "--ro-bind")
        shown |= dict.fromkeys((walls.root, *walls.read_only), "--ro-bind")
        shown |= dict.fromkeys((self._scratch, *walls.writable), "--bind")
        hidden = {*walls.hidden, *_sockets()}
        for path in sorted({*shown, *hidden}):  # a folder sorts before what is in it
            above = next((up for up in path.parents if up in shown or up in hidden), None)
            if path not in hidden:
                yield f"{shown[path]}-try", path, path
            elif above in hidden or not path.exists():
                continue
            elif above or not any(map(path.is_relative_to, _REPLACED)):
                if any(other.is_relative_to(path) for other in shown):
                    yield "--tmpfs", path  # what is shown needs a way through it
                else:
                    yield "--ro-bind", self._shut_folder if path.is_dir() else self._shut_file, path

    def _hold(self) -> tuple[subprocess.Popen[bytes], int]:
        view = ("--dev-bind", "/", "/", "--proc", "/proc")
        # As process 1, bash reaps orphans, and no command's `pkill` can end it.
        idle = ("bash", "-c", "echo up; read")
        with tempfile.TemporaryFile() as info:
            holder = subprocess.Popen(
                [self._bwrap, *_HOLD, *view, "--info-fd", str(info.fileno()), *idle],
                cwd="/",
                env={"PATH": os.environ.get("PATH", os.defpath)},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                pass_fds=[info.fileno()],
                start_new_session=True,
            )
            assert holder.stdout
            waiting = select.poll()
            waiting.register(holder.stdout, select.POLLIN)
            if not waiting.poll(START_SECONDS * 1000) or holder.stdout.readline() != b"up\n":
                with suppress(OSError):
                    os.killpg(holder.pid, signal.SIGKILL)
                raise ToolError(_REFUSED.format(_said(holder.communicate()[1])))
            info.seek(0)
            return holder, json.load(info)["child-pid"]

    def _trial(self) -> str:
        """What keeps a command from starting, if anything does."""
        command = [*self.prefix(Walls(self._scratch)), "true"]
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True)
        return _said(done.stderr) if done.returncode else ""


def _program(name: str) -> str:
    if found := shutil.which(name):
        return found
    package = _PACKAGES[name]
    raise ToolError(f"`{name}` is missing. Install {package}, as with `apt install {package}`.")


def _said(errors: bytes) -> str:
    return errors.decode(errors="replace").strip()[:200] or "it gave no reason"


def _tools_in_tmp() -> list[Path]:
    """An environment that is on PATH stays usable, though the rest of /tmp is replaced."""
    homes = (Path(os.path.realpath(folder)).parent for folder in os.get_exec_path())
    return [home for home in homes if TMP in home.parents]


def _sockets() -> list[Path]:
    """A read-only mount does not keep a command from talking to a daemon through its socket."""
    found = []
    with suppress(OSError):
        rows = (row.split(maxsplit=7) for row in Path("/proc/net/unix").read_bytes().splitlines())
        for name in {row[7] for row in rows if len(row) == 8 and row[7].startswith(b"/")}:
            with suppress(OSError):
                if (path := Path(os.fsdecode(name)).resolve()).is_socket():
                    found.append(path)
    return found
