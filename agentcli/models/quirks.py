"""Ways in which a provider departs from OpenAI's format: known ahead, or learnt from a refusal."""

import re
from enum import Flag, auto

from msgspec.structs import replace

from agentcli.models.model import Model
from agentcli.models.route import UNUSABLE, RouteError


class Quirk(Flag):
    ALTERNATES = auto()  # a user message may follow neither a tool result nor another one
    SHORT_IDS = auto()  # call ids are nine letters or digits
    CACHE_MARKS = auto()  # caches only up to a mark in the request
    TEXT_CALLS = auto()
    NO_STREAM_OPTIONS = auto()
    COMPLETION_TOKENS = auto()  # the newer name of max_tokens
    NO_REASONING_BACK = auto()
    NEEDS_REASONING = auto()  # every reply in a history must have some, another model's too
    STRICT_UNLESS_TOLD = auto()  # would make the model fill every optional argument
    STALE_SIGNATURES = auto()  # true of one conversation, so it is not kept for the model


_REFUSALS = {
    Quirk.ALTERNATES: r"\buser\b.{0,40}(after|follow).{0,30}\btool|roles? must alternate"
    r"|expected last role|successive user",
    Quirk.SHORT_IDS: r"tool call id.*length (of )?9",
    Quirk.TEXT_CALLS: r"does not support tools|enable-auto-tool-choice|requires --jinja",
    Quirk.NO_STREAM_OPTIONS: r"stream_options",
    Quirk.COMPLETION_TOKENS: r"use .?max_completion_tokens",
    Quirk.NO_REASONING_BACK: r"reasoning(_content)?\b.{0,60}(unsupported|not (permitted|allowed))",
    Quirk.NEEDS_REASONING: r"reasoning_content.{0,40}(must be passed back|is missing)",
    Quirk.STALE_SIGNATURES: r"(invalid|corrupted) \W?(thought )?signature"  # Anthropic, Gemini
    r"|blocks in the latest assistant message cannot be modified"
    r"|invalid_encrypted_content|encrypted content.{0,99}could not be|\brs_\w+.{0,60}"  # OpenAI
    r"(not found|without its required)",
}
_EFFORT_REFUSAL = (
    r"reasoning[ _.]?effort|output_config.effort|effort (parameter|level)|effort=|budget_tokens"
    r"|unsupported value: .(none|minimal|xhigh|max)\b|reasoning is mandatory"  # OpenAI, OpenRouter
    r"|thinking[ _](level|budget)|only works in thinking mode"  # Gemini
    r"|(reasoning|think) value|does not support thinking"  # Ollama
)
_NEXT_EFFORT = {"none": "minimal", "minimal": "low", "max": "xhigh", "xhigh": "high"}


def known(model: Model) -> Quirk:
    quirks = Quirk.TEXT_CALLS if model.text_calls else Quirk(0)
    if re.search(r"(mi[sx]|dev?s|codes|magis|minis|pix)tral", model.id, re.IGNORECASE):
        quirks |= Quirk.ALTERNATES | Quirk.SHORT_IDS
    takes_marks = model.route == "litellm" or model.provider == "openrouter"
    if model.provider == "anthropic" or (takes_marks and "claude" in model.id):
        quirks |= Quirk.CACHE_MARKS
    if model.provider == "deepseek":
        quirks |= Quirk.NEEDS_REASONING
    if model.provider in ("openai", "azure") and model.route == "litellm":
        quirks |= Quirk.STRICT_UNLESS_TOLD  # litellm sends reasoning models to the Responses API
    return quirks


def shown_by(error: RouteError) -> Quirk:
    return Quirk(sum(quirk.value for quirk, words in _REFUSALS.items() if _says(error, words)))


def with_other_effort(model: Model, error: RouteError) -> Model | None:
    """If its effort was refused: the model at the next one towards the middle, or at its own."""
    if model.reasoning_effort and _says(error, _EFFORT_REFUSAL):
        return replace(model, reasoning_effort=_NEXT_EFFORT.get(model.reasoning_effort))
    return None


def _says(error: RouteError, pattern: str) -> bool:
    refused = error.status in (400, 404, 422, 500, UNUSABLE)
    return refused and bool(re.search(pattern, error.detail[:4000], re.IGNORECASE))
