"""What a failed attempt means, and the one sentence that tells a person what to do."""

import re
import time
from collections.abc import Mapping
from contextlib import suppress
from enum import Enum, auto
from typing import Any

import msgspec

from agentcli.models.model import Model
from agentcli.models.route import BROKEN, SILENT, UNREACHABLE, UNUSABLE, RouteError
from agentcli.text import duration, one_line


class Cause(Enum):
    BUSY = auto()  # a rate limit or an overload: the whole endpoint cools down
    PASSING = auto()
    UNREACHABLE = auto()
    TOO_LONG = auto()
    KEY = auto()
    CREDIT = auto()
    FLAGGED = auto()
    UNKNOWN_MODEL = auto()
    REFUSED = auto()


_TOO_LONG = (
    r"context[ _](length|window|size|limit)"  # OpenAI, vLLM, OpenRouter, llama.cpp, LM Studio
    r"|(prompt|input|request) (is )?too (long|large)"  # Anthropic, Bedrock, Groq, Ollama
    r"|input token count.*exceeds"  # Gemini
    r"|maximum (prompt|model|sequence) length|prompt sequence length"  # xAI, vLLM, mistralrs
    r"|reduce the length|exceeded model token limit|input tokens exceed"  # Groq, Moonshot, OpenAI
    r"|exceeds? (the )?(model's )?(maximum|max) (number of |allowed |input )*tokens"
    r"|range of input length|too many input tokens"  # DashScope, Bedrock
    r"|prompt token count of \d+ exceeds|prompt exceeds max length"  # Copilot, Z.ai
    r"|maximum (allowed )?input length|current length is \d+ while limit"  # OpenRouter, Cerebras
    r"|`inputs` tokens \+ `max_new_tokens` must be"  # TGI
)
_NO_CREDIT = (
    r"insufficient[ _](quota|credits|balance)|usage_limit_reached"  # OpenAI, OpenRouter, DeepSeek
    r"|credit balance is too low|specified (workspace )?api usage limits"  # Anthropic
    r"|used all available credits"  # xAI, with a 403 or a 429
)
_FLAGGED = r"input was flagged|content management policy|content_policy_violation"
_BAD_KEY = r"api[ _-]?key (is )?(not valid|invalid|expired)|(incorrect|invalid)[ _](x-)?api[ _-]key"
_NO_MODEL = r"model_not_found|(invalid|unknown) model|not a valid model|model not (exist|found)"


def cause_of(error: RouteError) -> Cause:
    status = error.status

    def says(pattern: str) -> bool:
        return bool(re.search(pattern, error.detail[:4000], re.IGNORECASE))

    if status < 0:
        causes = {UNREACHABLE: Cause.UNREACHABLE, UNUSABLE: Cause.REFUSED}
        return causes.get(status, Cause.PASSING)
    if status == 402 or says(_NO_CREDIT):
        return Cause.CREDIT
    if status in (400, 403) and says(_FLAGGED):  # its body may quote the user's own words
        return Cause.FLAGGED
    # OpenAI answers 429 to a request that alone is larger than the allowance for a minute.
    if status == 413 or says("request too large" if status == 429 else _TOO_LONG):
        return Cause.TOO_LONG
    if status in (429, 503, 529) or says("overloaded"):
        return Cause.BUSY
    if status in (401, 403) or says(_BAD_KEY):
        return Cause.KEY
    if status == 404 or 300 <= status < 400 or says(_NO_MODEL):
        return Cause.UNKNOWN_MODEL
    return Cause.PASSING if status >= 500 or status in (408, 409) else Cause.REFUSED


def explain(model: Model, error: RouteError) -> str:
    """`error.detail` must be free of keys by now, since shortening it could leave half of one."""
    said = one_line(_message(error.detail), 600 if error.status == UNUSABLE else 300)
    if error.status == UNUSABLE:
        return said
    said = f" ({said.rstrip('.')})" if said else ""
    name, where = model.name, model.endpoint
    match cause_of(error):
        case Cause.BUSY:
            when = f"in {duration(error.retry_after)}" if error.retry_after else "later"
            return f"{where} is too busy for {name}{said}: try again {when}, or use another model."
        case Cause.UNREACHABLE:
            return (
                f"Cannot reach {where} for {name}{said}: check that the server is running, "
                "and your network and base_url."
            )
        case Cause.TOO_LONG:
            return f"The request is too long for {name}{said}: shorten it, or use a larger model."
        case Cause.KEY if model.key_variable:
            return f"{where} refused the key for {name}{said}: check {model.key_variable}."
        case Cause.KEY:
            return (
                f"{where} wants a key for {name}{said}: name the variable that holds it "
                "in the model's api_key_env."
            )
        case Cause.CREDIT:
            return f"The account at {where} is out of credit{said}: top it up, or change model."
        case Cause.FLAGGED:
            return f"The content filter at {where} stopped it{said}: reword it, or change model."
        case Cause.UNKNOWN_MODEL if model.on_ollama:
            wanted = model.served_name
            return f"{where} does not serve {wanted!r}{said}: see `ollama list`, or pull it."
        case Cause.UNKNOWN_MODEL:
            check = "the model's id and base_url" if model.base_url else "the model's id"
            return f"{where} does not serve {model.served_name!r}{said}: check {check}."
        case Cause.PASSING:
            how = {SILENT: "went silent", BROKEN: "broke off"}.get(error.status, "kept failing")
            return f"{name} at {where} {how}{said}: try again, or use another model."
        case Cause.REFUSED:
            return f"{where} refused the request to {name}{said}: check the model's settings."


def retry_after(headers: Mapping[str, str], body: str = "") -> float | None:
    """Seconds that the provider asked for, in any of the ways that providers ask."""
    from email.utils import parsedate_to_datetime

    with suppress(KeyError, ValueError):
        return max(0.0, float(headers["retry-after-ms"]) / 1000)
    with suppress(KeyError, ValueError):
        return max(0.0, float(headers["retry-after"]))
    with suppress(KeyError, ValueError, OverflowError):
        return max(0.0, parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time())
    delay = re.search(r'"retryDelay":\s*"(\d+(?:\.\d+)?)s"', body)  # Gemini
    return float(delay[1]) if delay else None


def _message(detail: str) -> str:
    """The sentence inside an error body, or the title of an error page."""
    if title := re.search(r"<title>([^<]*)", detail[:2000], re.IGNORECASE):
        return title[1]
    found: Any = detail
    if start := re.search(r"\[?\s*\{", detail[:2000]):
        with suppress(msgspec.DecodeError, UnicodeError, RecursionError):
            found = msgspec.json.decode(detail[start.start() : detail.rfind("}") + 2].rstrip("'"))
    while found and isinstance(found, list | dict):
        if isinstance(found, list):
            found = found[0]
        else:
            # OpenRouter says only "Provider returned error", with that error beside it.
            beside = found.get("metadata")
            if isinstance(beside, dict) and isinstance(beside.get("raw"), str):
                return _message(beside["raw"])
            found = found.get("error") or found.get("message") or found.get("detail")
    return found if isinstance(found, str) else detail
