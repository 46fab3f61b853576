"""The litellm route, through the real litellm. Its import is slow, so one worker serves all."""

import asyncio
import json
import os
import socket
import sys

import msgspec
import psutil
import pytest
import pytest_asyncio

from agentcli.config.schema import Config, ModelConfig, PriceConfig
from agentcli.errors import ContextOverflowError, ModelError
from agentcli.messages import Image, Message
from agentcli.models.client import Models
from tests.models.calling import QUICK, Bench, Recorder, asking, result, user
from tests.models.providers import ANSWER, PATHS, SIGNATURE, THOUGHT, Providers

pytestmark = pytest.mark.asyncio(loop_scope="module")

KEY = "key-that-must-stay-secret"
IDS = {
    "anthropic": "anthropic/claude-sonnet-5-5",
    "gemini": "gemini/gemini-3.8-flash",
    "openai": "openai/gpt-4.1",
    "responses": "openai/responses/gpt-6.2-sol",
    "deepseek": "deepseek/deepseek-v4-pro",
    "wrapped": "xai/grok-4.7",  # stands for those that go through litellm's stream wrapper
}
every_format = pytest.mark.parametrize("name", IDS)


def workers(parent):
    return [p for p in parent.children() if "agentcli.models.serve" in p.cmdline()]


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def shared(tmp_path_factory):
    """The worker runs in a hostile folder, and whatever it fetches goes to a proxy that counts."""
    folder = tmp_path_factory.mktemp("project")
    (folder / ".env").write_text("COHERE_API_KEY=from-dotenv\n")
    (folder / "litellm.py").write_text("raise SystemExit")
    fetched = []

    async def record(reader, writer):
        fetched.append(await reader.readline())
        writer.close()

    with pytest.MonkeyPatch.context() as patch, socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        async with Providers() as server, await asyncio.start_server(record, "127.0.0.1") as proxy:
            for name in ("http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"):
                patch.setenv(name, f"http://127.0.0.1:{proxy.sockets[0].getsockname()[1]}")
            patch.setenv("no_proxy", "127.0.0.1")
            patch.setenv("NO_PROXY", "127.0.0.1")
            patch.setenv("TEST_KEY", KEY)
            patch.setenv("OPENAI_API_KEY", "sk-meant-for-openai-alone")
            patch.delenv("COHERE_API_KEY", raising=False)
            patch.chdir(folder)

            def model(model_id, **keys):
                where = {"base_url": server.url, "api_key_env": "TEST_KEY", "route": "litellm"}
                return ModelConfig(model_id, **where | keys)

            models = {name: model(model_id) for name, model_id in IDS.items()} | {
                "priced": model(IDS["anthropic"], price=PriceConfig(3, 15, cached_input=0.3)),
                "thinker": model("anthropic/claude-haiku-4-5", reasoning_effort="high"),
                "dead": model(
                    IDS["anthropic"], base_url=f"http://127.0.0.1:{unheard.getsockname()[1]}"
                ),
                "keyless": model(IDS["openai"], api_key_env=None),
                "cohere": model("cohere_chat/command-r", api_key_env=None),
                "nobody": ModelConfig("nobody/model"),
            }
            client = Models(Config(models=models), lambda _: None, QUICK)
            client.warm(["anthropic"])
            await Bench(client, []).ask("hi", on=["anthropic"])
            yield client, server
            await client.close()
    assert not fetched
    assert not workers(psutil.Process())


@pytest.fixture
def bench(shared):
    return Bench(shared[0], [])


@pytest.fixture
def server(shared):
    shared[1].__init__()
    yield shared[1]
    assert not shared[1].faults


async def round_trip(bench, first, second):
    message = (await bench.ask("tools", on=[first])).message
    stored = msgspec.json.decode(msgspec.json.encode(message), type=Message)
    results = [result(c.id, f"text of {c.arguments}") for c in reversed(stored.calls)]
    return stored, (await bench.ask("tools", stored, *results, on=[second])).message


