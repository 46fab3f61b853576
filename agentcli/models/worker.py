"""A route in another process, so that its imports and its work never stall the screen."""

import asyncio
import itertools
import logging
import os
import signal
import socket
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress

from agentcli.events import Announced
from agentcli.models import channel
from agentcli.models.model import Caller, Model
from agentcli.models.route import BROKEN, UNUSABLE, Json, Receive, RouteError
from agentcli.text import plain

log = logging.getLogger(__name__)

_LAST_WORDS = 16_000  # bytes of a worker's stderr that are kept, in memory only
_Inbox = asyncio.Queue[channel.Chunks | channel.Ended]


class Worker:
    """Starts its process when first needed, and again after it has died."""

    def __init__(
        self, model: Model, announce: Callable[[Announced], None], redact: Callable[[str], str]
    ) -> None:
        local = model.route == "local"
        self._arguments = ["local", model.served_name] if local else ["litellm"]
        self._label = "the embedded model" if local else "litellm"
        self._announce = announce
        self._redact = redact
        self._life: asyncio.Task[None] | None = None
        self._started: asyncio.Future[RouteError | None]
        self._writer: asyncio.StreamWriter | None = None
        self._calls: dict[int, _Inbox] = {}
        self._ids = itertools.count()

    def warm(self) -> None:
        if self._life is None:
            self._started = asyncio.get_running_loop().create_future()
            self._life = asyncio.create_task(self._live())

    async def ready(self, caller: Caller) -> None:
        self.warm()
        started = self._started
        if not started.done():
            async with caller.waiting(f"loading {self._label}"):
                await asyncio.shield(started)
        if error := started.result():
            raise error

    async def stream(self, model: Model, key: str | None, body: Json, receive: Receive) -> None:
        writer, call_id = self._writer, next(self._ids)
        if writer is None:
            raise RouteError(BROKEN, "its worker process ended")
        self._calls[call_id] = inbox = _Inbox()
        try:
            writer.write(channel.pack(channel.Call(call_id, model, key, body)))
            while isinstance(frame := await inbox.get(), channel.Chunks):
                receive(frame.chunks)
        except BaseException:
            if not writer.is_closing():
                writer.write(channel.pack(channel.Cancel(call_id)))
            raise
        finally:
            del self._calls[call_id]
        if frame.error:
            raise RouteError(*frame.error)

    async def close(self) -> None:
        if life := self._life:
            life.cancel()
            await asyncio.wait([life])

    async def _live(self) -> None:
        ours, theirs = socket.socketpair()
        process = None
        reason, died = "", False
        try:
            with theirs:
                process = self._spawn(theirs.fileno())
            stderr = _Tail(process)
            reader, self._writer = await asyncio.open_connection(sock=ours, limit=2**20)
            reason, died = await self._listen(reader), True
        except OSError as error:
            reason = f"Cannot start a process for {self._label} ({error.strerror}): try again."
        finally:
            (self._writer or ours).close()
            self._life = self._writer = None
            said = stderr.close() if process else ""
            status = _end(process) if process else 0
            if died:
                story = self._redact(f"{reason}\n{said}").strip()
                log.warning("The process for %s ended (%s). %s", self._label, status, story)
            if not self._started.done():
                self._started.set_result(self._why_not_started(reason, status))
            for call_id, inbox in self._calls.items():
                inbox.put_nowait(channel.Ended(call_id, (BROKEN, "its worker process ended", None)))

    def _spawn(self, descriptor: int) -> subprocess.Popen[bytes]:
        # -P keeps a project's own files from standing in for the modules that the worker imports.
        command = [sys.executable, "-P", "-m", "agentcli.models.serve", str(descriptor)]
        return subprocess.Popen(
            command + self._arguments,
            stdin=subprocess.PIPE,  # never written to: the worker is killed when it closes
            stdout=subprocess.DEVNULL,  # libraries print requests, and keys with them
            stderr=subprocess.PIPE,
            pass_fds=[descriptor],
            start_new_session=True,
        )

    async def _listen(self, reader: asyncio.StreamReader) -> str:
        while frame := await channel.read(reader):
            match frame:
                case channel.Chunks() | channel.Ended() if frame.id in self._calls:
                    self._calls[frame.id].put_nowait(frame)
                case channel.Ready():
                    self._started.set_result(None)
                case channel.Progress(text):
                    self._announce(Announced(text, topic=self._label))
                case channel.Unusable(reason):
                    return reason
        return ""

    def _why_not_started(self, reason: str, status: int) -> RouteError:
        if not reason and self._arguments == ["litellm"] and status < 0:
            return RouteError(BROKEN, "its worker process was killed")
        advice = "see agentcli.log, check that memory is free, or use another model"
        return RouteError(UNUSABLE, reason or f"The process for {self._label} died: {advice}.")


class _Tail:
    """Drains a process's stderr, so that it never blocks on it, and keeps the last lines."""

    def __init__(self, process: subprocess.Popen[bytes]) -> None:
        assert process.stderr
        self._descriptor = process.stderr.fileno()
        self._kept, self._cut = b"", False
        self._loop = asyncio.get_running_loop()
        os.set_blocking(self._descriptor, False)
        self._loop.add_reader(self._descriptor, self._read)

    def close(self) -> str:
        self._read()
        self._loop.remove_reader(self._descriptor)
        # Half of a key would not be recognised, so a line that lost its start goes.
        kept = self._kept.partition(b"\n")[2] if self._cut else self._kept
        return plain(kept.decode(errors="replace"))

    def _read(self) -> None:
        with suppress(BlockingIOError):
            if not (data := os.read(self._descriptor, 2**20)):
                self._loop.remove_reader(self._descriptor)
            self._cut |= len(self._kept) + len(data) > _LAST_WORDS
            self._kept = (self._kept + data)[-_LAST_WORDS:]


def _end(process: subprocess.Popen[bytes]) -> int:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)
    with process:  # closes its pipe, and waits the moment that the kill takes
        pass
    return process.returncode
