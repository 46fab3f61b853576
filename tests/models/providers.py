"""Anthropic's, Gemini's and OpenAI's own formats on loopback.

Each plays one story: think, call read_file twice, and answer once the results are back. A word
in the first message asks for something else: `hold`, `cut`, `uncounted`, `long` or `overloaded`.
A test that sets `step` chooses each reply itself. What breaks a rule in rules.py is refused.
"""

import asyncio
import base64
import json
from contextlib import suppress
from dataclasses import dataclass

from aiohttp import web

from tests.endpoint import Call, call
from tests.models import rules

SIGNATURE = "c2lnbmVkK2J5L3RoZQ=="
THOUGHT = ["I should ", "read both."]
ANSWER = ["The port ", "is 8431."]
PATHS = ["a.py", "b.py"]


@dataclass
class Turn:
    calls: list
    words: list
    thought: list
    signature: str = SIGNATURE
    serial: str = ""  # keeps ids apart


def story(turns, wish):
    if "tools" in wish and sum(turn.get("role") != "system" for turn in turns) == 1:
        return Turn([call("read_file", path=path) for path in PATHS], [], THOUGHT)
    return Turn([], ["word "] * 200 if "long" in wish else ANSWER, [])


def anthropic(body, wish, turn):
    def block(index, start, *deltas):
        yield {"type": "content_block_start", "index": index, "content_block": start}
        for delta in deltas:
            yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}

    usage = {"input_tokens": 1000, "cache_read_input_tokens": 9000, "output_tokens": 1}
    usage["cache_creation_input_tokens"] = 500 if "write" in wish else 0
    head = {"id": "msg_1", "type": "message", "role": "assistant", "model": body["model"]}
    yield {"type": "message_start", "message": head | {"content": [], "usage": usage}}
    yield {"type": "ping"}
    if calls := turn.calls:
        thoughts = [{"type": "thinking_delta", "thinking": piece} for piece in turn.thought]
        signature = {"type": "signature_delta", "signature": turn.signature}
        yield from block(0, {"type": "thinking", "thinking": ""}, *thoughts, signature)
        yield from block(1, {"type": "redacted_thinking", "data": "sealed"})
        for index, asked in enumerate(calls, 2):
            start = {"type": "tool_use", "id": f"toolu_{turn.serial}{index}", "input": {}}
            start["name"] = asked.name
            pieces = ["", asked.arguments[:5], asked.arguments[5:]]
            deltas = ({"type": "input_json_delta", "partial_json": piece} for piece in pieces)
            yield from block(index, start, *deltas)
    else:
        deltas = ({"type": "text_delta", "text": piece} for piece in turn.words)
        yield from block(0, {"type": "text", "text": ""}, *deltas)
    yield None
    stop = {"stop_reason": "tool_use" if calls else "max_tokens" if "limit" in wish else "end_turn"}
    yield {"type": "message_delta", "delta": stop, "usage": {"output_tokens": 100}}
    yield {"type": "message_stop"}


def gemini(body, wish, turn):
    def parts(*parts, **fields):
        candidate = {"content": {"role": "model", "parts": parts}, "index": 0} | fields
        return {"candidates": [candidate], "responseId": "r1"}

    if turn.calls:
        yield from (parts({"text": piece, "thought": True}) for piece in turn.thought)
        first, *others = (
            {"functionCall": {"name": c.name, "args": json.loads(c.arguments)}} for c in turn.calls
        )
        yield parts(first | {"thoughtSignature": turn.signature})
        yield from map(parts, others)
    else:
        yield from (parts({"text": piece}) for piece in turn.words)
    yield None
    usage = {
        "promptTokenCount": 10_000,
        "cachedContentTokenCount": 9000,
        "candidatesTokenCount": 60,
        "thoughtsTokenCount": 40,
        "totalTokenCount": 10_100,
    }
    last = parts({"text": ""}, finishReason="MAX_TOKENS" if "limit" in wish else "STOP")
    yield last if "uncounted" in wish else last | {"usageMetadata": usage}


