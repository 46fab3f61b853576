"""Refusals in the words that providers use, on the direct route."""

import json

import pytest

from agentcli.errors import ModelError
from agentcli.models.failures import explain
from agentcli.models.route import RouteError
from tests.endpoint import Reply


async def test_a_model_that_takes_no_effort_is_asked_without_one(bench_for, served, endpoint):
    bench = bench_for(m=served | {"reasoning_effort": "xhigh"})
    refusals = ["invalid reasoning value: 'xhigh'", '"m" does not support thinking']
    endpoint.script("hi", *(Reply(text, status=400) for text in refusals), then="Hello.")
    await bench.ask("hi")
    await bench.ask("hi")
    sent = [request.body.get("reasoning_effort") for request in endpoint.requests]
    assert sent == ["xhigh", "high", None, None]
    assert bench.announced[-1].text.endswith("so it uses its own default.")


async def test_a_signature_that_is_refused_twice_is_an_error(bench, endpoint):
    endpoint.script("hi", then=Reply("Corrupted thought signature.", status=400))
    with pytest.raises(ModelError, match="Corrupted"):
        await bench.ask("hi")
    assert len(endpoint.requests) == 2


async def test_openrouter_shows_what_its_provider_said(bench):
    raw = json.dumps({"error": {"message": "The real cause"}})
    body = json.dumps({"error": {"message": "Provider returned error", "metadata": {"raw": raw}}})
    assert "(The real cause)" in explain(bench.models.resolve("m"), RouteError(400, body))
