"""One of the editor's threads: its session, from opening through each turn to closing."""

import asyncio
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

from acp import schema
from msgspec.structs import replace

from agentcli.acp import choices
from agentcli.acp.editor import Editor
from agentcli.acp.questions import Questions
from agentcli.acp.updates import Updates
from agentcli.api.answering import Answering
from agentcli.config.options import Options
from agentcli.config.trust import trust, untrusted
from agentcli.errors import AgentError, UsageError
from agentcli.events import ROOT, Status
from agentcli.messages import Image
from agentcli.runtime.session import Session


class _Opened(NamedTuple):
    session: Session
    updates: Updates
    answering: Answering


class Conversation:
    def __init__(self, editor: Editor, options: Options) -> None:
        self._editor = editor
        self._options = options
        self._questions = Questions(editor)
        self._held_back = untrusted(options.folder)
        self._opened: _Opened | None = None
        self._changing = asyncio.Lock()  # held while the session may be swapped for a trusted one
        self._cancels = 0

    async def open(self) -> None:
        """An editor can be asked about trust only in a session that it knows, so that waits."""
        try:
            await self._open()
        except UsageError:
            # What is held back may be the very model. The first prompt tries again.
            if not self._held_back or self._options.resume:
                raise

    def choices(self) -> dict[str, Any]:
        return choices.offered(self._opened.session) if self._opened else {}

    async def replay(self) -> None:
        await (await self._open()).updates.replay()
        await self._editor.flush()

    async def choose(self, name: str, value: str) -> None:
        async with self._changing:
            session = (await self._open()).session
            if name == choices.MODE:
                session.set_mode(value)
            elif name == choices.MODEL:
                session.set_model(value)
            else:
                raise UsageError(f"There is no option {name!r}. Choose mode or model.")
            self._options = replace(
                self._options, overrides=self._options.overrides | {name: value}
            )
            self._show_choices(session)
        await self._editor.flush()

    async def turn(self, text: str, quoted: str, images: Sequence[Image]) -> schema.StopReason:
        """It lasts until the subagents have reported too. Only sleeping runs outlive it."""
        cancels = self._cancels
        self._editor.start()
        try:
            async with self._changing:
                if not await self._settle_trust() or self._cancels != cancels:
                    return "cancelled"
                session, _, answering = await self._open()
            if self._cancels != cancels:
                return "cancelled"
            reply = f"{text}\n\n{quoted}" if quoted else text
            if not self._questions.take_reply(reply) or images:  # an answer holds only words
                session.send(text, images=images, quoted=quoted)
            await self._rest(session)
            if self._cancels != cancels:
                await session.settled(wakes=False)
                return "cancelled"
            if failure := answering.failure:
                answering.failure = None
                raise AgentError(f"A question could not be put to you, so all stopped: {failure}")
            await self._show_usage(session)
            return self._reason(session)
        except asyncio.CancelledError:  # the request was withdrawn, or the editor has gone
            self.cancel()
            raise
        finally:
            if not (task := asyncio.current_task()) or not task.cancelling():
                await self._editor.flush()

    def cancel(self) -> None:
        """All of it stops, since an editor has no other way to stop a subagent."""
        self._cancels += 1
        if self._opened:
            self._opened.session.stop_all()

    async def close(self) -> None:
        self._cancels += 1
        try:
            if self._opened:
                await self._opened.session.close()
        finally:
            self._editor.close()

    async def _open(self) -> _Opened:
        if self._opened:
            return self._opened
        session = await Session.open(self._options)
        if session.folder != self._options.folder:
            await session.close()
            raise UsageError(f"That session belongs to {session.folder}. Open that folder.")
        updates = Updates(session, self._editor)
        session.subscribe(updates.on_event)
        answering = Answering(session, partial(self._questions.ask, updates))
        self._opened = _Opened(session, updates, answering)
        if not session.resumed:  # or its sleepers would wake with nobody watching
            session.start()
        return self._opened

    async def _settle_trust(self) -> bool:
        """False if the turn was cancelled meanwhile."""
        if not self._held_back:
            return True
        folder, trusted = self._options.folder, True
        if lines := untrusted(folder):  # unless another thread has asked since
            if (answer := await self._questions.trust(lines)) is None:
                return False
            if trusted := answer:
                if untrusted(folder) != lines:
                    raise UsageError("The folder's settings changed meanwhile. Send it again.")
                trust(folder)
        self._held_back = []
        if trusted and self._opened:
            session, self._opened = self._opened.session, None
            await session.close()
        self._show_choices((await self._open()).session)
        return True

    async def _rest(self, session: Session) -> None:
        waits = [
            asyncio.create_task(session.settled(wakes=False)),
            asyncio.create_task(self._questions.in_thread.wait()),
        ]
        try:
            await asyncio.wait(waits, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for wait in waits:
                wait.cancel()

    def _reason(self, session: Session) -> schema.StopReason:
        root = session.run(ROOT)
        if root.status.live or root.status is Status.COMPLETED:
            return "end_turn"
        if root.status in (Status.CANCELLED, Status.INTERRUPTED):
            return "cancelled"
        if root.status is not Status.BUDGET_EXCEEDED:
            raise AgentError(root.activity)
        self._editor.say(root.activity)
        return "max_turn_requests" if root.limit == "turns" else "max_tokens"

    def _show_choices(self, session: Session) -> None:
        options = choices.offered(session)["config_options"]
        self._editor.post(schema.CurrentModeUpdate(current_mode_id=session.mode))
        self._editor.post(schema.ConfigOptionUpdate(config_options=options))

    async def _show_usage(self, session: Session) -> None:
        context, spent = await session.context(), session.stats().total
        cost = None if spent.unpriced else schema.Cost(amount=spent.cost_usd, currency="USD")
        self._editor.post(schema.UsageUpdate(used=context.tokens, size=context.window, cost=cost))
