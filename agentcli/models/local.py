"""The embedded engine: mistralrs, on a model from the Hugging Face hub or a folder."""

import asyncio
from collections.abc import Callable
from pathlib import Path
from typing import Any

import mistralrs
import msgspec

from agentcli.models.download import model_folder
from agentcli.models.model import Model
from agentcli.models.route import UNUSABLE, Json, Receive, RouteError


class Local:
    def __init__(self, name: str, tell: Callable[[str], None]) -> None:
        name, folder = model_folder(name, tell)
        tell(f"Loading {name}…")
        try:
            self._runner = _runner(folder)
        except ValueError as error:
            advice = "choose a chat model with safetensors weights"
            raise RouteError(UNUSABLE, f"Cannot load {name} ({error}): {advice}.") from None
        tell(f"{name} runs on this machine. It is a small model: check what it says and does.")

    async def stream(self, model: Model, key: str | None, body: Json, receive: Receive) -> None:
        request = mistralrs.ChatCompletionRequest(
            model="default",
            messages=msgspec.json.decode(body["messages"]),
            max_tokens=body["max_tokens"],
            temperature=0.0,  # sampling only makes a small model's calls worse
            enable_thinking=bool(model.reasoning_effort),
            stream=True,
        )
        try:
            # Dropping this iterator, as cancelling does, is what stops the engine.
            chunks: Any = self._runner.send_chat_completion_request(request)
            receive([])
            while chunk := await asyncio.to_thread(next, chunks, None):
                receive([_as_json(chunk)])
        except ValueError as error:
            raise RouteError(400, str(error)) from None


def _runner(folder: Path) -> mistralrs.Runner:
    which: Any = mistralrs.Which.Plain(model_id=str(folder))
    # Eight bits halve the memory, at little cost to the answers.
    return mistralrs.Runner(which, in_situ_quant="Q8_0", prefix_cache_n=4, token_source="none")


def _as_json(chunk: mistralrs.ChatCompletionChunkResponse) -> Json:
    choice, usage = chunk.choices[0], chunk.usage
    calls = [  # the engine parses some models' calls itself
        {
            "id": call.id,
            "function": {"name": call.function.name, "arguments": call.function.arguments},
        }
        for call in choice.delta.tool_calls or ()
    ]
    thought = choice.delta.reasoning_content
    delta = {"content": choice.delta.content, "reasoning": thought, "tool_calls": calls}
    return {
        "choices": [{"delta": delta, "finish_reason": choice.finish_reason}],
        "usage": usage
        and {"prompt_tokens": usage.prompt_tokens, "completion_tokens": usage.completion_tokens},
    }
