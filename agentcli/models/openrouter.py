"""OpenRouter's hosts of one model differ in price and window, and it picks among them."""

from agentcli.models import table
from agentcli.models.route import Json

# Its names for the rates, and those of litellm's table.
_RATES = {
    "prompt": "input_cost_per_token",
    "completion": "output_cost_per_token",
    "input_cache_read": "cache_read_input_token_cost",
    "input_cache_write": "cache_creation_input_token_cost",
    "internal_reasoning": "output_cost_per_reasoning_token",
}


def as_entry(about: Json) -> table.Entry:
    """A model's page of endpoints as an entry of the table: the dearest rates, the most room."""
    hosts = about["endpoints"]
    cards = [host["pricing"] for host in hosts]
    cards += [other for card in cards for other in card.get("overrides") or ()]
    starts = {card.get("min_prompt_tokens") or 0 for card in cards}
    entry: table.Entry = {
        "max_input_tokens": max(int(host["context_length"]) for host in hosts),
        "max_output_tokens": max(int(host.get("max_completion_tokens") or 0) for host in hosts),
        "supports_vision": "image" in about.get("architecture", {}).get("input_modalities", ()),
        "supports_reasoning": any("reasoning" in h.get("supported_parameters", ()) for h in hosts),
        "tiered_pricing": [],
    }
    for start in starts:
        apply = [card for card in cards if (card.get("min_prompt_tokens") or 0) <= start]
        rates = {ours: max(float(c.get(its) or 0) for c in apply) for its, ours in _RATES.items()}
        entry["tiered_pricing"].append(rates | {"range": [max(int(start) - 1, 0)]})
    return entry
