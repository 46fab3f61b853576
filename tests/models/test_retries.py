import asyncio
import logging
import socket
import time
from email.utils import formatdate
from types import SimpleNamespace

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer
from msgspec.structs import replace

from agentcli.errors import ContextOverflowError, ModelError
from agentcli.messages import Usage
from agentcli.models import retries
from agentcli.models.failures import retry_after
from agentcli.models.retries import Patience
from agentcli.models.route import SILENT, RouteError
from tests.endpoint import Reply
from tests.models.calling import QUICK, Recorder

KEY = "sk-a-key-that-must-stay-secret"


@pytest.fixture
def dead_url():
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{unheard.getsockname()[1]}/v1"


@pytest.fixture
async def raw(bench_for, served):
    """A Bench on a server that gives these responses in turn."""
    responses = []

    async def answer(request):
        return responses.pop(0)

    def serve(*given):
        responses.extend(given)
        return bench_for(m=served | {"base_url": str(server.make_url("/v1"))})

    async with RawTestServer(answer) as server:
        yield serve


def events(text):
    return web.Response(text=text, content_type="text/event-stream")


HALF = 'data: {"choices": [{"delta": {"content": "half"}}]}\n\n'
WHOLE = 'data:{"choices": [{"delta": {"content": "whole"}, "finish_reason": "stop"}]}'


async def test_passing_faults_are_tried_again_and_not_billed(bench, endpoint):
    endpoint.script("go", *(Reply("oops", status=s) for s in (500, 502, 529)), "ok")
    assert (await bench.ask("go")).message.text == "ok"
    assert bench.caller.settled == [None, None, None, Usage(100, output_tokens=10)]


async def test_retrying_ends(bench_for, served, endpoint):
    endpoint.script("go", then=Reply("oops", status=500))
    with pytest.raises(ModelError, match=r"kept failing \(oops\): try again"):
        await bench_for(replace(QUICK, total=0.1), m=served).ask("go")
    assert len(endpoint.requests) < 8


async def test_a_rate_limit_holds_back_every_run_on_the_endpoint(bench_for, served, endpoint):
    bench = bench_for(replace(QUICK, total=120), m=served, sibling=served | {"id": "openai/n"})
    endpoint.script("first", Reply("slow down", status=429, headers={"Retry-After": "60"}))
    other = Recorder()
    first = asyncio.create_task(bench.ask("first"))
    await bench.caller.has_waited.wait()
    second = asyncio.create_task(bench.ask("second", on=["sibling"], caller=other))
    await other.has_waited.wait()
    first.cancel()
    second.cancel()
    assert other.waits[0].startswith("rate limit: sibling in ") and not other.reserved
    assert len(endpoint.requests) == 1


async def test_a_wait_longer_than_our_patience_is_reported_at_once(bench, endpoint):
    endpoint.script("go", Reply("daily limit", status=429, headers={"Retry-After": "7200"}))
    for _ in range(2):
        with pytest.raises(ModelError, match="try again in 2h00m"):
            await bench.ask("go")


def test_every_way_of_asking_for_a_wait():
    assert retry_after({"retry-after-ms": "250", "retry-after": "1"}) == 0.25
    assert 0 < retry_after({"retry-after": formatdate(time.time() + 100, usegmt=True)}) <= 100
    assert retry_after({}, '{"details": [{"retryDelay": "7s"}]}') == 7
    assert retry_after({"retry-after": "soon"}) is None


@pytest.mark.parametrize("status", [401, 404, 500])
async def test_a_fallback_answers_and_the_person_is_told(bench_for, served, endpoint, status):
    bench = bench_for(m=served, spare=served | {"id": "openai/spare"})
    endpoint.script(
        "go", then=lambda r: Reply("no", status=status) if r.body["model"] == "m" else "ok"
    )
    assert (await bench.ask("go", on=["m", "spare"])).model.name == "spare"
    assert len(endpoint.requests) < 8
    assert bench.announced[0].text.endswith("spare answered instead.")


