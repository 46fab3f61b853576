"""One short line that says what a tool call does."""

from typing import Any

import msgspec

from agentcli.messages import ToolCall
from agentcli.text import one_line

WIDTH = 120
_SUBJECTS = ("command", "pattern", "agent", "path", "url", "description", "id", "query")
_PROSE = ("goal", "question", "text", "message")


def arguments(call: ToolCall) -> dict[str, Any]:
    """For showing: broken ones count as none."""
    try:
        return msgspec.json.decode(call.arguments, type=dict[str, Any])
    except (msgspec.MsgspecError, RecursionError, UnicodeError):
        return {}


def title(call: ToolCall) -> str:
    given = arguments(call)
    texts = {key: value for key, value in given.items() if isinstance(value, str) and value}
    if "pattern" in texts:
        texts["pattern"] = f'"{texts["pattern"]}"'
    if "command" in texts:
        texts = {"command": texts["command"].strip().replace("\n", " ⏎ ")}
    if "path" in texts and isinstance(offset := given.get("offset"), int) and len(texts) == 1:
        texts["path"] += f":{offset}"
    words = [texts[key] for key in (*_SUBJECTS, *_PROSE) if key in texts][:2]
    return one_line(" ".join([call.name or "(unreadable)", *words]), WIDTH)
