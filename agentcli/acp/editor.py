"""The line to the editor for one session: updates in order, and questions after them."""

import asyncio
import os
from collections.abc import Awaitable, Hashable, Sequence
from contextlib import suppress
from typing import Any, TypeVar

import acp
from acp import schema

PAUSE = 0.03  # seconds between batches, in which a newer update can take an older one's place

T = TypeVar("T")
Chunk = schema.AgentMessageChunk | schema.AgentThoughtChunk | schema.UserMessageChunk


class Editor:
    def __init__(self, client: acp.Client, session_id: str, has_forms: bool) -> None:
        self.session_id = session_id
        self.has_forms = has_forms
        self._client = client
        self._waiting: dict[Hashable, Any] = {}
        self._posted = asyncio.Event()
        self._sending = asyncio.Lock()
        self._pump: asyncio.Task[None] | None = None

    def new_id(self) -> str:
        """Random, since an editor may still show ids from an earlier process."""
        return os.urandom(6).hex()

    def start(self) -> None:
        """Until the editor knows the session's id, it could place no update."""
        self._pump = self._pump or asyncio.create_task(self._keep_sending())

    def close(self) -> None:
        if self._pump:
            self._pump.cancel()

    def post(self, update: object, topic: Hashable = None) -> None:
        """One with the `topic` of another that still waits replaces it."""
        self._waiting.pop(topic, None)
        self._waiting[topic or object()] = update
        self._posted.set()

    def write(self, kind: type[Chunk], text: str, message_id: str) -> None:
        last = next(reversed(self._waiting.values()), None)
        same = isinstance(last, kind) and last.message_id == message_id
        if same and last and isinstance(last.content, schema.TextContentBlock):
            last.content.text += text
        else:
            self.post(kind(content=schema.TextContentBlock(text=text), message_id=message_id))

    def say(self, text: str) -> None:
        """Words of the runtime's own, set apart from the model's."""
        self.write(schema.AgentMessageChunk, f"\n\n{text}\n\n", self.new_id())

    async def flush(self) -> None:
        async with self._sending:
            batch, self._waiting = self._waiting, {}
            with suppress(ConnectionError):  # the editor has gone, and we are about to
                for update in batch.values():
                    await self._client.session_update(session_id=self.session_id, update=update)

    async def permission(
        self, call: schema.ToolCallUpdate, options: Sequence[schema.PermissionOption]
    ) -> str | None:
        """The id of the option that was chosen. None if the turn was cancelled."""
        await self.flush()
        reply = await _reply(
            self._client.request_permission(
                session_id=self.session_id, tool_call=call, options=list(options)
            )
        )
        return reply.outcome.option_id if isinstance(reply.outcome, schema.AllowedOutcome) else None

    async def form(self, message: str, fields: dict[str, Any]) -> dict[str, Any]:
        """What the person filled in. Empty if they would not."""
        await self.flush()
        mode = schema.ElicitationFormSessionMode(
            session_id=self.session_id,
            requested_schema=schema.ElicitationSchema(type="object", properties=fields),
        )
        reply = await _reply(self._client.create_elicitation(message=message, mode=mode))
        return (reply.content or {}) if isinstance(reply, schema.AcceptElicitationResponse) else {}

    async def _keep_sending(self) -> None:
        while True:
            await self._posted.wait()
            self._posted.clear()
            await self.flush()
            await asyncio.sleep(PAUSE)


async def _reply(request: Awaitable[T]) -> T:
    """An editor that has gone has not refused: its question stands until the session closes."""
    with suppress(ConnectionError):
        return await request
    return await asyncio.Future[T]()
