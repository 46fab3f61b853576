"""One connection to an MCP server, through the official SDK."""

import asyncio
import os
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any

import httpx2
from mcp import Client, StdioServerParameters, types
from mcp.client.oauth import (
    AuthorizationRequiredError,
    Challenge,
    FileOAuthStore,
    OAuthApp,
    OAuthError,
    UserAuth,
    authorize_in_browser,
)
from mcp.client.sse import sse_client
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import ConnectionClosedError

from agentcli.config.home import data_dir
from agentcli.config.schema import ServerConfig
from agentcli.errors import ToolError, UsageError
from agentcli.text import one_line
from agentcli.workspace.processes import Processes

MAX_TOOLS = 1000
MAX_EVENT_BYTES = 32 * 2**20  # the SDK's own limit is less than a screenshot
LAST_WORDS_BYTES = 2000
PROBE_SECONDS = 5.0
LIST_PAUSE_SECONDS = 1.0  # a server may announce a change each time that it is asked for its list
SSE_QUIET_SECONDS = 30 * 86_400

# The shell stays as the server's parent. It keeps our mark even if the server clears its own
# environment, and it holds stderr open, whose end then tells that the server is gone.
_UNDER_A_SHELL = ("-c", '"$@"; exit', "sh")


class Connection:
    """A task of its own holds it open, since the SDK must be left by the task that entered it."""

    def __init__(
        self,
        config: ServerConfig,
        folder: Path,
        processes: Processes,
        on_change: Callable[[list[types.Tool]], None],
    ) -> None:
        self.last_words = b""  # the end of what the process wrote to stderr
        self.refusal: AuthorizationRequiredError | None = None
        self._config = config
        self._folder = folder
        self._processes = processes
        self._on_change = on_change
        self._stale = asyncio.Event()  # the server has said that its tools changed
        self._listing = asyncio.Lock()
        self._over = asyncio.Event()
        self._status = 200  # of the latest POST, which the SDK's errors do not give

    async def hold(self, on_open: Callable[[list[types.Tool]], None]) -> None:
        """Returns when the server is gone or `drop` was called. ToolError if it never opened."""
        info = types.Implementation(name="agentcli", version="1")
        transport = self._http() if self._config.url else self._stdio()
        try:
            async with (
                asyncio.timeout(self._config.start_seconds) as limit,
                Client(
                    transport, client_info=info, cache=None, message_handler=self._heard
                ) as self._client,
            ):
                on_open(await self._list())
                limit.reschedule(None)
                async with asyncio.TaskGroup() as group:
                    tasks = [group.create_task(job()) for job in (self._subscribe, self._follow)]
                    await self._over.wait()
                    for task in tasks:
                        task.cancel()
        except Exception as error:
            if limit.expired():
                seconds = self._config.start_seconds
                raise ToolError(f"No answer in {seconds:g} s (start_seconds).") from None
            raise self._explained(error) from None
        finally:
            self._over.set()
            await self._processes.close()

    @property
    def over(self) -> bool:
        return self._over.is_set()

    def drop(self) -> None:
        self._over.set()

    async def call(
        self, name: str, arguments: dict[str, Any], show: Callable[[str], None]
    ) -> types.CallToolResult:
        async def report(progress: float, total: float | None, message: str | None) -> None:
            counted = f"{progress:g} of {total:g}" if total else f"{progress:g}"
            show(f"{message or counted}\n")

        try:
            return await self._client.call_tool(name, arguments, progress_callback=report)
        except Exception as error:
            if isinstance(error, ConnectionClosedError | AuthorizationRequiredError):
                self.drop()
            raise self._explained(error) from None

    async def answers(self) -> bool:
        """Newer versions of the protocol have no ping, and every one lists tools."""
        with suppress(Exception):
            async with asyncio.timeout(PROBE_SECONDS):
                await self._client.list_tools()
            return True
        return False

    async def catch_up(self) -> None:
        """List the tools again, if they have changed. On a failure the old list stands."""
        async with self._listing:
            if self._stale.is_set():
                self._stale.clear()
                with suppress(Exception):
                    async with asyncio.timeout(self._config.start_seconds):
                        self._on_change(await self._list())

    async def _heard(self, message: object) -> None:
        if isinstance(message, types.ToolListChangedNotification):
            self._stale.set()

    async def _subscribe(self) -> None:
        """Newer versions of the protocol tell of changes only when asked. Older ones refuse."""
        if (tools := self._client.server_capabilities.tools) and tools.list_changed:
            with suppress(Exception):
                async with self._client.listen(tools_list_changed=True) as changes:
                    self._stale.set()  # one may have come since the first list
                    async for _ in changes:
                        self._stale.set()

    async def _follow(self) -> None:
        while True:
            await self._stale.wait()
            await self.catch_up()
            await asyncio.sleep(LIST_PAUSE_SECONDS)

    async def _list(self) -> list[types.Tool]:
        tools: list[types.Tool] = []
        cursor = None
        if not self._client.server_capabilities.tools:
            return tools
        for _ in range(MAX_TOOLS):
            page = await self._client.list_tools(cursor=cursor)
            tools += page.tools
            if len(tools) > MAX_TOOLS:
                break
            if not (cursor := page.next_cursor):
                return tools
        raise ToolError(f"Its list goes on past the limit of {MAX_TOOLS:,} tools or pages.")

    @asynccontextmanager
    async def _stdio(self) -> AsyncIterator[Any]:
        config = self._config
        process = StdioServerParameters(
            command="/bin/sh",
            args=[*_UNDER_A_SHELL, config.command, *config.args],
            env=self._processes.marked_environment() | config.env,
            cwd=self._folder,
        )
        reading, writing = os.pipe()
        self._processes.listen(reading, self._keep, self.drop)
        with os.fdopen(writing, "w") as stderr:
            async with stdio_client(process, stderr) as streams:
                stderr.close()
                yield streams

    def _keep(self, chunk: bytes) -> None:
        self.last_words = (self.last_words + chunk)[-LAST_WORDS_BYTES:]

    @asynccontextmanager
    async def _http(self) -> AsyncIterator[Any]:
        url, headers = self._config.url, self._config.headers
        auth = None if "authorization" in map(str.lower, headers) else _auth(url)
        if self._config.type == "sse":
            # By default the SDK hangs up after five quiet minutes.
            async with sse_client(
                url,
                headers,
                auth=auth,
                sse_read_timeout=SSE_QUIET_SECONDS,
                max_sse_event_size=MAX_EVENT_BYTES,
            ) as streams:
                yield streams
            return

        async def note(response: httpx2.Response) -> None:
            if response.request.method == "POST":
                self._status = response.status_code

        timeout = httpx2.Timeout(30, read=None)  # calls have their own limit
        async with (
            httpx2.AsyncClient(
                headers=headers, auth=auth, timeout=timeout, event_hooks={"response": [note]}
            ) as http,
            streamable_http_client(
                url,
                http_client=http,
                max_sse_event_size=MAX_EVENT_BYTES,
                keep_open_on_network_error=True,
            ) as streams,
        ):
            yield streams

    def _explained(self, error: BaseException) -> ToolError:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        if isinstance(error, AuthorizationRequiredError):
            self.refusal = error
            return ToolError("It needs a login.")
        if isinstance(error, ConnectionClosedError) and error.__cause__:
            error = error.__cause__
        if isinstance(error, httpx2.LocalProtocolError):  # its text would quote the secret
            return ToolError("One of its headers holds a character that HTTP does not allow.")
        text = one_line(str(error), 1000).rstrip(".") or type(error).__name__
        return ToolError(f"{text} (HTTP {self._status})." if self._status >= 400 else f"{text}.")


async def log_in(
    url: str, challenge: Challenge | None, open_url: Callable[[str], Awaitable[object]]
) -> None:
    try:
        await authorize_in_browser(_auth(url), challenge, open_url=open_url)
    except OAuthError as error:
        raise UsageError(f"The login failed: {error}") from None


async def log_out(url: str) -> None:
    try:
        await _auth(url).delete_tokens()
    except OAuthError as error:
        raise UsageError(f"The tokens could not be removed: {error}") from None


def _auth(url: str) -> UserAuth:
    """It uses and renews stored tokens, and never opens a browser by itself."""
    data_dir().mkdir(mode=0o700, parents=True, exist_ok=True)
    store = FileOAuthStore(data_dir() / "mcp", encryption_key=None)
    return OAuthApp("agentcli", store=store).auth(url, user_id="local")
