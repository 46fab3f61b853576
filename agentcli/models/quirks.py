"""Ways in which a provider departs from OpenAI's format: known ahead, or learnt from a refusal."""

import re
from enum import Flag, auto

from agentcli.models.model import Model
from agentcli.models.route import RouteError


class Quirk(Flag):
    ALTERNATES = auto()  # a user message may follow neither a tool result nor another one
    SHORT_IDS = auto()  # call ids are nine letters or digits
    CACHE_MARKS = auto()  # caches only up to a mark in the request
    TEXT_CALLS = auto()
    NO_STREAM_OPTIONS = auto()
    COMPLETION_TOKENS = auto()  # the newer name of max_tokens
    NO_REASONING_BACK = auto()


_REFUSALS = {
    Quirk.ALTERNATES: r"\buser\b.{0,40}(after|follow).{0,30}\btool|roles? must alternate"
    r"|expected last role|successive user",
    Quirk.SHORT_IDS: r"tool call id.*length (of )?9",
    Quirk.TEXT_CALLS: r"does not support tools|enable-auto-tool-choice|requires --jinja",
    Quirk.NO_STREAM_OPTIONS: r"stream_options",
    Quirk.COMPLETION_TOKENS: r"use .?max_completion_tokens",
    Quirk.NO_REASONING_BACK: r"reasoning(_content)?\b.{0,60}(unsupported|not (permitted|allowed))",
}


def known(model: Model) -> Quirk:
    quirks = Quirk.TEXT_CALLS if model.text_calls else Quirk(0)
    if re.search(r"(mi[sx]|dev?s|codes|magis|minis|pix)tral", model.id, re.IGNORECASE):
        quirks |= Quirk.ALTERNATES | Quirk.SHORT_IDS
    takes_marks = model.route == "litellm" or model.provider == "openrouter"
    if model.provider == "anthropic" or (takes_marks and "claude" in model.id):
        quirks |= Quirk.CACHE_MARKS
    return quirks


def shown_by(error: RouteError) -> Quirk:
    quirks = Quirk(0)
    if error.status in (400, 422, 500):
        for quirk, pattern in _REFUSALS.items():
            if re.search(pattern, error.detail[:4000], re.IGNORECASE):
                quirks |= quirk
    return quirks
