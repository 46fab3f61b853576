"""What an MCP server offers and answers, in the forms that every provider takes."""

from __future__ import annotations

import asyncio
import base64
import json
import re
import zlib
from collections import Counter
from typing import TYPE_CHECKING, Any

from agentcli.errors import ToolError, UsageError
from agentcli.messages import Image
from agentcli.models.model import ToolSpec
from agentcli.text import count, plain
from agentcli.tools.added import MAX_NAME, added_tool
from agentcli.tools.images import image_of
from agentcli.tools.tool import Context, Result, Tool

if TYPE_CHECKING:
    from mcp import types

    from agentcli.tools.mcp.server import Server

MAX_SERVER_NAME = 40
MAX_DESCRIPTION = 4000
MAX_IMAGES = 8  # of one result
_CHOICES = ("anyOf", "oneOf", "allOf")
_NOT_AT_TOP = (*_CHOICES, "not", "enum", "required", "$schema")


def prefix(server: str) -> str:
    """A server's name holds no `__`, or a rule for `a` would also cover the tools of `a__b`."""
    name = re.sub(r"[^A-Za-z0-9-]+", "_", server).strip("_")
    if not 0 < len(name) <= MAX_SERVER_NAME:
        raise UsageError(f"Give it a name of 1 to {MAX_SERVER_NAME} letters, digits, _ and -.")
    return f"mcp__{name}__"


def tools_of(server: Server) -> list[Tool]:
    offered = {offer.name: offer for offer in server.offered or ()}
    names = {own: prefix(server.name) + re.sub(r"[^A-Za-z0-9_-]", "_", own) for own in offered}
    uses = Counter(names.values())
    for own, name in names.items():
        if len(name) > MAX_NAME or (uses[name] > 1 and not name.endswith(own)):
            names[own] = _unique(name, own)
    return [_tool(server, offered[own], name) for own, name in names.items()]


def _tool(server: Server, offer: types.Tool, name: str) -> Tool:
    async def perform(ctx: Context, given: dict[str, Any]) -> Result:
        arguments = {own.get(key, key): value for key, value in given.items()}
        answer = await server.call(offer.name, arguments, ctx.progress)
        if all(block.type == "text" for block in answer.content):
            return _result(answer)
        return await asyncio.to_thread(_result, answer)  # scaling an image would stall every run

    parameters, own = _parameters(offer.input_schema)
    description = plain(offer.description or offer.title or offer.name)[:MAX_DESCRIPTION]
    spec = ToolSpec(name, description, parameters)
    read_only = bool(offer.annotations and offer.annotations.read_only_hint)
    return added_tool(spec, perform, read_only=read_only)


def _parameters(schema: dict[str, Any]) -> tuple[dict[str, Any], dict[str, str]]:
    """Providers refuse a whole request for one schema that is not a plain object at its top.

    Also gives the server's own name for each argument, since Anthropic takes few characters in one.
    """
    properties: dict[str, Any] = {}
    choices = [schema[key] for key in _CHOICES if isinstance(schema.get(key), list)]
    for part in [*(option for options in choices for option in options), schema]:
        if isinstance(part, dict) and isinstance(part.get("properties"), dict):
            properties |= part["properties"]
    names = {own: _argument_name(own) for own in properties}
    kept = {key: value for key, value in schema.items() if key not in _NOT_AT_TOP}
    kept |= {"type": "object", "properties": {names[own]: properties[own] for own in names}}
    if isinstance(required := schema.get("required"), list):
        kept["required"] = [names[own] for own in names if own in required]
    return _with_items(kept), {name: own for own, name in names.items()}


def _argument_name(own: str) -> str:
    name = re.sub(r"[^A-Za-z0-9_.-]", "_", own)[:MAX_NAME]
    return own if own and name == own else _unique(name, own)


def _unique(name: str, own: str) -> str:
    return f"{name[: MAX_NAME - 9]}_{zlib.crc32(ascii(own).encode()):08x}"


def _with_items(part: Any) -> Any:
    """OpenAI and Gemini refuse an array that says nothing of its items."""
    if isinstance(part, list):
        return list(map(_with_items, part))
    if not isinstance(part, dict):
        return part
    kinds = part.get("type")
    is_array = "array" in kinds if isinstance(kinds, list) else kinds == "array"
    inner = {key: _with_items(value) for key, value in part.items()}
    return {"items": {}} | inner if is_array else inner


def _result(answer: types.CallToolResult) -> Result:
    texts: list[str] = []
    images: list[Image] = []
    for block in answer.content:
        if block.type == "text":
            texts.append(block.text)
        elif block.type == "resource_link":
            texts.append(f"[{block.name}: {block.uri}]")
        elif block.type == "image":
            texts.append(_attach(block.data, images))
        elif block.type == "audio":
            texts.append("[Audio is left out.]")
        elif hasattr(block.resource, "text"):
            texts.append(f"[{block.resource.uri}]\n{block.resource.text}")
        else:
            texts.append(f"[{block.resource.uri}] {_attach(block.resource.blob, images)}")
    # A server should repeat its structured result as text, and is not obliged to.
    if answer.structured_content is not None and not any(b.type == "text" for b in answer.content):
        texts.append(json.dumps(answer.structured_content, ensure_ascii=False))
    text = "\n".join(texts)
    summary = count(len(images), "image") if images else count(len(text.splitlines()), "line")
    return Result(text, summary, failed=answer.is_error, images=tuple(images))


def _attach(data: str, images: list[Image]) -> str:
    """Its type is taken from its bytes: one wrong label would fail every later request."""
    try:
        image = image_of("It", base64.b64decode(data))
    except ValueError:
        image = None
    except ToolError as error:
        return f"[An image is left out. {error}]"
    if not image:
        return "[Data that is no PNG, JPEG, GIF or WebP image is left out.]"
    if len(images) >= MAX_IMAGES:
        return f"[An image is left out: a result holds {MAX_IMAGES} at most.]"
    images.append(image)
    return f"[Image {len(images)}]"