async def test_a_dead_fallback_does_not_cost_the_primary_its_retries(
    bench_for, served, endpoint, dead_url
):
    bench = bench_for(m=served, spare=served | {"base_url": dead_url})
    endpoint.script("go", *[Reply("busy", status=429)] * 5, "ok")
    assert (await bench.ask("go", on=["m", "spare"])).model.name == "m"


def test_a_silence_does_not_use_up_the_time_for_retries(monkeypatch):
    now, patience = 0.0, Patience()
    monkeypatch.setattr(retries, "time", SimpleNamespace(monotonic=lambda: now))
    candidate = retries.Candidate(None, retries.Endpoint())
    call = retries.Retries([candidate], patience)
    call.failed(candidate, RouteError(500, "oops"))
    silences = 0
    while call.next():
        now, silences = now + patience.silence, silences + 1
        call.failed(candidate, RouteError(SILENT, "nothing"))
    assert silences == retries.PARDONED_SILENCES + 1


async def test_a_silent_stream_times_out_and_is_tried_again(bench_for, served, endpoint):
    bench = bench_for(replace(QUICK, silence=0.4), m=served)
    endpoint.script("go", Reply("half", hold=asyncio.Event()), then="whole")
    assert (await bench.ask("go")).message.text == bench.caller.text == "whole"
    assert bench.caller.settled[0].estimated


@pytest.mark.parametrize(
    "ending", ["", 'data: {"choi', "data: nonsense\n\n", 'data: {"error": {"code": 502}}\n\n']
)
async def test_half_a_reply_is_never_taken_for_a_whole_one(raw, ending):
    bench = raw(events(HALF + ending), events(f": ping\r\n\r\n{WHOLE}"))
    assert (await bench.ask("go")).message.text == bench.caller.text == "whole"
    assert len(bench.caller.settled) == 2 and bench.caller.settled[0].estimated


async def test_a_finished_reply_is_kept_though_the_server_never_hangs_up(bench_for, served):
    async def lingering():
        yield f"{WHOLE}\n\n".encode()
        await asyncio.Event().wait()

    async def answer(request):
        return web.Response(body=lingering(), content_type="text/event-stream")

    async with RawTestServer(answer) as server:
        bench = bench_for(
            replace(QUICK, silence=3), m=served | {"base_url": str(server.make_url("/"))}
        )
        assert (await bench.ask("go")).message.text == "whole"
    assert len(bench.caller.settled) == 1


async def test_a_server_that_does_not_stream(raw):
    whole = {"choices": [{"message": {"content": "all at once"}, "finish_reason": "stop"}]}
    assert (await raw(web.json_response(whole)).ask("go")).message.text == "all at once"


async def test_an_address_that_is_not_the_api_is_named_as_the_cause(raw):
    bench = raw(
        web.Response(text="<html><title>Hello</title></html>", content_type="text/html"),
        web.Response(status=307, headers={"Location": "/elsewhere"}),
    )
    for _ in range(2):
        with pytest.raises(ModelError, match="base_url"):
            await bench.ask("go")


async def test_max_concurrent_queues_calls(bench_for, served, endpoint):
    bench, hold, second = bench_for(m=served | {"max_concurrent": 1}), asyncio.Event(), Recorder()
    endpoint.script("go", Reply("a", hold=hold), "b")
    calls = asyncio.gather(bench.ask("go"), bench.ask("go", caller=second))
    await bench.caller.streaming.wait()
    assert second.waits == ["m is busy"] and not second.reserved
    hold.set()
    assert [reply.message.text for reply in await calls] == ["a", "b"]


async def test_what_reserve_raises_passes_through(bench, endpoint):
    class Broke(Recorder):
        async def reserve(self, model, request_bytes):
            raise TimeoutError("the cap")

    with pytest.raises(TimeoutError, match="the cap"):
        await bench.ask("go", caller=Broke())
    assert not endpoint.requests


