"""Work that litellm does on each call for nothing, and that it has no setting to turn off.

Each entry only saves time or memory. A name can change its meaning from one release to the next, so
any other litellm than the one that they were read against is left as it is.
"""

import copy
import sys
import typing
from functools import cache
from importlib import metadata
from pkgutil import resolve_name
from types import SimpleNamespace
from typing import Any

READ_AGAINST = "1.115.1"


def _skip(*_: object, **__: object) -> None:
    pass


async def _skip_async(*_: object, **__: object) -> None:
    pass


class _Tokenizer:
    """Loads at its first use. Most providers are handed one, of 50 MB, and never use it."""

    def __getattr__(self, name: str) -> Any:
        return getattr(sys.modules["litellm.main"].__getattr__("encoding"), name)


STAND_INS: dict[str, dict[str, object]] = {
    "litellm.utils": {
        "clamp_max_tokens": _skip,  # we have sized the output limit
        "update_response_metadata": _skip,  # prices a stream before it has begun
        "_signature_free_call_messages": _skip,  # no id of ours holds a signature
    },
    # Copies the history and prices the reply for callbacks, and there are none.
    "litellm.litellm_core_utils.litellm_logging:Logging": {
        "dispatch_success_handlers": _skip_async
    },
    "litellm.main": {"encoding": _Tokenizer()},
    # Each call's history is newly decoded, so litellm may change it, and has no half characters.
    "litellm.llms.anthropic.chat.handler": {
        "copy": SimpleNamespace(**vars(copy) | {"deepcopy": lambda value: value})
    },
    "litellm.llms.custom_httpx.http_handler": {"_repair_surrogates": str},
    "litellm.llms.vertex_ai.common_utils": {"get_type_hints": cache(typing.get_type_hints)},
}


def spare() -> None:
    if metadata.version("litellm") == READ_AGAINST:
        for owner, stand_ins in STAND_INS.items():
            for name, stand_in in stand_ins.items():
                setattr(resolve_name(owner), name, stand_in)
