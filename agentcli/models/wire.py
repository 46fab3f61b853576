"""A history as an OpenAI-style request.

Each message is written from itself and those before it alone, so a longer history begins with the
same bytes and providers' caches hit.
"""

import json
import re
import secrets
import zlib
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import Any

import msgspec

from agentcli.messages import Image, Message, Role, ToolCall
from agentcli.models import textcalls
from agentcli.models.assembly import is_object
from agentcli.models.model import Encoded, Model, Request, ToolSpec
from agentcli.models.quirks import Quirk
from agentcli.models.route import Json

# Providers scale an image down and charge by its area, whatever the size of its file.
IMAGE_TOKENS = 12_000
_USUAL_IMAGE_BYTES = 6_000  # as much text as a screenshot's tokens, for estimates
_BATCH = 16  # messages
_PLAIN_ID = re.compile(r"[\w-]{1,40}", re.ASCII)  # Anthropic's letters, OpenAI's length
_NO_RESULT = "The call was interrupted before it gave a result."
_CACHE_MARK = {"cache_control": {"type": "ephemeral"}}


class Wire:
    """One request, encoded once. The output limit is added later, since it depends on the size."""

    def __init__(self, request: Request, model: Model, quirks: Quirk) -> None:
        self._model, self._quirks = model, quirks
        tools = _encoded_tools(request.tools, lax=Quirk.STRICT_UNLESS_TOLD in quirks)
        self.issuer = _issuer(request, model, tools, afresh=Quirk.STALE_SIGNATURES in quirks)
        self._needs_reasoning = Quirk.NEEDS_REASONING in quirks
        self._short_ids = Quirk.SHORT_IDS in quirks
        self._images: list[Image] = []
        messages = [{"role": "system", "content": request.system}] if request.system else []
        native, older = Quirk.TEXT_CALLS not in quirks, request.encoded or Encoded()
        head, batches = len(messages), []
        if native:
            self._extend(older, request.messages)
            batches = older.batches
            messages += self._in_order(self._history(request.messages[older.length :]))
        else:
            messages += self._history(request.messages)
            messages = [
                *_alternating(textcalls.as_text(messages, request, small=model.small_window))
            ]
        if Quirk.CACHE_MARKS in quirks:
            _mark_for_cache(messages, model.route == "litellm")

        each = [*map(_encode, messages)]  # apart from the batches, which it could not mend
        self._body: Json = {"messages": _encode([*each[:head], *batches, *each[head:]])}
        if request.tools and native:
            self._body["tools"] = tools
        text = sum(map(len, self._body.values())) - sum(len(i.base64) for i in self._images)
        self.bound_bytes = text + len(self._images) * IMAGE_TOKENS
        self.likely_bytes = text + len(self._images) * _USUAL_IMAGE_BYTES
        if request.must_answer and "tools" in self._body:
            self._body["tool_choice"] = "none"

    def body(self, output_tokens: int) -> Json:
        newer = Quirk.COMPLETION_TOKENS in self._quirks
        body = self._body | {"max_completion_tokens" if newer else "max_tokens": output_tokens}
        body["stream"] = True
        if Quirk.NO_STREAM_OPTIONS not in self._quirks:
            body["stream_options"] = {"include_usage": True}
        if self._model.reasoning_effort:
            body["reasoning_effort"] = self._model.reasoning_effort
        return body

    def _extend(self, older: Encoded, history: Sequence[Message]) -> None:
        """Add what has grown old since the last request. What may take a cache mark stays out."""
        if older.manner != (manner := (self._model, self._quirks, self.issuer)):
            older.manner, older.length, older.batches, older.images = manner, 0, [], ()
        self._images += older.images
        cuts = [at for at in range(older.length + 1, len(history)) if _opens_turn(history, at)]
        for cut in cuts[:-1]:
            if cut - older.length >= _BATCH:
                batch = _encode([*self._in_order(self._history(history[older.length : cut]))])
                older.batches.append(msgspec.Raw(memoryview(batch)[1:-1]))
                older.length = cut
        older.images = tuple(self._images)

    def _in_order(self, messages: Iterable[Json]) -> Iterable[Json]:
        return _alternating(messages) if Quirk.ALTERNATES in self._quirks else messages

    def _history(self, history: Sequence[Message]) -> Iterator[Json]:
        results = {m.call_id: m for m in history if m.role is Role.TOOL}
        for message in history:
            if message.role is Role.ASSISTANT:
                yield from self._turn(message, results)
            elif message.role is not Role.TOOL and (message.text.strip() or message.images):
                yield {"role": "user", "content": self._content(message.text, message.images)}

    def _turn(self, reply: Message, results: dict[str, Message]) -> Iterator[Json]:
        """A reply, then its results in the order of its calls. An empty one is left out."""
        text = reply.text if reply.text.strip() else ""
        if not (text or reply.calls):
            return
        own = reply.issuer == self.issuer
        turn: Json = {"role": "assistant", "content": text}
        if own and reply.extra:
            turn = reply.extra | turn
            if Quirk.NO_REASONING_BACK in self._quirks:
                turn = {k: v for k, v in turn.items() if not k.startswith("reasoning")}
        if self._needs_reasoning:
            turn.setdefault("reasoning_content", " ")
        calls = [self._call(call, own) for call in reply.calls]
        if calls:
            turn["tool_calls"] = calls
            turn["content"] = text or None
        yield turn
        images: tuple[Image, ...] = ()
        for call, sent in zip(reply.calls, calls, strict=True):
            result = results.get(call.id)
            content = _NO_RESULT if result is None else result.text or "(no output)"
            yield {"role": "tool", "tool_call_id": sent["id"], "content": content}
            if result and result.images:
                images += result.images
        if images:  # the format has no place for them in a result
            yield {"role": "user", "content": self._content("Images from the calls above:", images)}

    def _call(self, call: ToolCall, own: bool) -> Json:
        call_id, name = call.id, call.name
        if self._short_ids or not (own or _PLAIN_ID.fullmatch(call_id)):
            call_id = f"c{zlib.crc32(call_id.encode()):08x}"
        if not (name.isascii() and name.replace("-", "_").isidentifier() and len(name) <= 64):
            name = textcalls.NO_NAME  # providers check the names in a history too
        function = {
            "name": name,
            "arguments": call.arguments if is_object(call.arguments) else "{}",
        }
        sent: Json = {"id": call_id, "type": "function", "function": function}
        if own and call.extra:
            sent = call.extra | sent | {"function": call.extra.get("function", {}) | function}
        return sent

    def _content(self, text: str, images: Sequence[Image]) -> str | list[Json]:
        if not images:
            return text
        if not self._model.sees_images:
            return f"{text}\n[An image was left out, because this model cannot see images.]"
        self._images += images
        urls = (f"data:{image.media_type};base64,{image.base64}" for image in images)
        return _parts(text) + [{"type": "image_url", "image_url": {"url": url}} for url in urls]