@pytest.mark.parametrize(
    ("status", "message"),
    [
        (400, "This model's maximum context length is 8192 tokens."),
        (400, "Your input exceeds the context window of this model."),
        (400, "prompt is too long: 210000 tokens > 200000 maximum"),
        (400, "The input token count (9) exceeds the maximum number of tokens allowed (8)."),
        (400, "Input is too long for requested model."),
        (400, "This model's maximum prompt length is 131072 but the request contains 2e5 tokens."),
        (400, "Please reduce the length of the messages or completion."),
        (400, "Prompt contains 9 tokens, too large for model with 8 maximum context length"),
        (400, "Prompt sequence length is greater than 8192"),
        (500, "the request exceeds the available context size, try increasing it"),
        (429, "Request too large for gpt-4o on tokens per min (TPM)"),
        (413, "Payload"),
        (400, "prompt token count of 9 exceeds the limit of 8"),
        (400, "Prompt exceeds max length"),
        (400, "Input length 9 exceeds the maximum allowed input length of 8 tokens."),
        (400, "Current length is 9 while limit is 8"),
        (422, "`inputs` tokens + `max_new_tokens` must be <= 8"),
    ],
)
async def test_too_long_is_an_overflow_and_is_not_sent_again(bench, endpoint, status, message):
    endpoint.script("go", Reply(message, status=status))
    with pytest.raises(ContextOverflowError):
        await bench.ask("go")


@pytest.mark.parametrize(
    ("status", "message", "advice"),
    [
        (401, "Who are you?", "in the model's api_key_env."),
        (404, "No such model", "check the model's id and base_url."),
        (429, "insufficient_quota", "top it up, or change model."),
        (429, "usage_limit_reached", "top it up, or change model."),
        (400, "You have reached your specified API usage limits.", "top it up, or change model."),
        (403, "Your team has either used all available credits", "top it up, or change model."),
        (403, "Your input was flagged: my context window", "reword it, or change model."),
        (400, "triggering Azure OpenAI's content management policy", "reword it, or change model."),
        (400, "\x1b[2Jbad\nschema", "(bad schema): check the model's settings."),
    ],
)
async def test_what_cannot_mend_itself_fails_at_once(bench, endpoint, status, message, advice):
    endpoint.script("go", Reply(message, status=status))
    with pytest.raises(ModelError) as caught:
        await bench.ask("go")
    assert str(caught.value).endswith(advice)


async def test_a_dead_endpoint_fails_quickly(bench_for, served, dead_url):
    bench = bench_for(m=served | {"base_url": dead_url.replace("//", "//me:password@")})
    with pytest.raises(ModelError, match=r"^Cannot reach 127\.0\.0\.1:\d+ for m \(connection ref"):
        await bench.ask("go")
    assert bench.caller.settled == [None, None]


async def test_a_key_is_sent_but_never_shown(bench_for, served, endpoint, monkeypatch, caplog):
    caplog.set_level(logging.DEBUG, "agentcli")
    bench = bench_for(m=served | {"api_key_env": "MINE", "headers": {"X-Token": "another-secret"}})
    with pytest.raises(ModelError, match=r"^m needs a key: set MINE\.$"):
        await bench.ask("go")
    monkeypatch.setenv("MINE", "two\nlines")
    with pytest.raises(ModelError, match=r"^MINE has a space"):
        await bench.ask("go")
    monkeypatch.setenv("MINE", f"{KEY}\r\n")
    endpoint.script("go", Reply(f"another-secret {'x' * 270} {KEY}", status=401))
    with pytest.raises(ModelError, match="check MINE") as caught:
        await bench.ask("go")
    assert endpoint.requests[0].headers["Authorization"] == f"Bearer {KEY}"
    told = str(caught.value) + caplog.text
    assert "401" in told and KEY[:8] not in told and "another-secret" not in told
    assert "MINE" in bench.models.secret_names()


async def test_openais_key_does_not_go_to_another_server(bench, endpoint, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    endpoint.script("go", "ok")
    await bench.ask("go")
    assert "Authorization" not in endpoint.requests[0].headers