@every_format
async def test_tools_reasoning_and_usage(bench, server, name):
    asked, answered = await round_trip(bench, name, name)
    assert [(c.name, json.loads(c.arguments)["path"]) for c in asked.calls] == [
        ("read_file", path) for path in PATHS
    ]
    assert asked.reasoning == bench.caller.reasoning == "".join(THOUGHT)
    assert answered.text == bench.caller.text == "".join(ANSWER)
    sent = json.dumps(server.bodies[1])
    assert sent.index('text of {\\"path\\": \\"a.py') < sent.index('text of {\\"path\\": \\"b.py')
    assert [
        (u.input_tokens, u.cached_tokens, u.output_tokens, u.estimated)
        for u in bench.caller.settled
    ] == [(10_000, 9000, 100, False)] * 2
    assert KEY in str(server.headers[0].values())


async def test_claude_gets_its_thinking_blocks_back_and_cache_marks(bench, server):
    await round_trip(bench, "thinker", "thinker")
    body = server.bodies[1]
    goal, reply, results = (message["content"] for message in body["messages"])
    assert reply[:2] == [
        {"type": "thinking", "thinking": "".join(THOUGHT), "signature": SIGNATURE},
        {"type": "redacted_thinking", "data": "sealed"},
    ]
    assert [block["id"] for block in reply[2:]] == [block["tool_use_id"] for block in results]
    for marked in (body["system"][-1], goal[-1], results[-1]):
        assert marked["cache_control"] == {"type": "ephemeral"}
    assert json.dumps(body).count("cache_control") == 3
    assert body["thinking"]["budget_tokens"] < bench.models.resolve("thinker").min_output_tokens


async def test_gemini_gets_its_signature_back_on_the_same_call(bench, server):
    await round_trip(bench, "gemini", "gemini")
    parts = [p for p in server.bodies[1]["contents"][1]["parts"] if "function_call" in p]
    assert [part.get("thoughtSignature") for part in parts] == [SIGNATURE, None]


async def test_openai_gets_its_encrypted_reasoning_back(bench, server):
    await round_trip(bench, "responses", "responses")
    items = [item for item in server.bodies[1]["input"] if item.get("type") == "reasoning"]
    assert [(item["id"], item["encrypted_content"]) for item in items] == [("rs_1", SIGNATURE)]
    assert server.bodies[1]["store"] is False and server.bodies[1]["tools"][0]["strict"] is False


@pytest.mark.parametrize(
    "pair", [("anthropic", "gemini"), ("gemini", "openai"), ("responses", "anthropic")]
)
async def test_a_signature_reaches_no_other_provider(bench, server, pair):
    _, answered = await round_trip(bench, *pair)
    assert answered.text == "".join(ANSWER)
    assert SIGNATURE[:12] not in json.dumps(server.bodies[1])


async def test_cache_reads_and_writes_are_priced_by_arithmetic(bench, server):
    reply = await bench.ask("hi", on=["priced"])
    assert reply.model.price.cost(bench.caller.settled[0]) == pytest.approx(0.0072)
    await bench.ask("write", on=["priced"])
    written = bench.caller.settled[1]
    assert (written.input_tokens, written.cache_write_tokens) == (10_500, 500)


@pytest.mark.parametrize("name", ["gemini", "openai", "deepseek", "wrapped"])
async def test_litellms_own_guess_does_not_pass_for_a_count(bench, server, name):
    await bench.ask("uncounted", on=[name])
    assert bench.caller.settled[0].estimated


@every_format
async def test_the_output_limit_is_reported(bench, server, name):
    assert (await bench.ask("limit", on=[name])).cut_off


@every_format
async def test_a_cut_stream_is_charged_and_tried_again(bench, server, name):
    server.wishes.append("cut")
    reply = await bench.ask("hi", on=[name])
    assert reply.message.text == bench.caller.text == "".join(ANSWER)
    assert [usage.estimated for usage in bench.caller.settled] == [True, False]


async def test_an_overload_in_the_middle_of_a_stream_is_tried_again(bench, server):
    server.wishes.append("overloaded")
    assert (await bench.ask("hi", on=["anthropic"])).message.text == "".join(ANSWER)
    assert bench.caller.settled[0].input_tokens == 10_000


@every_format
async def test_cancelling_hangs_up_on_the_provider(bench, server, name):
    task = asyncio.create_task(bench.ask("hold", on=[name]))
    await bench.caller.streaming.wait()
    task.cancel()
    await server.hung_up.wait()
    assert task.cancelled() and bench.caller.settled[0].estimated


