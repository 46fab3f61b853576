"""Chunks into a message. Fields that we do not know are kept, since providers want them back."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import msgspec
from msgspec.structs import replace

from agentcli.messages import Message, Role, ToolCall, Usage
from agentcli.models.route import BROKEN, DONE, Json, RouteError

BYTES_A_TOKEN = 3.5  # code and JSON take more tokens than prose does

# Says nothing that the next request needs, and some servers refuse it there.
_PASSING = frozenset({"role", "index", "token_id", "channel", "annotations"})
_REASONING = ("reasoning_content", "reasoning")
_BLOCK_TEXT = ("thinking", "text", "summary")
_BROKE_OFF = ("error", "network_error", "insufficient_system_resource", "aborted")
_CUT_OFF = ("length", "model_length", "max_tokens", "model_context_window_exceeded")
_FILTERED = ("content_filter", "refusal", "sensitive")
_MALFORMED = (AttributeError, TypeError, ValueError, LookupError, OverflowError, RecursionError)
_MOST_TOKENS = 10**9  # of one count, so that the ledger can hold it


@dataclass(slots=True)
class _Call:
    id: str
    name: str = ""
    arguments: list[str] = field(default_factory=list)
    extra: Json = field(default_factory=dict)


class Assembly:
    """One reply as it streams."""

    def __init__(self, show: Callable[[str, bool], None]) -> None:
        self.accepted = False
        self.ended = False
        self.cut_off = False
        self.filtered = False
        self._show = show
        self._text: list[str] = []
        self._reasoning: list[str] = []
        self._reasoning_field = ""
        self._calls: list[_Call] = []
        self._open: dict[int | None, _Call] = {}
        self._extra: Json = {}
        self._usage = Usage()

    def add(self, chunks: list[Json]) -> None:
        """Take the chunks that arrived together, and show their text in one piece."""
        self.accepted = True
        texts, thoughts = len(self._text), len(self._reasoning)
        try:
            for chunk in chunks:
                self._add(chunk)
            text, thought = _join(self._text[texts:]), _join(self._reasoning[thoughts:])
        except _MALFORMED:
            raise RouteError(BROKEN, "its stream is not in OpenAI's chat format") from None
        if thought:
            self._show(thought, True)
        if text:
            self._show(text, False)

    def message(self, issuer: str) -> Message:
        reasoning = _join(self._reasoning)
        extra = self._extra | ({self._reasoning_field: reasoning} if self._reasoning_field else {})
        calls = tuple(
            ToolCall(call.id, call.name, self._arguments(call), call.extra) for call in self._calls
        )
        text = _join(self._text)
        return Message(
            Role.ASSISTANT, text, calls=calls, reasoning=reasoning, extra=extra, issuer=issuer
        )

    def usage(self, request_bytes: int) -> Usage | None:
        """The provider's count if the stream gave all of it, else an estimate."""
        counted = self._usage
        silent = not (self._text or self._reasoning or self._calls)
        if self.ended and counted.input_tokens and (counted.output_tokens or silent):
            return counted
        if not self.accepted:
            return None
        pieces = [self._text, self._reasoning, *([c.name, *c.arguments] for c in self._calls)]
        size = sum(len(_join(piece).encode()) for piece in pieces)
        final = counted.output_tokens if self.ended else 0
        cached = counted.cached_tokens + counted.cache_write_tokens
        return replace(
            counted,
            input_tokens=counted.input_tokens or max(_tokens(request_bytes), cached),
            output_tokens=final or max(counted.output_tokens, _tokens(size)),
            estimated=True,
        )

    def _add(self, chunk: Json) -> None:
        if usage := chunk.get("usage"):
            self._usage = _usage(usage, self._usage)
        if error := chunk.get("error"):
            code = str(error.get("code")) if isinstance(error, dict) else ""
            status = int(code) if code.isdecimal() and 400 <= int(code) < 600 else 500
            raise RouteError(status, msgspec.json.encode(error).decode())
        if not (choices := chunk.get("choices")):
            self.ended |= chunk == DONE
            return
        choice = choices[0]
        for name, value in (choice.get("delta") or choice.get("message") or {}).items():
            if not value:
                continue
            if name == "content" or name == "refusal":
                self._add_content(value)
            elif name == "tool_calls":
                for piece in value:
                    self._add_call(piece)
            elif name in _REASONING:
                # Some servers send the same text under both names.
                self._reasoning_field = self._reasoning_field or name
                if name == self._reasoning_field:
                    self._reasoning.append(_string(value))
            elif name not in _PASSING:
                self._extra[name] = _merged(self._extra.get(name), value)
        if finish := choice.get("finish_reason"):
            if finish in _BROKE_OFF:
                raise RouteError(BROKEN, "the reply ended in an error")
            self.ended = True
            self.cut_off |= finish in _CUT_OFF
            self.filtered |= finish in _FILTERED

    def _add_content(self, content: str | list[Json]) -> None:
        if isinstance(content, str):
            self._text.append(content)
            return
        for part in content:  # Mistral's reasoning models send parts
            self._text.append(_string(part.get("text", "")))
            self._reasoning += (_string(inner["text"]) for inner in part.get("thinking", ()))

    def _add_call(self, piece: Json) -> None:
        index, call_id = piece.get("index"), str(piece.get("id") or "")
        function = piece.get("function") or {}
        name, arguments = _string(function.get("name") or ""), function.get("arguments")
        call = self._call_for(index, call_id, name, arguments)
        self._open[index] = self._open[None] = call
        call.id = call.id or call_id
        if name != call.name:
            call.name += name
        if isinstance(arguments, str):
            call.arguments.append(arguments)
        elif arguments is not None:
            call.arguments.append(msgspec.json.encode(arguments).decode())
        for key, value in piece.items():
            if value and key not in ("index", "id", "type", "function"):
                call.extra[key] = _merged(call.extra.get(key), value)
        for key, value in function.items():
            if value and key not in ("name", "arguments"):
                call.extra["function"] = _merged(call.extra.get("function"), {key: value})

    def _call_for(self, index: int | None, call_id: str, name: str, arguments: Any) -> _Call:
        """The call that a piece belongs to. Servers reuse indexes, omit them, and repeat ids."""
        call = self._open.get(index)
        if call and call_id and call.id and call_id != call.id:
            known = next((other for other in self._calls if other.id == call_id), None)
            call = known or (None if name else call)
        elif call and name and call.name and (arguments or name != call.name):
            last = next((piece for piece in reversed(call.arguments) if piece.strip()), "")
            whole = last.rstrip().endswith("}") and is_object("".join(call.arguments))
            call = None if whole else call
        if call is None:
            call = _Call(call_id)
            self._calls.append(call)
        return call

    def _arguments(self, call: _Call) -> str:
        written = _join(call.arguments)
        unfinished = self.cut_off and call is self._calls[-1]
        return written if unfinished or written.strip() not in ("", "null") else "{}"


