"""web_search: through the configured SearXNG, or else the public engines."""

from urllib.parse import urlencode

import msgspec
from msgspec import Struct

from agentcli.errors import ToolError
from agentcli.policy.action import Access, Action
from agentcli.text import count, one_line
from agentcli.tools.apart import apart
from agentcli.tools.tool import Context, Effect, Result, tool
from agentcli.tools.web.fetch import get

MAX_RESULTS = 8
MAX_QUERY_LENGTH = 500
MAX_SECONDS = 30


class _Hit(Struct, frozen=True):
    url: str | None = None
    title: str | None = None
    content: str | None = None


class _Answer(Struct, frozen=True):
    results: list[_Hit]
    unresponsive_engines: list[list[str]] = []


@tool(Effect.READ)
async def web_search(ctx: Context, query: str) -> Result:
    """Search the web."""
    query = " ".join(query.split())
    if not 0 < len(query) <= MAX_QUERY_LENGTH:
        raise ToolError(f"Give a query of 1 to {MAX_QUERY_LENGTH} characters.")
    await ctx.permit(Action("web_search", Access.SEARCH, query))
    if ctx.searxng_url:
        hits = await _searxng(ctx, ctx.searxng_url, query)
    else:
        function, most = "web.engines:search", MAX_RESULTS
        hits = await apart(ctx.workspace, function, list[_Hit], MAX_SECONDS, query=query, most=most)
    entries: list[str] = []
    room = ctx.max_bytes
    for hit in [hit for hit in hits if hit.url][:MAX_RESULTS]:
        fields = ((hit.title, 150), (hit.url, 1000), (hit.content, 400))
        entry = "\n".join(one_line(text, width) for text, width in fields if text)
        room -= len(entry.encode()) + 2
        if room >= 0:
            entries.append(entry)
    return Result("\n\n".join(entries) or "Nothing found.", count(len(entries), "result"))


async def _searxng(ctx: Context, endpoint: str, query: str) -> list[_Hit]:
    base = endpoint.rstrip("/").removesuffix("/search")
    hops = 0

    async def permit(action: Action) -> None:
        """The user named the endpoint, but not where it may redirect to."""
        nonlocal hops
        hops += not action.addresses
        if hops > 1:
            await ctx.permit(action)

    got = await get(f"{base}/search?{urlencode({'q': query, 'format': 'json'})}", permit)
    if got.status != 200:
        advice = " Its settings must list json under search.formats." if got.status == 403 else ""
        raise ToolError(f"The SearXNG at {base} answered HTTP {got.status}.{advice}")
    try:
        answer = msgspec.json.decode(got.body, type=_Answer)
    except (msgspec.DecodeError, ValueError, RecursionError):
        raise ToolError(f"{base} did not answer as SearXNG does. Check web.searxng_url.") from None
    if not answer.results and answer.unresponsive_engines:
        faults = "; ".join(": ".join(fault) for fault in answer.unresponsive_engines)
        raise ToolError(f"SearXNG found nothing, and engines failed: {one_line(faults, 300)}.")
    return answer.results
