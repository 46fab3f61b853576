"""What the person has sent before, kept between sessions for the Up key."""

import re
from collections.abc import Sequence
from functools import cached_property

from agentcli.models.providers import provider_of_key
from agentcli.store import typed

MAX_SAVED = 20_000  # characters; a longer message is recalled only in its own session

_TOKEN = re.compile(r"[\w.-]{24,}")


class History:
    def __init__(self) -> None:
        self._back = 0  # how many entries before the draft
        self._draft = ""

    def add(self, text: str, keys: Sequence[str], session: str) -> None:
        """A text with one of `keys` in it, or what looks like a key, is not written down."""
        self._back = 0
        if self._entries[-1:] == [text]:
            return
        self._entries.append(text)
        secret = text.startswith("/login ") or any(map(provider_of_key, _TOKEN.findall(text)))
        if len(text) <= MAX_SAVED and not secret and not any(key in text for key in keys):
            typed.add(text, session)

    def search(self, query: str) -> list[str]:
        """Those that have every word of the query, the newest first."""
        words, entries = query.casefold().split(), dict.fromkeys(reversed(self._entries))
        return [text for text in entries if all(word in text.casefold() for word in words)]

    def step(self, back: int, current: str) -> str | None:
        """The entry that many steps back or forward, where the newest is the unsent draft."""
        if not 0 <= self._back + back <= len(self._entries):
            return None
        if not self._back:
            self._draft = current
        self._back += back
        return self._entries[-self._back] if self._back else self._draft

    @cached_property
    def _entries(self) -> list[str]:
        return [text for text, _ in typed.load()]
