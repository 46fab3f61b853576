"""A Session as a test uses it: its events are kept, and can be waited for."""

import asyncio

from agentcli.events import ROOT
from agentcli.runtime.signal import Signal


class Driver:
    def __init__(self, session):
        self.session = session
        self.events = []
        self._changed = Signal()
        session.subscribe(self._on_event)
        session.start()

    def __getattr__(self, name):
        return getattr(self.session, name)

    async def until(self, condition):
        async with asyncio.timeout(30):
            await self._changed.until(condition)
        return condition()

    async def reaches(self, run_id, status):
        await self.until(lambda: any((r.id, r.status) == (run_id, status) for r in self.runs()))
        return self.run(run_id)

    async def question(self, count=1):
        await self.until(lambda: len(self.questions()) >= count)
        return self.questions()[count - 1]

    async def settled(self):
        async with asyncio.timeout(30):
            await self.session.settled()
        return self.run(ROOT)

    async def ask(self, text):
        """Send a prompt, and return the root once everything has come to rest."""
        self.send(text)
        return await self.settled()

    async def history(self, run_id=ROOT):
        return "\n".join(message.text for message in await self.transcript(run_id))

    def statuses(self):
        return {run.id: run.status for run in self.runs()[1:]}

    def _on_event(self, event):
        self.events.append(event)
        self._changed.fire()
