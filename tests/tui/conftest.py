import asyncio
from contextlib import asynccontextmanager

import pytest
from textual import events

from agentcli.config.options import Options
from agentcli.tui import prompt
from agentcli.tui.app import ChatApp
from agentcli.tui.themes import load_palette


class Person:
    """Uses the real app on a real session, through Textual's pilot."""

    def __init__(self, pilot):
        self.pilot, self.app = pilot, pilot.app

    @property
    def text(self):
        return "\n".join(strip.text for strip in self.app.screen._compositor.render_strips())

    def press(self, *keys):
        """All in one burst, as a fast typist's keys arrive."""
        for key in keys:
            name = "space" if key == " " else key
            self.app.post_message(events.Key(name, key if len(key) == 1 else None))

    def paste(self, text):
        self.app.post_message(events.Paste(text))

    def say(self, text):
        self.paste(text)
        self.press("enter")

    async def until(self, test):
        try:
            async with asyncio.timeout(20):
                while not test():
                    if self.app.failure:
                        raise self.app.failure
                    await asyncio.sleep(0.01)
        except TimeoutError:
            raise AssertionError(f"The screen stayed at:\n{self.text}") from None

    async def sees(self, *wanted):
        await self.until(lambda: (text := self.text) and all(each in text for each in wanted))
        return self.text

    async def stops_seeing(self, unwanted):
        await self.until(lambda: unwanted not in self.text)

    def find(self, wanted):
        rows = enumerate(self.text.split("\n"))
        return next((row.index(wanted), y) for y, row in rows if wanted in row)

    async def click(self, wanted, button=1):
        """Once the screen has stopped moving, as a person would."""
        before = None
        while before != (before := await self.sees(wanted) and self.find(wanted)):
            await self.until(lambda: self.app.pace.painted)
            await self.pilot.pause()
        await self.pilot.click(offset=self.find(wanted), button=button)


@pytest.fixture(autouse=True)
def brisk(monkeypatch):
    """Shorter pauses before a prompt takes the keyboard and a letter counts as its answer."""
    monkeypatch.setattr(prompt, "PAUSE", 0.1)
    monkeypatch.setattr(prompt, "HOLD", 0.15)


@pytest.fixture
def palette():
    return load_palette("dark")


@pytest.fixture
def launch(project, palette):
    """Open the chat, whether or not a model is configured."""

    @asynccontextmanager
    async def start(*, size=(120, 36), **options):
        app = ChatApp(Options(**{"folder": project} | options), palette)
        try:
            async with app.run_test(size=size) as pilot:
                yield Person(pilot)
        finally:
            await app.close_session()
        if app.failure:
            raise app.failure

    return start


@pytest.fixture
def chat(launch, configure):
    """Open the chat on the scripted endpoint."""
    return launch
