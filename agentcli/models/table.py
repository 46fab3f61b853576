"""Prices and limits from the table that litellm ships, read without importing litellm."""

import re
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import msgspec

from agentcli.models.model import Price

Entry = dict[str, Any]

_VENDORS = {"anthropic": "anthropic", "openai": "openai", "google": "gemini", "x-ai": "xai"}
_TIER = re.compile(r"input_cost_per_token(_above_(\d+)k_tokens)")


def look_up(model_id: str) -> Entry:
    """The entry of `provider/name` or of a bare name; empty if there is none."""
    rows = _rows()
    model_id = model_id.replace("/responses/", "/")  # which only chooses one of OpenAI's APIs
    if model_id.startswith("openrouter/") and model_id not in rows:
        # Few of OpenRouter's models are listed. For these vendors it charges their own price.
        vendor, _, name = model_id.removeprefix("openrouter/").partition("/")
        if vendor in _VENDORS:
            name = name.replace(".", "-") if vendor == "anthropic" else name
            model_id = f"{_VENDORS[vendor]}/{name}"
    provider, _, name = model_id.partition("/")
    if model_id in rows:
        return msgspec.json.decode(rows[model_id], type=Entry)
    # The first providers' models are listed without a prefix.
    entry = msgspec.json.decode(rows.get(name, b"{}"), type=Entry)
    return (
        entry
        if entry.get("litellm_provider", "").startswith(provider.removesuffix("_chat"))
        else {}
    )


def ids() -> list[str]:
    return list(_rows())


def price_of(entry: Entry, *, zero_is_free: bool = False) -> Price | None:
    """None where the table has no price. It writes some of those as zero."""
    if bands := entry.get("tiered_pricing"):
        tiers = [(int(band["range"][0]), _rates(band)) for band in bands if "range" in band]
    else:
        found = filter(None, map(_TIER.fullmatch, entry))
        tiers = [(0, _rates(entry)), *((int(m[2]) * 1000, _rates(entry, m[1])) for m in found)]
    tiers.sort(key=lambda tier: tier[0])
    least = min(tiers[0][1].input, tiers[0][1].output) if tiers else -1
    if least < 0 or not (least or zero_is_free):
        return None
    return msgspec.structs.replace(tiers[0][1], tiers=tuple(tiers[1:]))


def _rates(entry: Entry, tier: str = "") -> Price:
    def rate(key: str, default: float = 0.0) -> float:
        return round(float(entry.get(key + tier) or entry.get(key) or 0) * 1e6, 9) or default

    plain = rate("input_cost_per_token")
    thinking = rate("output_cost_per_reasoning_token")
    ordinary = round(float(entry.get("output_cost_per_token") or 0) * 1e6, 9)
    return Price(
        input=plain,
        output=rate("output_cost_per_token"),
        cached_input=rate("cache_read_input_token_cost", plain),
        cache_write=rate("cache_creation_input_token_cost", plain),
        reasoning=thinking if thinking and thinking != ordinary else None,
    )


def _rows() -> dict[str, msgspec.Raw]:
    # Raw leaves thousands of entries unparsed, so a look-up is quick enough not to keep the file.
    spec = find_spec("litellm")
    assert spec and spec.origin
    path = Path(spec.origin).with_name("model_prices_and_context_window_backup.json")
    return msgspec.json.decode(path.read_bytes(), type=dict[str, msgspec.Raw])
