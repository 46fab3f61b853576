"""A caller that records what the model layer tells it, and short ways to write a history."""

import asyncio
from contextlib import asynccontextmanager

from agentcli.messages import Message, Role, ToolCall
from agentcli.models.model import Request, ToolSpec
from agentcli.models.retries import Patience

QUICK = Patience(total=5, first_backoff=0.005, longest_backoff=0.05, before_fallback=0.015)
READ = ToolSpec(
    "read_file",
    "Read a file.",
    {"type": "object", "properties": {"path": {"type": "string"}}, "required": ["path"]},
)


def user(text, **fields):
    return Message(Role.USER, text, **fields)


def result(call_id, text, **fields):
    return Message(Role.TOOL, text, call_id=call_id, **fields)


def asking(*ids, arguments="{}"):
    return Message(Role.ASSISTANT, calls=tuple(ToolCall(i, "read_file", arguments) for i in ids))


class Recorder:
    def __init__(self):
        self.reserved, self.settled, self.waits = [], [], []
        self.text = self.reasoning = ""
        self.streaming, self.has_waited = asyncio.Event(), asyncio.Event()

    async def reserve(self, model, request_bytes):
        assert len(self.reserved) == len(self.settled)
        self.reserved.append(request_bytes)
        return model.max_output_tokens

    def settle(self, model, usage):
        self.settled.append(usage)
        assert len(self.reserved) == len(self.settled)

    def stream(self, text, *, reasoning):
        if reasoning:
            self.reasoning += text
        else:
            self.text += text
        self.streaming.set()

    def drop_stream(self):
        self.text = self.reasoning = ""

    @asynccontextmanager
    async def waiting(self, reason):
        self.waits.append(reason)
        self.has_waited.set()
        yield


class Bench:
    def __init__(self, models, announced):
        self.models, self.announced = models, announced
        self.caller = Recorder()

    async def ask(self, *history, on=("main",), caller=None, tools=(READ,), **fields):
        messages = [user(m) if isinstance(m, str) else m for m in history]
        request = Request(
            [self.models.resolve(n) for n in on], "Be brief.", messages, tools, **fields
        )
        caller = caller or self.caller
        try:
            return await self.models.complete(request, caller)
        finally:
            assert len(caller.reserved) == len(caller.settled)