_object = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode


def is_object(arguments: str) -> bool:
    try:
        _object(arguments)
    except (ValueError, RecursionError):
        return False
    return True


def _merged(held: Any, piece: Any) -> Any:
    """Add one more piece of a field that we do not know."""
    if isinstance(piece, dict):
        held = held if isinstance(held, dict) else {}
        return held | {k: _merged(held.get(k), v) for k, v in piece.items() if v is not None}
    if isinstance(piece, list):
        held = held if isinstance(held, list) else []
        for block in piece:
            if held and _continues(held[-1], block):
                text = {k: held[-1].get(k, "") + block[k] for k in _BLOCK_TEXT if block.get(k)}
                held[-1] = held[-1] | {k: v for k, v in block.items() if v} | text
            else:
                held.append(block)
        return held
    if isinstance(held, str) and isinstance(piece, str) and held != piece:
        return held + piece
    return piece


def _continues(last: Any, block: Any) -> bool:
    """Reasoning blocks stream in pieces, and a signature closes one."""
    return (
        isinstance(last, dict)
        and isinstance(block, dict)
        and last.get("type") in ("thinking", "reasoning.text", "reasoning.summary")
        and (last["type"], last.get("index")) == (block.get("type"), block.get("index"))
        and not last.get("signature")
    )


def _usage(sent: Json, earlier: Usage) -> Usage:
    """A zero is a placeholder. Some servers count the input in one chunk and the output later."""

    def count(source: Json, name: str) -> int:
        return min(max(int(source.get(name) or 0), 0), _MOST_TOKENS)

    inward = sent.get("prompt_tokens_details") or {}
    outward = sent.get("completion_tokens_details") or {}
    prompt = count(sent, "prompt_tokens")
    # xAI and Gemini bill reasoning, but count it only in the total.
    rest = count(sent, "total_tokens") - prompt if prompt else 0
    counts = {
        "input_tokens": prompt,
        "cached_tokens": count(inward, "cached_tokens") or count(sent, "prompt_cache_hit_tokens"),
        "cache_write_tokens": count(inward, "cache_write_tokens")
        or count(sent, "cache_creation_input_tokens"),
        "output_tokens": max(count(sent, "completion_tokens"), rest),
        "reasoning_tokens": count(outward, "reasoning_tokens"),
    }
    usage = replace(earlier, **{kind: tokens for kind, tokens in counts.items() if tokens})
    return replace(usage, charged_usd=_charged(sent)) if "cost" in sent else usage


def _charged(sent: Json) -> float | None:
    """OpenRouter's figure. With a provider key of the user's own, that is only its fee."""
    amounts = [sent["cost"]]
    if sent.get("is_byok"):
        amounts.append((sent.get("cost_details") or {}).get("upstream_inference_cost"))
    sound = all(isinstance(amount, int | float) and 0 <= amount < 1e6 for amount in amounts)
    return float(sum(amounts)) if sound else None


def _tokens(size: int) -> int:
    return int(-(-size // BYTES_A_TOKEN))


def _string(value: Any) -> str:
    if not isinstance(value, str):
        raise TypeError
    return value


def _join(pieces: list[str]) -> str:
    """Also mends a character whose halves came in two chunks."""
    if (text := "".join(pieces)).isascii():
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