def chat(body, wish, turn):
    def chunk(delta, finish=None):
        return head | {"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}

    head = {"id": "c", "object": "chat.completion.chunk", "created": 1, "model": body["model"]}
    if calls := turn.calls:
        yield from (chunk({"reasoning_content": piece}) for piece in turn.thought)
        for index, asked in enumerate(calls):
            opening = {"id": f"call_{turn.serial}{index}", "type": "function", "index": index}
            function = {"name": asked.name, "arguments": asked.arguments[:5]}
            yield chunk({"tool_calls": [opening | {"function": function}]})
            yield chunk(
                {"tool_calls": [{"index": index, "function": {"arguments": asked.arguments[5:]}}]}
            )
    else:
        yield from (chunk({"content": piece}) for piece in turn.words)
    yield None
    yield chunk({}, "tool_calls" if calls else "length" if "limit" in wish else "stop")
    if "uncounted" not in wish and body.get("stream_options", {}).get("include_usage"):
        usage = {"prompt_tokens": 10_000, "completion_tokens": 100, "total_tokens": 10_100}
        usage["prompt_tokens_details"] = {"cached_tokens": 9000}
        yield head | {"choices": [], "usage": usage}
    yield "[DONE]"


def responses(body, wish, turn):
    """The API to which litellm sends OpenAI's reasoning models."""
    output = []

    def item(done, empty, kind, pieces):
        place = {"output_index": len(output), "item_id": done["id"]}
        yield {"type": "response.output_item.added", "item": done | empty} | place
        for piece in pieces:
            delta = {"delta": piece, "content_index": 0, "summary_index": 0}
            yield {"type": f"response.{kind}.delta"} | delta | place
        yield {"type": "response.output_item.done", "item": done} | place
        output.append(done)

    head = {"id": "resp_1", "object": "response", "created_at": 1, "model": body["model"]}
    yield {"type": "response.created", "response": head | {"status": "in_progress", "output": []}}
    if turn.calls:
        summary = [{"type": "summary_text", "text": "".join(turn.thought)}]
        thought = {"type": "reasoning", "id": f"rs_{turn.serial}1", "summary": summary}
        sealed = thought | {"encrypted_content": turn.signature}
        yield from item(sealed, {"summary": []}, "reasoning_summary_text", turn.thought)
        for index, asked in enumerate(turn.calls):
            key = f"{turn.serial}{index}"
            sent = {"type": "function_call", "id": f"fc_{key}", "call_id": f"call_{key}"}
            sent |= {"name": asked.name, "arguments": asked.arguments, "status": "completed"}
            yield from item(sent, {"arguments": ""}, "function_call_arguments", [asked.arguments])
    else:
        text = {"type": "output_text", "text": "".join(turn.words), "annotations": []}
        message = {"type": "message", "id": "m1", "role": "assistant", "status": "completed"}
        yield from item(message | {"content": [text]}, {"content": []}, "output_text", turn.words)
    yield None
    usage = {"input_tokens": 10_000, "output_tokens": 100, "total_tokens": 10_100}
    usage["input_tokens_details"] = {"cached_tokens": 9000}
    usage["output_tokens_details"] = {"reasoning_tokens": 40}
    status = "incomplete" if "limit" in wish else "completed"
    whole = head | {"status": status, "output": output, "usage": usage}
    if "limit" in wish:
        whole["incomplete_details"] = {"reason": "max_output_tokens"}
    yield {"type": f"response.{status}", "response": whole}


FORMATS = {
    "/messages": anthropic,
    ":streamGenerateContent": gemini,
    "/chat/completions": chat,
    "/responses": responses,
}


class Providers:
    def __init__(self, strict=True):
        self.strict = strict
        self.step = None  # gives the next reply: text, a call or a list of calls
        self.faults = []
        self.signatures, self.signed = [], {}  # all in order; what each valid one is bound to
        self.bodies, self.headers, self.paths = [], [], []
        self.refusals = []  # (status, body, headers), one for each request until they run out
        self.wishes = []  # likewise, in place of the first message's
        self.hung_up = asyncio.Event()

    async def __aenter__(self):
        app = web.Application(client_max_size=2**28)
        app.router.add_route("*", "/{path:.*}", self._answer)
        self._runner = web.AppRunner(app, handler_cancellation=True, shutdown_timeout=0.01)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0, backlog=2048).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}"
        return self

    async def __aexit__(self, *_):
        await self._runner.cleanup()

    async def _answer(self, http):
        self.paths.append(http.path)
        body = await http.json()
        self.bodies.append(body)
        self.headers.append(http.headers)
        if self.refusals:
            status, error, headers = self.refusals.pop(0)
            return web.json_response(error, status=status, headers=headers)
        turns = body.get("messages") or body.get("contents") or body["input"]
        first = json.dumps(next(turn for turn in turns if turn.get("role") == "user"))
        wish = self.wishes.pop(0) if self.wishes else first
        form = next(form for end, form in FORMATS.items() if http.path.endswith(end))
        try:
            if self.strict:
                getattr(rules, form.__name__)(body, self.signed.get(form, {}))
        except rules.Refused as refusal:
            self.faults.append(str(refusal))
            error = {"type": "invalid_request_error", "code": 400, "message": str(refusal)}
            return web.json_response({"type": "error", "error": error}, status=400)
        turn = self._chosen() if self.step else story(turns, wish)
        if turn.calls:
            bound = self.strict and form is anthropic and list(rules.claude_blocks(body))[-1][1]
            self.signed.setdefault(form, {})[turn.signature] = bound
        self.signatures.append(turn.signature)
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        with suppress(ConnectionError):
            await response.prepare(http)
            for event in form(body, wish, turn):
                if event:
                    await response.write(_framed(event))
                elif "hold" in wish:
                    try:
                        await asyncio.Event().wait()
                    finally:
                        self.hung_up.set()
                elif "overloaded" in wish:
                    error = {"type": "overloaded_error", "message": "Overloaded"}
                    await response.write(_framed({"type": "error", "error": error}))
                    break
                elif "cut" in wish:
                    break
        return response

    def _chosen(self):
        """Its thinking is hidden, as the newer models' is unless an effort is asked for."""
        step, serial = self.step(), f"{len(self.bodies):06}_"
        signature = base64.b64encode(f"signed {serial}".encode()).decode()
        if isinstance(step, str):
            return Turn([], [step], [], signature, serial)
        return Turn([step] if isinstance(step, Call) else step, [], [], signature, serial)


def _framed(event):
    if isinstance(event, str):
        return f"data: {event}\n\n".encode()
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event)}\n\n".encode()
