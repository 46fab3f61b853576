"""What a run's history is made of. These types are stored, so fields are only ever added."""

from enum import StrEnum
from typing import Any

from msgspec import Struct


class Role(StrEnum):
    """Who a message is from. Providers see every role but ASSISTANT and TOOL as `user`."""

    USER = "user"  # the person, or the parent that set the goal
    ASSISTANT = "assistant"
    TOOL = "tool"
    REPORT = "report"  # results and alerts of subagents
    NOTE = "note"  # the runtime's own words
    WAKE = "wake"  # opens one wake of a scheduled run
    SUMMARY = "summary"  # stands in for the messages that compaction set aside


class ToolCall(Struct, frozen=True, omit_defaults=True):
    id: str
    name: str
    arguments: str  # as the model wrote them, so possibly not valid JSON
    extra: dict[str, Any] = {}  # provider fields that must come back, such as a signature


class Image(Struct, frozen=True):
    media_type: str
    base64: str


class Message(Struct, frozen=True, omit_defaults=True):
    role: Role
    text: str = ""
    images: tuple[Image, ...] = ()

    # ASSISTANT
    calls: tuple[ToolCall, ...] = ()
    reasoning: str = ""
    extra: dict[str, Any] = {}  # provider fields that must come back, such as thinking blocks
    issuer: str = ""  # the provider that the `extra` of this message and its calls belongs to

    # TOOL. Results are kept in the order in which they finished, not the order of the calls.
    call_id: str = ""
    failed: bool = False
    summary: str = ""  # a few words for the screen, such as "120 lines"
    diff: str = ""  # a unified diff for the screen; never sent to a model

    # TOOL and REPORT: the runs whose results this message delivers.
    reports: tuple[str, ...] = ()

    # SUMMARY: how many of the messages just before it stay in the context. Its `extra` holds
    # what the next summary starts from.
    keeps: int = 0

    # A rewind: the messages from this position up to here have left the conversation.
    back_to: int | None = None


class Usage(Struct, frozen=True, omit_defaults=True):
    """Tokens of one model call."""

    input_tokens: int = 0  # all of them, cache reads and writes included
    cached_tokens: int = 0
    cache_write_tokens: int = 0
    output_tokens: int = 0  # all of them, reasoning included
    reasoning_tokens: int = 0
    estimated: bool = False  # the provider sent no count
    charged_usd: float | None = None  # where the provider says. The ledger keeps only the cost.
