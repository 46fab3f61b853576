"""Ollama's own API. Its OpenAI one drops what does not fit the window, and does not say so."""

import msgspec

from agentcli.models import sse
from agentcli.models.direct import Direct
from agentcli.models.model import Model
from agentcli.models.route import BROKEN, Json, Receive, RouteError


class Ollama(Direct):
    async def stream(self, model: Model, key: str | None, body: Json, receive: Receive) -> None:
        request = _opening(model)
        request["messages"] = _messages(msgspec.json.decode(body["messages"]))
        request["options"]["num_predict"] = body["max_tokens"]
        if "tools" in body and body.get("tool_choice") != "none":
            request["tools"] = body["tools"]
        if effort := model.reasoning_effort:
            request["think"] = effort != "none" and effort
        async with self.answer(model, key, model.url("../api/chat"), request) as response:
            receive([])
            await sse.read_events(response.content.iter_any(), receive, chunks=_chunks)

    async def window(self, model: Model, key: str | None) -> object:
        """Ollama settles it only as it loads a model."""
        names = {name.lower() for name in (model.served_name, f"{model.served_name}:latest")}
        async with self.answer(model, key, model.url("../api/chat"), _opening(model)) as loaded:
            await loaded.read()
        running = (await self.fetch(model, key, model.url("../api/ps")))["models"]
        return next((m["context_length"] for m in running if m["name"].lower() in names), None)


def _opening(model: Model) -> Json:
    """The same in every request, since a change would have the model loaded again."""
    options = {"num_ctx": model.asked_window} if model.asked_window else {}
    return {"model": model.served_name, "options": options, "truncate": False, "shift": False}


def _messages(messages: list[Json]) -> list[Json]:
    tools: dict[str, str] = {}  # by call id
    for message in messages:
        if isinstance(parts := message["content"], list):
            urls = (part["image_url"]["url"] for part in parts if "image_url" in part)
            message["images"] = [url.partition(",")[2] for url in urls]
            message["content"] = "\n".join(part["text"] for part in parts if "text" in part)
        if "reasoning" in message:
            message["thinking"] = message.pop("reasoning")
        for call in message.get("tool_calls", ()):
            call["function"]["arguments"] = msgspec.Raw(call["function"]["arguments"])
            tools[call["id"]] = call["function"]["name"]
        if message["role"] == "tool":
            message["tool_name"] = tools[message["tool_call_id"]]
    return messages


def _chunks(lines: list[bytearray]) -> list[Json]:
    try:
        return [_chunk(sse.parse(line)) for line in lines if line.strip()]
    except (LookupError, TypeError, AttributeError):
        raise RouteError(BROKEN, "its stream is not in Ollama's format") from None


def _chunk(line: Json) -> Json:
    if "error" in line:
        return line
    message = line["message"]
    calls = [
        {
            "id": call.get("id"),
            "function": {
                "name": call["function"]["name"],
                "arguments": msgspec.json.encode(call["function"].get("arguments")).decode(),
            },
        }
        for call in message.get("tool_calls") or ()
    ]
    delta = {"content": message["content"], "reasoning": message.get("thinking")}
    finish = line.get("done_reason", "stop") if line.get("done") else None
    return {
        "choices": [{"delta": delta | {"tool_calls": calls}, "finish_reason": finish}],
        "usage": {
            "prompt_tokens": line.get("prompt_eval_count"),
            "completion_tokens": line.get("eval_count"),
        },
    }
