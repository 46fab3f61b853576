"""One GET, within limits. Each hop passes the gate, and connects only where the gate looked."""

import asyncio
import re
import socket
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager

import aiohttp
from aiohttp.abc import AbstractResolver, ResolveResult
from msgspec import Struct
from yarl import URL

from agentcli.config.proxy import proxy_for
from agentcli.errors import ToolError
from agentcli.policy.action import Access, Action
from agentcli.policy.hosts import canonical

MAX_BYTES = 10 * 2**20  # as sent, and once decompressed
MAX_SECONDS = 30  # for all hops, leaving out any wait for the person
MAX_REDIRECTS = 10
MAX_URL_LENGTH = 8000

_REDIRECTS = (301, 302, 303, 307, 308)
_INTRANET = (".internal", ".intranet", ".corp", ".home", ".lan", ".local", ".localhost", ".arpa")
_HEADERS = {
    "User-Agent": "Mozilla/5.0 (compatible; agentcli)",
    "Accept": "text/markdown, text/html;q=0.9, application/json;q=0.9, */*;q=0.5",
}


class Download(Struct, frozen=True):
    url: str  # after redirects
    status: int
    kind: str
    charset: str | None
    body: bytes


async def download(address: str, permit: Callable[[Action], Awaitable[None]]) -> Download:
    url, left = _checked(address if "://" in address else f"https://{address}"), float(MAX_SECONDS)
    jar = aiohttp.CookieJar()  # some sites redirect until their cookie comes back
    for _ in range(MAX_REDIRECTS + 1):
        await permit(Action("fetch_url", Access.FETCH, str(url)))
        started = time.monotonic()
        with _explained(url):
            async with asyncio.timeout(left):
                # A proxy looks the name up for itself. Only a certificate then shows that it
                # reached the host that was allowed, so plain HTTP never takes one.
                proxy = proxy_for(str(url)) if url.scheme == "https" else None
                if addresses := await _addresses(url.raw_host or "", proxied=bool(proxy)):
                    await permit(Action("fetch_url", Access.FETCH, str(url), addresses=addresses))
                connector = aiohttp.TCPConnector(resolver=None if proxy else _Pinned(addresses))
                async with (
                    aiohttp.ClientSession(connector=connector, cookie_jar=jar) as http,
                    http.get(url, headers=_HEADERS, allow_redirects=False, proxy=proxy) as reply,
                ):
                    if reply.status not in _REDIRECTS or "Location" not in reply.headers:
                        body = await _body(reply)
                        kind = reply.content_type
                        return Download(str(url), reply.status, kind, reply.charset, body)
            url = _checked(reply.headers["Location"], url)
        left -= time.monotonic() - started
    raise ToolError(f"{address} redirects more than {MAX_REDIRECTS} times. Try another source.")


async def _addresses(host: str, *, proxied: bool) -> tuple[str, ...]:
    """Empty for a public name that only the proxy can look up, as on many company networks."""
    try:
        return await look_up(host)
    except socket.gaierror:
        if proxied and "." in host and not host.endswith(_INTRANET):
            return ()
        raise


async def look_up(host: str) -> tuple[str, ...]:
    found = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
    return tuple({str(entry[4][0]): None for entry in found})


class _Pinned(AbstractResolver):
    """A second look-up could give another answer than the one that was judged."""

    def __init__(self, addresses: tuple[str, ...]) -> None:
        self._addresses = addresses

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_INET
    ) -> list[ResolveResult]:
        return [
            ResolveResult(
                hostname=host,
                host=address,
                port=port,
                family=socket.AF_INET6 if ":" in address else socket.AF_INET,
                proto=0,
                flags=socket.AI_NUMERICHOST,
            )
            for address in self._addresses
        ]

    async def close(self) -> None:
        pass


def _checked(address: str, base: URL | None = None) -> URL:
    if len(address) > MAX_URL_LENGTH:
        raise ToolError(f"The address is over {MAX_URL_LENGTH:,} characters long.")
    try:
        url = (base or URL()).join(URL(address.strip()))
        if url.scheme not in ("http", "https") or not url.raw_host or url.explicit_port == 0:
            raise ValueError("it must start with http:// or https:// and name a host")
        if url.raw_user or url.raw_password:  # trusted.com@other.com would mislead the person
            raise ValueError("a user name or password cannot be part of it")
        host = canonical(url.raw_host)
        if (
            ":" not in host
            and not host.replace("-", "").replace("_", "").replace(".", "").isalnum()
        ):
            raise ValueError("its host holds a character that no host can")
        return url.with_host(host).with_fragment(None)
    except ValueError as error:
        lead = f"{base} redirects to {address!r}, which" if base else repr(address)
        raise ToolError(f"{lead} cannot be fetched: {error}.") from None


async def _body(reply: aiohttp.ClientResponse) -> bytes:
    body, size = bytearray(), reply.content_length or 0
    while size <= MAX_BYTES and (chunk := await reply.content.read(2**16)):
        body += chunk
        size = max(len(body), reply.content.total_raw_bytes)
    if size > MAX_BYTES:
        raise ToolError(f"{reply.url} is over the limit of {MAX_BYTES >> 20} MB.")
    return bytes(body)


@contextmanager
def _explained(url: URL) -> Iterator[None]:
    try:
        yield
    except TimeoutError:
        raise ToolError(f"{url} did not arrive within {MAX_SECONDS} seconds.") from None
    except (socket.gaierror, UnicodeError):
        raise ToolError(f"The host {url.raw_host} was not found. Check the address.") from None
    except aiohttp.ClientHttpProxyError as error:
        raise ToolError(f"The proxy answered HTTP {error.status} for {url.raw_host}.") from None
    except (aiohttp.ClientError, OSError) as error:
        cause = re.sub(r"//\S*@", "//", str(error))  # it may quote the proxy, with its password
        raise ToolError(f"{url} could not be fetched: {cause[:300]}") from None
