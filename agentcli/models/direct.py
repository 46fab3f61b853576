"""The direct route: a streaming POST to a server that speaks OpenAI's chat format."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING

import msgspec

from agentcli.config.proxy import proxy_for
from agentcli.models import sse
from agentcli.models.failures import retry_after
from agentcli.models.model import Caller, Model
from agentcli.models.route import BROKEN, UNREACHABLE, Json, Receive, RouteError

if TYPE_CHECKING:
    import aiohttp

CONNECT_SECONDS = 10
_MAX_ERROR_BYTES = 2**16


class Direct:
    def __init__(self) -> None:
        self._http: aiohttp.ClientSession | None = None
        self._import: asyncio.Future[object] | None = None

    def warm(self) -> None:
        if self._import is None:
            loop = asyncio.get_running_loop()
            self._import = loop.run_in_executor(None, import_module, "aiohttp")

    async def ready(self, caller: Caller) -> None:
        await self._imported()

    async def stream(self, model: Model, key: str | None, body: Json, receive: Receive) -> None:
        url = model.url("chat/completions")
        async with self.answer(model, key, url, {"model": model.served_name} | body) as response:
            await _read(response, receive)

    async def fetch(self, model: Model, key: str | None, url: str) -> Json:
        async with self.answer(model, key, url, None) as response:
            return sse.parse(await _start_of(response, sse.MAX_EVENT_BYTES))

    @asynccontextmanager
    async def answer(
        self, model: Model, key: str | None, url: str, body: Json | None
    ) -> AsyncIterator["aiohttp.ClientResponse"]:
        """To a POST, or without a body to a GET. Whatever goes wrong is a RouteError."""
        await self._imported()
        import aiohttp

        headers = {"Authorization": f"Bearer {key}"} if key else {}
        if self._http is None:
            self._http = aiohttp.ClientSession(
                connector=aiohttp.TCPConnector(limit=0),
                timeout=aiohttp.ClientTimeout(sock_connect=CONNECT_SECONDS),
                cookie_jar=aiohttp.DummyCookieJar(),
                headers={"Content-Type": "application/json", "User-Agent": "agentcli"},
            )
        try:
            # A redirect would carry the conversation and any key header to another host.
            async with self._http.request(
                "POST" if body else "GET",
                url,
                data=body and msgspec.json.encode(body),
                headers=headers | dict(model.headers),
                proxy=_proxy(url),
                allow_redirects=False,
            ) as response:
                await _check(response)
                yield response
        except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError) as error:
            refused = isinstance(getattr(error, "os_error", None), ConnectionRefusedError)
            raise RouteError(UNREACHABLE, "connection refused" if refused else str(error)) from None
        except (aiohttp.ClientError, OSError) as error:
            raise RouteError(BROKEN, type(error).__name__) from None
        except ValueError:
            raise RouteError(400, "its base_url or headers cannot be sent") from None

    async def close(self) -> None:
        if self._http:
            await self._http.close()
            self._http = None

    async def _imported(self) -> None:
        self.warm()
        if self._import and not self._import.done():
            await asyncio.shield(self._import)


async def _check(response: "aiohttp.ClientResponse") -> None:
    if response.status != 200:
        text = (await _start_of(response, _MAX_ERROR_BYTES)).decode(errors="replace")
        detail = text or f"HTTP {response.status}"
        raise RouteError(response.status, detail, retry_after(response.headers, text))
    if response.content_type == "text/html":
        raise RouteError(404, "it answered with a web page")


async def _read(response: "aiohttp.ClientResponse", receive: Receive) -> None:
    if response.content_type == "application/json":  # a server that does not stream
        whole = await _start_of(response, sse.MAX_EVENT_BYTES)
        receive(sse.events(whole.splitlines()) or [sse.parse(whole)])
        return
    receive([])
    await sse.read_events(
        response.content.iter_any(),
        receive,
        lambda: response.connection.transport if response.connection else None,
    )


async def _start_of(response: "aiohttp.ClientResponse", limit: int) -> bytes:
    try:
        return await response.content.readexactly(limit)
    except asyncio.IncompleteReadError as whole:
        return whole.partial


_proxy = cache(proxy_for)
