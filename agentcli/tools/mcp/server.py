"""One MCP server for a whole session: its state, and bringing it back when it fails."""

from __future__ import annotations

import asyncio
import importlib
from collections.abc import Awaitable, Callable, Set
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Any

from agentcli.config.schema import ServerConfig
from agentcli.config.servers import expanded
from agentcli.errors import AgentError, ToolError, UsageError
from agentcli.text import plain
from agentcli.workspace.processes import Processes

if TYPE_CHECKING:
    from mcp import types

    from agentcli.tools.mcp.connection import Connection

UNSURE = "The call was not sent again. It may have taken effect, so check before you repeat it."


class State(StrEnum):
    STARTING = "starting"
    READY = "ready"
    STOPPED = "stopped"  # the next call starts it again
    NEEDS_LOGIN = "needs login"
    FAILED = "failed"
    DISABLED = "disabled"


class Server:
    def __init__(
        self,
        name: str,
        config: ServerConfig,
        folder: Path,
        hidden_env: Callable[[], Set[str]],
        on_change: Callable[[Server], None],
    ) -> None:
        self.name = name
        self.config = config  # as written, so it shows no secret from a variable
        self.state = State.DISABLED if config.disabled else State.STARTING
        self.problem = ""
        # The list stays through a recovery, and with it the prefix of every request.
        self.offered: list[types.Tool] | None = None
        self.settled = asyncio.Event()  # clear while it starts
        self._folder = folder
        self._hidden_env = hidden_env
        self._on_change = on_change
        self._connection: Connection | None = None
        self._task: asyncio.Task[None] | None = None
        self._mending = asyncio.Lock()
        self._closed = False
        self._calls = 0
        self._in_doubt = False  # a call has ended without a result

    @property
    def last_words(self) -> str:
        said = self._connection.last_words if self._connection else b""
        return plain(said.decode(errors="replace")).strip()

    def start(self) -> None:
        if self._closed:
            return
        self.settled.clear()
        self._in_doubt = False
        self._become(State.STARTING)
        self._task = asyncio.create_task(self._serve(), name=f"MCP server {self.name}")

    async def close(self) -> None:
        self._closed = True  # for a restart or a login that is under way
        await self._stop()

    async def _stop(self) -> None:
        if task := self._task:
            if self.state is State.STARTING:
                task.cancel()
            elif self._connection:
                self._connection.drop()
            await asyncio.wait([task])
            self.settled.set()

    async def restart(self) -> None:
        """On the person's word. Its tools are listed afresh."""
        if self.state is State.DISABLED:
            raise UsageError(f"{self.name} has `disabled: true`. Remove that, and start again.")
        async with self._mending:
            await self._stop()
            self.offered = None
            self.start()
        await self.settled.wait()

    async def log_in(self, open_url: Callable[[str], Awaitable[object]]) -> None:
        url = await self._url()
        from agentcli.tools.mcp.connection import log_in

        refusal = self._connection.refusal if self._connection else None
        await log_in(url, refusal.challenge if refusal else None, open_url)
        await self.restart()

    async def log_out(self) -> None:
        url = await self._url()
        from agentcli.tools.mcp.connection import log_out

        await log_out(url)
        await self.restart()

    async def call(
        self, tool: str, arguments: dict[str, Any], progress: Callable[[str], None]
    ) -> types.CallToolResult:
        connection = await self._working()
        answered, seconds = False, self.config.max_seconds
        self._calls += 1
        try:
            async with asyncio.timeout(seconds):
                result = await connection.call(tool, arguments, progress)
            answered = True
            await connection.catch_up()  # a call may bring new tools, for the very next request
            return result
        except TimeoutError:
            if not await connection.answers():
                connection.drop()
            raise ToolError(f"{self.name} gave no result in {seconds:g} s. {UNSURE}") from None
        except ToolError as error:
            if connection.refusal:
                raise ToolError(self._login_advice()) from None
            if connection.over:
                raise ToolError(f"The connection to {self.name} broke. {UNSURE}") from None
            raise ToolError(f"{self.name}: {error}") from None
        finally:
            self._calls -= 1
            self._in_doubt |= not answered

    async def _working(self) -> Connection:
        async with self._mending:
            await self.settled.wait()
            connection = self._connection
            # A server that does one thing at a time would seem to hang while it serves others.
            if connection and not connection.over and self._in_doubt and not self._calls:
                if not await connection.answers():
                    connection.drop()
                self._in_doubt = False
            if not connection or connection.over:
                await self._stop()
                self.start()
                await self.settled.wait()
            if self.state is not State.READY or not self._connection:
                raise ToolError(f"{self.name} cannot be reached, so nothing ran. {self.problem}")
            return self._connection

    async def _serve(self) -> None:
        self._connection, problem = None, ""
        try:
            config = expanded(self.config, self._hidden_env())
            await _import_sdk()
            from agentcli.tools.mcp.connection import Connection

            processes = Processes(self._folder, self._hidden_env, {})
            self._connection = Connection(config, self._folder, processes, self._relisted)
            await self._connection.hold(self._opened)
        except AgentError as error:
            problem = str(error)
        if self._connection and self._connection.refusal:
            self._become(State.NEEDS_LOGIN, self._login_advice())
        elif self.state is State.STARTING:
            said = " ".join(self.last_words.splitlines()[-3:])
            self._become(State.FAILED, f"{problem} It said: {said}" if said else problem)
        else:
            self._become(State.STOPPED, problem)
        self.settled.set()

    def _relisted(self, tools: list[types.Tool]) -> None:
        if tools != self.offered:
            self.offered = tools
            self._on_change(self)

    def _opened(self, tools: list[types.Tool]) -> None:
        if self.offered is None:
            self.offered = tools
        self._become(State.READY)
        self.settled.set()

    def _become(self, state: State, problem: str = "") -> None:
        self.state, self.problem = state, problem
        self._on_change(self)

    def _login_advice(self) -> str:
        return f"It needs a login: type `/mcp login {self.name}` in the chat."

    async def _url(self) -> str:
        if not self.config.url:
            raise UsageError(f"{self.name} has no url, so there is nothing to log in to.")
        await _import_sdk()
        return expanded(self.config, self._hidden_env()).url


async def _import_sdk() -> None:
    """Off the event loop, so that the screen answers keys meanwhile."""
    await asyncio.to_thread(importlib.import_module, "agentcli.tools.mcp.connection")
