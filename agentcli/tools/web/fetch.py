"""fetch_url: one page of a web document, as text."""

from __future__ import annotations

import asyncio
import codecs
import importlib
import re
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Annotated

from msgspec import Meta, Struct

from agentcli.errors import ToolError
from agentcli.policy.action import Action
from agentcli.text import count, one_line
from agentcli.tools.apart import apart
from agentcli.tools.tool import NOTE_BYTES, Context, Effect, Result, tool

if TYPE_CHECKING:
    from agentcli.tools.web.download import Download

CONVERT_SECONDS = 20
KEPT_DOCUMENTS = 8

_HTML = ("text/html", "application/xhtml+xml")
_DECLARED = re.compile(rb"""<meta[^>]+charset\s*=\s*["']?([\w-]+)""", re.IGNORECASE)


class Document(Struct, frozen=True):
    url: str  # after redirects
    text: str
    actions: tuple[Action, ...]  # all that the gate allowed on the way to it


# Long documents, so that their later pages fit the earlier ones and cost no second download.
_kept: dict[str, Document] = {}


@tool(Effect.READ)
async def fetch_url(ctx: Context, url: str, offset: Annotated[int, Meta(ge=0)] = 0) -> Result:
    """Read a web page as Markdown."""
    if offset and (document := _kept.get(url)):
        for action in document.actions:
            await ctx.permit(action)
    else:
        document = await fetch(ctx, url)
    return page(url, document, offset, ctx.max_bytes)


def page(url: str, document: Document, offset: int, max_bytes: int) -> Result:
    total = len(document.text)
    if offset >= total:
        raise ToolError(f"offset={offset} is past the end: it has {count(total, 'character')}.")
    lead = source(url, document)
    room = max_bytes - NOTE_BYTES - len(lead.encode())
    text = document.text[offset : offset + room].encode()[:room].decode(errors="ignore")
    if offset + len(text) == total:
        return Result(lead + text, count(len(text), "character"))
    text = text[: text.rfind("\n", len(text) // 2) + 1 or None]
    _kept.pop(url, None)
    _kept[url] = document
    if len(_kept) > KEPT_DOCUMENTS:
        del _kept[next(iter(_kept))]
    end = offset + len(text)
    note = f"[Characters {offset}-{end} of {total}. Go on with offset={end}.]"
    return Result(f"{lead}{text}\n{note}", f"{len(text):,} of {count(total, 'character')}")


def source(url: str, document: Document) -> str:
    """A first line that gives the address to cite, if it is not the one that was asked for."""
    moved = document.url.rstrip("/") != url.partition("#")[0].rstrip("/")
    return f"[From {document.url[:500]}]\n" if moved else ""


async def fetch(ctx: Context, url: str) -> Document:
    actions: list[Action] = []

    async def permit(action: Action) -> None:
        await ctx.permit(action)
        actions.append(action)

    _kept.pop(url, None)
    got = await get(url, permit)
    text = _decoded(got)
    if got.kind in _HTML:
        function = "web.markdown:markdown"
        text = await apart(ctx.workspace, function, str, CONVERT_SECONDS, html=text, url=got.url)
    if got.status >= 300:
        raise ToolError(f"{got.url} answered HTTP {got.status}. {one_line(text, 500)}".strip())
    if not text.strip():
        text = "[The page has no text. It may need JavaScript, which is not run.]"
    return Document(got.url, text, tuple(actions))


async def get(url: str, permit: Callable[[Action], Awaitable[None]]) -> Download:
    await asyncio.to_thread(importlib.import_module, "agentcli.tools.web.download")
    from agentcli.tools.web.download import download

    return await download(url, permit)


def _decoded(got: Download) -> str:
    declared = _DECLARED.search(got.body[:4096]) if got.kind in _HTML else None
    charset = got.charset or (declared[1].decode() if declared else "utf-8")
    if got.body.startswith(codecs.BOM_UTF8):
        charset = "utf-8-sig"
    elif charset.lower() in ("iso-8859-1", "latin1", "us-ascii"):  # as browsers read these labels
        charset = "cp1252"
    try:
        text = got.body.decode(charset, "replace")
    except (LookupError, ValueError):
        raise ToolError(f"{got.url} is in the unknown encoding {charset[:40]!r}.") from None
    if "\0" in text[:8192] or text.startswith("%PDF-"):
        size = count(len(got.body), "byte")
        raise ToolError(f"{got.url} is not text: it is {got.kind}, {size}. Try another source.")
    return text
