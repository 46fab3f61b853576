"""A scripted model behind OpenAI's chat API on loopback, as strict about history as a real one.

    endpoint.script("fix it", call("read_file", path="a.py"), "Done.")

A conversation follows the script whose marker is in its opening user messages, one step for
each request. A step is text, a call, a list of calls, a Reply, or a function (which may be async)
from the request to one of those.
"""

import asyncio
import inspect
import itertools
import json
from contextlib import suppress
from dataclasses import dataclass, field

import msgspec
from aiohttp import web


@dataclass(frozen=True)
class Call:
    name: str
    arguments: str


def call(name, /, **arguments):
    return Call(name, json.dumps(arguments))


@dataclass
class Reply:
    text: str = ""
    calls: list = field(default_factory=list)
    usage: tuple | dict | None = (100, 10)  # input and output tokens; None sends no usage
    finish: str | None = None
    deltas: list | None = None  # sent as they are, in place of `text` and `calls`
    hold: asyncio.Event | None = None  # the stream stays open after its content until this is set
    cut: bool = False  # the connection drops after its content
    pause: float = 0.0  # seconds between chunks
    status: int = 200  # any other makes `text` the error's message
    headers: dict = field(default_factory=dict)


@dataclass
class Request:
    body: dict
    headers: dict
    size: int
    marker: str | None = None

    @property
    def messages(self):
        return self.body["messages"]

    @property
    def prompt_bytes(self):
        """Of what a provider counts as input."""
        parts = [self.body[key] for key in ("messages", "tools") if key in self.body]
        return sum(len(msgspec.json.encode(part)) for part in parts)

    @property
    def tools(self):
        return [tool["function"]["name"] for tool in self.body.get("tools", [])]

    @property
    def last(self):
        return text_of(self.messages[-1])

    @property
    def system(self):
        return "".join(text_of(m) for m in self.messages if m["role"] == "system")

    @property
    def history(self):
        return "\n".join(text_of(m) for m in self.messages if m["role"] != "system")

    @property
    def results(self):
        return [text_of(m) for m in self.messages if m["role"] == "tool"]


def text_of(message):
    content = message.get("content") or ""
    return content if isinstance(content, str) else "".join(p.get("text", "") for p in content)


def fault_in(messages):
    """What a real provider would refuse in this history."""
    open_calls = []
    for message in messages:
        if message["role"] == "tool":
            if message["tool_call_id"] not in open_calls:
                return f"a result without a call: {message['tool_call_id']}"
            open_calls.remove(message["tool_call_id"])
            continue
        if open_calls:
            break
        if not message.get("content") and not message.get("tool_calls"):
            return f"an empty {message['role']} message"
        for tool_call in message.get("tool_calls") or ():
            open_calls.append(tool_call["id"])
            with suppress(ValueError):
                if isinstance(json.loads(tool_call["function"]["arguments"]), dict):
                    continue
            return "arguments that are not a JSON object"
    if open_calls:
        return f"calls without a result: {open_calls}"
    return "the last message is the model's own" if messages[-1]["role"] == "assistant" else None


class Endpoint:
    def __init__(self):
        self.requests = []
        self.faults = []  # invalid histories and requests past the end of a script
        self._scripts = {}
        self._ids = itertools.count(1)
        self._arrived = asyncio.Condition()

    def script(self, marker, *steps, then=None):
        """`then` answers every request after the steps. The longest matching marker wins."""
        self._scripts[marker] = itertools.chain(steps, itertools.repeat(then))

    def seen(self, marker):
        return [request for request in self.requests if request.marker == marker]

    async def until(self, marker, count=1):
        """Wait for a script's nth request, and return it."""
        async with asyncio.timeout(30), self._arrived:
            await self._arrived.wait_for(lambda: len(self.seen(marker)) >= count)
        return self.seen(marker)[count - 1]

    async def __aenter__(self):
        app = web.Application(client_max_size=2**28)
        app.router.add_post("/v1/chat/completions", self._complete)
        self._runner = web.AppRunner(app, handler_cancellation=True, shutdown_timeout=0.01)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0, backlog=2048).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}/v1"
        return self

    async def __aexit__(self, *_):
        await self._runner.cleanup()

    async def _complete(self, http):
        raw = await http.read()
        request = Request(json.loads(raw), dict(http.headers), len(raw))
        opening = itertools.takewhile(lambda m: m["role"] != "assistant", request.messages)
        first = "".join(text_of(m) for m in opening if m["role"] == "user")
        request.marker = max((m for m in self._scripts if m in first), key=len, default=None)
        self.requests.append(request)
        async with self._arrived:
            self._arrived.notify_all()
        reply = await self._next_reply(request)
        if reply.status != 200:
            error = {"error": {"message": reply.text}}
            return web.json_response(error, status=reply.status, headers=reply.headers)
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        with suppress(ConnectionError):
            await response.prepare(http)
            async for chunk in self._chunks(request, reply):
                head = {"id": "c", "object": "chat.completion.chunk", "created": 1, "model": "m"}
                await response.write(f"data: {json.dumps(head | chunk)}\n\n".encode())
            await response.write(b"data: [DONE]\n\n")
        return response

    async def _next_reply(self, request):
        fault = fault_in(request.messages)
        step = None if fault or request.marker is None else next(self._scripts[request.marker])
        if step is None:
            self.faults.append(fault or f"no step for {request.marker!r}: {request.last[:300]}")
            return Reply(self.faults[-1], status=400)
        if callable(step):
            step = step(request)
        if inspect.isawaitable(step):
            step = await step
        if isinstance(step, str):
            return Reply(step)
        if isinstance(step, Reply):
            return step
        return Reply(calls=[step] if isinstance(step, Call) else step)

    async def _chunks(self, request, reply):
        for delta in self._deltas(reply) if reply.deltas is None else reply.deltas:
            yield {"choices": [{"index": 0, "delta": delta}]}
            if reply.pause:
                await asyncio.sleep(reply.pause)
        if reply.cut:
            raise asyncio.CancelledError
        if reply.hold:
            await reply.hold.wait()
        finish = reply.finish or ("tool_calls" if reply.calls else "stop")
        yield {"choices": [{"index": 0, "delta": {}, "finish_reason": finish}]}
        if (usage := reply.usage) and request.body.get("stream_options", {}).get("include_usage"):
            if isinstance(usage, tuple):
                usage = {"prompt_tokens": usage[0], "completion_tokens": usage[1]}
            total = usage["prompt_tokens"] + usage["completion_tokens"]
            yield {"choices": [], "usage": {"total_tokens": total, **usage}}

    def _deltas(self, reply):
        for start in range(0, len(reply.text), 16):
            yield {"content": reply.text[start : start + 16]}
        for index, item in enumerate(reply.calls):
            half = len(item.arguments) // 2
            opening = {"name": item.name, "arguments": item.arguments[:half]}
            head = {"index": index, "id": f"call_{next(self._ids)}", "type": "function"}
            yield {"tool_calls": [head | {"function": opening}]}
            rest = {"index": index, "function": {"arguments": item.arguments[half:]}}
            yield {"tool_calls": [rest]}
