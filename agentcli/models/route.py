"""What every route is: one OpenAI-style request in, OpenAI-style chunks out."""

from collections.abc import Callable
from typing import Any, Protocol

from agentcli.models.model import Caller, Model

Json = dict[str, Any]
Receive = Callable[[list[Json]], None]

DONE: Json = {"done": True}  # the chunk that stands for `data: [DONE]`

# Statuses for failures that HTTP has none for.
UNREACHABLE = -1  # no connection was made
BROKEN = -2  # the stream or its worker ended early
SILENT = -3
UNUSABLE = -4  # trying again cannot help, and the detail is a whole sentence


class RouteError(Exception):
    """One attempt failed. The detail is the provider's own, so it may quote a key."""

    def __init__(self, status: int, detail: str, retry_after: float | None = None) -> None:
        super().__init__(status)
        self.status = status
        self.detail = detail
        self.retry_after = retry_after


class Route(Protocol):
    def warm(self) -> None:
        """Begin to get ready, without waiting."""

    async def ready(self, caller: Caller) -> None: ...

    async def stream(self, model: Model, key: str | None, body: Json, receive: Receive) -> None:
        """Call `receive` once the provider accepts the request, then with chunks as they come."""

    async def close(self) -> None: ...