def _encoded_tools(tools: Sequence[ToolSpec], *, lax: bool) -> msgspec.Raw:
    if not lax:
        return _encode([{"type": "function", "function": tool} for tool in tools])
    specs = (msgspec.to_builtins(tool) | {"strict": False} for tool in tools)
    return _encode([{"type": "function", "function": spec} for spec in specs])


def _issuer(request: Request, model: Model, tools: msgspec.Raw, *, afresh: bool) -> str:
    """The label of the replies whose signatures go back in this request, and of its own reply.

    Claude refuses a signature once anything before it has changed. A history only grows, so that
    is the instructions, the tools or, after a compaction, the first message. Where a provider
    refuses signatures all the same, a new label leaves the older ones out from then on.
    """
    issuer = model.issuer
    if "claude" in model.id:
        start = _encode([request.system, *(message.text for message in request.messages[:1])])
        issuer += f"#{zlib.crc32(start, zlib.crc32(tools)):08x}"
    if afresh:
        return f"{issuer}+{secrets.token_hex(4)}"
    earlier = (message.issuer for message in reversed(request.messages))
    return next((label for label in earlier if label.rsplit("+", 1)[0] == issuer), issuer)


def _opens_turn(history: Sequence[Message], at: int) -> bool:
    """Whether a reply is sent here that is not joined to what comes before it."""
    before, reply = history[at - 1], history[at]
    if reply.role is not Role.ASSISTANT or before.role is Role.ASSISTANT:
        return False
    return bool(before.text.strip() and (reply.calls or reply.text.strip()))


def _alternating(messages: Iterable[Json]) -> Iterator[Json]:
    """Join neighbours of one role, and put a word of the model's between a result and the user."""
    previous = ""
    for role, group in groupby(messages, key=lambda message: message["role"]):
        run = list(group)
        if role == "tool":
            yield from run
        else:
            if role == "user" and previous == "tool":
                yield {"role": "assistant", "content": "Noted."}
            yield run[-1] | {"content": _joined(run)} if len(run) > 1 else run[0]
        previous = role


def _joined(messages: list[Json]) -> str | list[Json]:
    contents = [message["content"] for message in messages if message["content"]]
    if all(isinstance(content, str) for content in contents):
        return "\n\n".join(contents)
    return [part for content in contents for part in _parts(content)]


def _mark_for_cache(messages: list[Json], through_litellm: bool) -> None:
    """Mark the prefix that siblings share, the end of the last request, and the end of this one.

    Anthropic looks only twenty blocks back from a mark, which one reply with many calls exceeds.
    """
    replies = (i for i in range(len(messages) - 1, 0, -1) if messages[i]["role"] == "assistant")
    for index in {0, next(replies, 1) - 1, len(messages) - 1}:
        if through_litellm and messages[index]["role"] == "tool":
            messages[index] |= _CACHE_MARK  # Anthropic wants it on the result, not inside
        elif parts := _parts(messages[index]["content"]):
            messages[index]["content"] = [*parts[:-1], parts[-1] | _CACHE_MARK]


def _parts(content: str | list[Json] | None) -> list[Json]:
    if isinstance(content, list):
        return content
    return [{"type": "text", "text": content}] if content else []


def well_formed(reply: Message) -> Message:
    """Without half characters, which an escape in JSON can make and no store can hold."""
    return msgspec.json.decode(_encode(msgspec.to_builtins(reply)), type=Message)


def _encode(value: Any) -> msgspec.Raw:
    try:
        return msgspec.Raw(msgspec.json.encode(value))
    except UnicodeEncodeError:  # a file name that is not UTF-8, say
        text = json.dumps(
            value, ensure_ascii=False, separators=(",", ":"), default=msgspec.to_builtins
        )
        return msgspec.Raw(text.encode(errors="replace"))
