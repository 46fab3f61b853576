"""The doctor's findings, and its checks of the models: key, endpoint and a tool round trip."""

import asyncio
import secrets
import time
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, nullcontext
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from agentcli.config.command import own_command
from agentcli.config.schema import Config
from agentcli.errors import AgentError
from agentcli.messages import Message, Role, Usage
from agentcli.models import keys
from agentcli.models.client import Models
from agentcli.models.model import Model, Request, ToolSpec
from agentcli.models.providers import PROVIDERS
from agentcli.models.retries import Patience
from agentcli.models.served import about_window
from agentcli.text import money, one_line

MAX_SECONDS = 90  # for one model; a local server may have to load it first
MAX_OUTPUT_TOKENS = 1024

_TOOL = ToolSpec(
    "look_up",
    "Look up a code by its name.",
    {"type": "object", "properties": {"name": {"type": "string"}}, "required": ["name"]},
)
_PROMPT = "Call look_up with the name doctor. Then reply with the code that it returns."
_NO_MODEL = (
    "None is set up. Set a provider's key, such as ANTHROPIC_API_KEY, or write `model:` in the "
    "config.\nThe chat also looks for Ollama and LM Studio. To check one, pass --model ollama/NAME "
    "or --model lm_studio/NAME."
)


class Finding(Struct, frozen=True):
    check: str
    result: Literal["ok", "warning", "fault"]
    text: str


def fine(check: str, text: str) -> Finding:
    return Finding(check, "ok", text)


def warning(check: str, text: str) -> Finding:
    return Finding(check, "warning", text)


def fault(check: str, text: str) -> Finding:
    return Finding(check, "fault", text)


async def check_models(config: Config, *, offline: bool) -> AsyncIterator[Finding]:
    """Only what the config or a key names is called. Nothing is searched for or downloaded."""
    keyed = (each.model for each in PROVIDERS if keys.find_key(each.key_variable))
    if not (main := config.model or next(iter(config.models), None) or next(keyed, None)):
        yield fault("models", _NO_MODEL)
        return
    models = Models(replace(config, model=main), lambda _: None, Patience(total=2))
    found: dict[str, Model] = {}
    unknown: dict[str, None] = {}
    for name in ("main", *models.names(), "small"):
        try:
            model = models.resolve(name)
            found[model.name] = model
        except AgentError as error:
            unknown[str(error)] = None
    for text in unknown:
        yield fault("models", text)
    checks = [asyncio.create_task(_check(models, each, offline)) for each in found.values()]
    try:
        for name, check in zip(found, checks, strict=True):
            for finding in await check:
                yield replace(finding, text=models.redact(f"{name}: {finding.text}"))
    finally:
        for check in checks:
            check.cancel()
        await models.close()


async def _check(models: Models, model: Model, offline: bool) -> list[Finding]:
    findings = [_key(model)]
    if model.price is None:
        text = "It is unknown, so tokens cap it and dollars do not. Write `price:` under models."
        findings.append(warning("price", text))
    if offline or findings[0].result == "fault":
        return findings
    if model.route == "local":
        trial = f"`{own_command()} run Hello` tries it."
        text = f"It runs on this machine, and is not loaded here. {trial}"
        return [*findings, warning("endpoint", text)]
    try:
        async with asyncio.timeout(MAX_SECONDS):
            await models.measure([model.name], _Caller().waiting)
            model = models.resolve(model.name)
            if models.told_window(model.name):
                text = about_window(model)
                size = f"Its server gives it {model.context_tokens:,} tokens."
                findings.append(warning("window", text) if text else fine("window", size))
            async for finding in _round_trip(models, model):
                findings.append(finding)
    except (AgentError, TimeoutError) as error:
        silent = f"{model.endpoint} said nothing for {MAX_SECONDS} s. See its log, and base_url."
        stage = "tools" if findings[-1].check == "endpoint" else "endpoint"
        findings.append(fault(stage, str(error) or silent))
    return findings


def _key(model: Model) -> Finding:
    variable = model.key_variable
    if not (key := variable and keys.find_key(variable)):
        if model.key_required:
            return fault("key", f"There is none. Set {variable}.")
        return fine("key", "None is sent." if model.route != "litellm" else "Left to litellm.")
    if not keys.well_formed(key):
        return fault("key", f"{variable} has a space or a stray character. Set it anew.")
    return fine("key", f"{variable} is set.")


async def _round_trip(models: Models, model: Model) -> AsyncIterator[Finding]:
    caller, started = _Caller(), time.monotonic()
    messages = [Message(Role.USER, _PROMPT)]

    async def reply() -> Message:
        request = Request([model], "You are being tested. Use your tool.", messages, [_TOOL])
        return (await models.complete(request, caller)).message

    first = await reply()
    yield fine("endpoint", f"{model.endpoint} answered in {time.monotonic() - started:.1f} s.")
    if not any(call.name == _TOOL.name for call in first.calls):
        advice = "Choose a model that can" if model.text_calls else "Set `tool_calls: text` for it"
        yield fault("tools", f"It called no tool, and said {one_line(first.text, 80)!r}. {advice}.")
        return
    code = str(1000 + secrets.randbelow(9000))
    messages += [first, *(Message(Role.TOOL, code, call_id=call.id) for call in first.calls)]
    if code in (await reply()).text:
        cost = f" That cost {money(caller.cost)}." if caller.cost else ""
        yield fine("tools", f"It called a tool and read the result.{cost}")
    else:
        advice = "Try `tool_calls: text`, or a stronger model."
        yield fault("tools", f"It called a tool, but did not repeat the result. {advice}")


class _Caller:
    cost = 0.0

    async def reserve(self, model: Model, request_bytes: int) -> int:
        return min(model.max_output_tokens, max(model.min_output_tokens, MAX_OUTPUT_TOKENS))

    def settle(self, model: Model, usage: Usage | None) -> None:
        self.cost += model.price.cost(usage) if model.price and usage else 0.0

    def stream(self, text: str, *, reasoning: bool) -> None: ...

    def drop_stream(self) -> None: ...

    def waiting(self, reason: str) -> AbstractAsyncContextManager[None]:
        return nullcontext()
