"""Which model runs inside agentcli when there is no key and no server."""

import os
from importlib.util import find_spec

from msgspec import Struct


class Embedded(Struct, frozen=True):
    hub_id: str
    download_gb: float
    memory_gb: int  # the least that the machine should have


# Both are Apache-2.0, need no hub account, and were trained on the <tool_call> text format.
PREFERRED = Embedded("Qwen/Qwen3-4B-Instruct-2507", 8.1, 15)
FALLBACK = Embedded("HuggingFaceTB/SmolLM2-1.7B-Instruct", 3.4, 0)
CONTEXT_TOKENS = 8192  # a CPU reads a longer prompt too slowly to be of use
UNAVAILABLE = (
    "The embedded model needs mistralrs, which is not installed and has no build for some "
    "platforms: use a key, Ollama or LM Studio instead."
)


def available() -> bool:
    return find_spec("mistralrs") is not None


def choices() -> list[Embedded]:
    """The defaults that fit this machine's memory, best first."""
    memory_gb = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30
    return [model for model in (PREFERRED, FALLBACK) if model.memory_gb <= memory_gb]


def embedded_offer() -> str:
    if not available():
        return UNAVAILABLE
    first, *others = (f"{m.hub_id.partition('/')[2]} ({m.download_gb} GB)" for m in choices())
    otherwise = "".join(f", or {other} if the hub does not serve it" for other in others)
    return (
        f"Downloads {first} once{otherwise}. It is a small model that runs on this machine: "
        "good for simple questions, but slow and often wrong on real coding work."
    )
