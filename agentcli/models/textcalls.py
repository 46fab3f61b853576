"""Tool calls for models without native ones: described in the prompt, and parsed from the reply.

The <tool_call> form is the one that Hermes, Qwen and SmolLM models are trained on.
"""

import json
import re
from functools import cache
from pathlib import Path

import msgspec

from agentcli.messages import Message, ToolCall
from agentcli.models.model import Request, ToolSpec
from agentcli.models.route import Json

OPEN, CLOSE = "<tool_call>", "</tool_call>"
NO_NAME = "invalid_tool_name"  # in a history, for one that a provider would refuse
_AFTER_RESULTS = "If that is enough, answer in plain words now. If not, make the next call."
# Offered the choice, a small model makes the same call again.
_AFTER_RESULTS_IF_SMALL = "Now answer the user in plain words, using this result."
_MUST_ANSWER = "Call no more tools. Answer in plain words now."
# After one reply in plain words, a small model that has seen no call makes none. It is shown
# this only then, since it is apt to mistake it for the task.
_EXAMPLE = (
    ("user", "Show me notes.md"),
    ("assistant", OPEN + '{"name": "read_file", "arguments": {"path": "notes.md"}}' + CLOSE),
    ("user", "<tool_response>\n(an example)\n</tool_response>"),
    ("assistant", "That was an example."),
)
_START = re.compile(OPEN + r"\s*(?:```\w*\s*)?(?=[\[{]|\Z)")
_END = re.compile(rf"\s*(?:```\s*)?(?:{CLOSE})?")
_JSON = json.JSONDecoder(strict=False)  # small models put raw line breaks in strings


def as_text(messages: list[Json], request: Request, *, small: bool) -> list[Json]:
    """The same conversation without the `tool` role or `tool_calls`."""
    tools = [_brief(tool) if small else tool for tool in request.tools]
    written: list[Json] = []
    if tools:
        listed = "\n".join(_dump(msgspec.to_builtins(tool)) for tool in tools)
        written.append({"role": "system", "content": _instructions().replace("{tools}", listed)})
        if messages[0]["role"] == "system":
            written.insert(0, messages[0])
            messages = messages[1:]
        replies = [message for message in messages if message["role"] == "assistant"]
        only_talked = replies and not any("tool_calls" in reply for reply in replies)
        if small and only_talked and any(tool.name == "read_file" for tool in tools):
            written += ({"role": role, "content": text} for role, text in _EXAMPLE)
    for message, following in zip(messages, [*messages[1:], {}], strict=True):
        if calls := message.get("tool_calls"):
            parts = [message["content"], *(_written(call["function"]) for call in calls)]
            message = {"role": "assistant", "content": "\n".join(filter(None, parts))}
        elif message["role"] == "tool":
            text = f"<tool_response>\n{message['content']}\n</tool_response>"
            if following.get("role") != "tool":
                text += f"\n{_AFTER_RESULTS_IF_SMALL if small else _AFTER_RESULTS}"
            message = {"role": "user", "content": text}
        written.append(message)
    if request.must_answer and tools:
        written.append({"role": "user", "content": _MUST_ANSWER})
    return written


def _brief(tool: ToolSpec) -> ToolSpec:
    """Its first sentence and required arguments. A small model fills every optional one, badly."""
    every = tool.parameters.get("properties", {})
    # With none required, the first is the one that makes a call mean something.
    properties = {name: every[name] for name in tool.parameters.get("required") or [*every][:1]}
    sentence = re.split(r"(?<=\.)\s", tool.description)[0]
    return ToolSpec(tool.name, sentence, tool.parameters | {"properties": properties})


def with_calls(reply: Message) -> Message:
    """Move the calls out of a reply's text. What follows the last was written without a result."""
    text = reply.text
    if not (first := _START.search(text)):
        return reply
    calls: list[ToolCall] = []
    start: re.Match[str] | None = first
    while start:
        try:
            value, end = _JSON.raw_decode(text, start.end())
            calls += map(_call, value if isinstance(value, list) else [value])
        except (ValueError, RecursionError):
            broken = text[start.end() :].partition(CLOSE)[0]
            name = re.search(r'"name"\s*:\s*"([\w-]+)"', broken)
            calls.append(ToolCall("", name[1] if name else "", broken))
            break
        closing = _END.match(text, end)
        end = closing.end() if closing else end
        start = _START.search(text, end)
        if start and "<tool_response>" in text[end : start.start()]:
            break  # the model has begun to make results up
    before = text[: first.start()].rstrip()
    return msgspec.structs.replace(reply, text=before, calls=(*reply.calls, *calls))


class Curtain:
    """Lets a streaming reply through up to its first call."""

    def __init__(self) -> None:
        self._held = ""
        self._drawn = False

    def visible(self, text: str) -> str:
        if self._drawn:
            return ""
        text, found, _ = (self._held + text).partition(OPEN)
        self._drawn = bool(found)
        cut = text.rfind("<")
        if found or cut < 0 or not OPEN.startswith(text[cut:]):
            cut = len(text)
        self._held = text[cut:]
        return text[:cut]


def _call(value: object) -> ToolCall:
    if not isinstance(value, dict):
        return ToolCall("", "", _dump(value))
    beside_name = {key: item for key, item in value.items() if key != "name"}
    arguments = value.get("arguments", value.get("parameters", beside_name))
    written = arguments if isinstance(arguments, str) else _dump(arguments or {})
    return ToolCall("", str(value.get("name", "")), written)


def _written(function: Json) -> str:
    if function["name"] == NO_NAME:  # shown as a call, a small model would make it
        return "(A call that could not be read.)"
    return f'{OPEN}{{"name": "{function["name"]}", "arguments": {function["arguments"]}}}{CLOSE}'


def _dump(value: object) -> str:
    return json.dumps(value, ensure_ascii=False).encode(errors="replace").decode()


@cache
def _instructions() -> str:
    return Path(__file__).with_name("textcalls.md").read_text("utf-8").strip()
