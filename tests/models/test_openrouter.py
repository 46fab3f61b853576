"""Whole sessions against a stand-in with the pages, stream and refusals of OpenRouter's manual."""

import json

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from agentcli.events import Status
from tests.models import rules

SIGNED = {"type": "reasoning.text", "index": 0, "format": "anthropic-claude-v1"}
SEALED = {"type": "reasoning.encrypted", "index": 1, "data": "c2VhbGVk"}
DETAILS = [SIGNED | {"text": "I should read it.", "signature": "c2ln"}, SEALED]
READ = {"name": "read_file", "arguments": '{"path": "a.txt"}'}


def host(prompt, completion, window=50_000, **pricing):
    rates = {"prompt": prompt, "completion": completion} | pricing
    return {"context_length": window, "max_completion_tokens": None, "pricing": rates}


class OpenRouter:
    def __init__(self):
        self.hosts = [host("0.000001", "0.000002"), host("0.000003", "0.00001", 90_000)]
        self.usage = {"cost": 0.004}
        self.bodies, self.breaks, self.busy = [], 0, 0

    async def answer(self, http):
        if http.path == "/api/v1/models/some/model/endpoints":
            if self.busy:
                self.busy -= 1
                return web.Response(status=503)
            return web.json_response({"data": {"endpoints": self.hosts}})
        assert http.path == "/api/v1/chat/completions"
        self.bodies.append(body := await http.json())
        try:
            rules.chat(body, {})
            for message in body["messages"]:
                if "tool_calls" in message:
                    rules.require(message.get("reasoning_details") == DETAILS, "Invalid signature")
        except rules.Refused as refusal:
            error = {"code": 400, "message": "Provider returned error"}
            error["metadata"] = {"raw": str(refusal)}
            return web.json_response({"error": error}, status=400)
        events = (f"data: {json.dumps(chunk)}\n\n" for chunk in self.chunks(body))
        text = ": OPENROUTER PROCESSING\n\n".join(["", *events, "data: [DONE]\n\n"])
        return web.Response(text=text, content_type="text/event-stream")

    def chunks(self, body):
        def chunk(finish=None, **delta):
            return {"choices": [{"delta": {"content": ""} | delta, "finish_reason": finish}]}

        if self.breaks:
            self.breaks -= 1
            yield chunk(content="Hal")
            yield chunk("error") | {"error": {"code": "server_error", "message": "Disconnected"}}
            return
        if answers := body["messages"][-1]["role"] == "tool":
            yield chunk(content="Done.")
        else:
            for text in ("I should ", "read it."):
                yield chunk(reasoning=text, reasoning_details=[SIGNED | {"text": text}])
            yield chunk(reasoning_details=[SIGNED | {"signature": "c2ln"}, SEALED])
            yield chunk(tool_calls=[{"index": 0, "id": "t1", "type": "function", "function": READ}])
        yield chunk("stop" if answers else "tool_calls")
        yield chunk() | {"usage": {"prompt_tokens": 3000, "completion_tokens": 100} | self.usage}


@pytest.fixture
async def router(home, project, monkeypatch):
    stand_in = OpenRouter()
    (project / "a.txt").write_text("text")
    async with RawTestServer(stand_in.answer) as server:
        monkeypatch.setenv("OPENROUTER_API_BASE", str(server.make_url("/api/v1")))
        monkeypatch.setenv("OPENROUTER_API_KEY", "sk-or-not-a-key")
        yield stand_in


@pytest.fixture
def played(router, open_session, home):
    async def play(**config):
        (home / "config.yaml").write_text(json.dumps({"model": "openrouter/some/model"} | config))
        session = await open_session(interactive=False)
        await session.ask("Read a.txt.")
        return session

    return play


@pytest.mark.parametrize(
    ("usage", "each"),
    [
        ({"cost": 0.004, "cost_details": {"upstream_inference_cost": 9}}, 0.004),
        (
            {"cost": 0.001, "is_byok": True, "cost_details": {"upstream_inference_cost": 0.02}},
            0.021,
        ),
        ({}, 0.01),  # at the dearest host's rates
        ({"cost": -1}, 0.01),
        ({"cost": {"total": 1}}, 0.01),
    ],
)
async def test_the_ledger_has_what_was_charged(router, played, usage, each):
    router.usage = usage
    session = await played()
    assert session.run("root").result == "Done." and len(router.bodies) == 2
    assert session.stats().total.cost_usd == pytest.approx(2 * each)
    assert (await session.context()).window == 90_000


async def test_a_cap_holds_at_the_dearest_host(router, played):
    router.hosts.append(host("0.000001", "0.000002", overrides=[{"prompt": "0.001"}]))
    session = await played(limits={"session_cost": 1})
    assert session.run("root").status is Status.BUDGET_EXCEEDED and not router.bodies


async def test_one_failed_question_does_not_lift_the_cap_for_good(router, played):
    router.hosts, router.busy = [host("0.001", "0.001")], 1
    session = await played(limits={"session_cost": 1})
    assert session.run("root").status is Status.BUDGET_EXCEEDED and len(router.bodies) == 1


async def test_a_long_context_rate_binds_only_long_requests(router, played):
    dearer = {"min_prompt_tokens": 80_000, "prompt": "0.001"}
    router.hosts.append(host("0.000001", "0.000002", overrides=[dearer]))
    session = await played(limits={"session_cost": 1})
    assert session.run("root").status is Status.COMPLETED
    assert session.model_choices()[0].price.worst(80_000, 0) == pytest.approx(80)


@pytest.mark.parametrize(("rate", "unpriced"), [("0", False), ("-1", True), ("ask", True)])
async def test_free_is_free_and_a_rate_that_varies_is_unknown(router, played, rate, unpriced):
    router.hosts, router.usage = [host(rate, rate)], {"cost": 0}
    total = (await played()).stats().total
    assert (total.turns, total.cost_usd, total.unpriced) == (2, 0, unpriced)


async def test_a_price_in_the_config_wins(router, played):
    entry = {"id": "openrouter/some/model", "price": {"input": 1, "output": 10}}
    session = await played(model="mine", models={"mine": entry})
    assert session.stats().total.cost_usd == pytest.approx(0.008)


async def test_an_error_in_the_stream_is_retried_and_its_text_dropped(router, played):
    router.breaks = 1
    session = await played()
    assert session.run("root").result == "Done." and "Hal" not in await session.history()