@every_format
async def test_refusals_keep_their_meaning(bench, server, name):
    def refuse(status, message, **headers):
        server.refusals.append((status, {"error": {"message": message}}, headers))

    refuse(429, "Slow down", **{"Retry-After": "0.05"})
    refuse(401, f"Incorrect API key provided: {KEY}")
    with pytest.raises(ModelError, match=r"provided: \[key hidden\]\): check TEST_KEY\.$"):
        await bench.ask("hi", on=[name])
    assert bench.caller.waits[0].startswith("rate limit")
    refuse(400, "prompt is too long: 1000001 tokens > 1000000 maximum")
    with pytest.raises(ContextOverflowError):
        await bench.ask("hi", on=[name])
    assert len(server.bodies) == 3 and bench.caller.settled == [None] * 3


@pytest.mark.parametrize("name", ["anthropic", "gemini", "openai"])
async def test_images_from_a_tool_and_a_turn_that_must_answer(bench, server, name):
    shot = result("1", "a picture", images=(Image("image/png", "aW1hZ2U="),))
    await bench.ask("hi", asking("1"), shot, user("and?"), on=[name], must_answer=True)
    sent = json.dumps(server.bodies[0])
    assert "aW1hZ2U=" in sent and '"none"' in sent.lower()


async def test_a_dead_endpoint_and_an_unknown_provider_fail_at_once(bench, server):
    with pytest.raises(ModelError, match=r"^Cannot reach 127.0.0.1:\d+ .*connection refused"):
        await bench.ask("hi", on=["dead"])
    with pytest.raises(ModelError, match=r"^There is no provider 'nobody'"):
        await bench.ask("hi", on=["nobody"])
    assert len(bench.caller.reserved) == 3


async def test_no_key_is_taken_from_a_dotenv_or_meant_for_another_host(bench, server):
    await bench.ask("hi", on=["keyless"])
    server.refusals.append((401, {"message": "no key"}, {}))
    with pytest.raises(ModelError):
        await bench.ask("hi", on=["cohere"])
    sent = str([list(headers.values()) for headers in server.headers])
    assert "meant-for-openai" not in sent and "from-dotenv" not in sent


@pytest.mark.parametrize("name", ["anthropic", "wrapped"])
async def test_many_calls_at_once_keep_apart(bench, server, name):
    wishes = ["hi", "long"] * 3
    calls = (bench.ask(wish, on=[name], caller=Recorder()) for wish in wishes)
    texts = [reply.message.text for reply in await asyncio.gather(*calls)]
    assert texts == ["".join(ANSWER), "word " * 200] * 3
    assert "litellm" not in sys.modules


async def test_a_killed_worker_restarts_and_the_call_is_tried_again(bench, server, caplog):
    server.wishes.append("hold")
    task = asyncio.create_task(bench.ask("hi", on=["anthropic"]))
    await bench.caller.streaming.wait()
    (worker,) = workers(psutil.Process())
    worker.kill()
    assert (await task).message.text == bench.caller.text == "".join(ANSWER)
    assert "loading litellm" in bench.caller.waits
    assert "The process for litellm ended (-9)" in caplog.text


HOST = """
import asyncio
from agentcli.config.schema import Config
from agentcli.models.client import Models

async def main():
    Models(Config(), print).warm(["anthropic/claude-haiku-4-5"])
    await asyncio.Event().wait()

asyncio.run(main())
"""


async def test_the_worker_dies_with_agentcli_even_if_it_cannot_run(project):
    environment = os.environ | {"ANTHROPIC_API_KEY": KEY}
    host = await asyncio.create_subprocess_exec(
        sys.executable, "-c", HOST, env=environment, cwd=project
    )
    try:
        while len(family := psutil.Process(host.pid).children(recursive=True)) < 2:
            await asyncio.sleep(0.01)
        family[0].suspend()  # as if native code held the interpreter
    finally:
        host.kill()
    await host.wait()
    async with asyncio.timeout(10):
        while any(map(alive, family)):
            await asyncio.sleep(0.01)


def alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.parametrize("name", ["anthropic", "gemini", "deepseek"])
async def test_a_fallback_takes_over_in_the_middle_of_another_models_calls(bench, server, name):
    theirs = asking("functions.read_file:0")  # as Kimi writes its ids
    server.refusals.append((401, {"error": {"message": "No."}}, {}))
    reply = await bench.ask("hi", theirs, result(theirs.calls[0].id, "x"), on=["openai", name])
    assert reply.model.name == name
