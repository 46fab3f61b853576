"""Against a stand-in that answers as Ollama 0.24 was seen to."""

import json

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from agentcli.errors import ContextOverflowError, ModelError
from agentcli.messages import Image
from tests.models.calling import asking, result, user


class Ollama:
    def __init__(self, name="smol"):
        self.name = name
        self.window, self.most = 4096, 32_768
        self.loaded, self.requests, self.replies = None, [], []

    async def answer(self, http):
        tagged = self.name if ":" in self.name else f"{self.name}:latest"
        if http.path == "/api/ps":
            running = [{"name": "other", "context_length": 1}]
            running += [{"name": tagged, "context_length": self.loaded}] * bool(self.loaded)
            return web.json_response({"models": running})
        if http.path == "/v1/models":
            return web.json_response({"data": [{"id": tagged, "owned_by": "library"}]})
        if http.path == "/api/version":
            return web.json_response({"version": "0.24.0"})
        assert http.path == "/api/chat"
        body = await http.json()
        if body["model"] != self.name:
            return web.json_response({"error": f"model '{body['model']}' not found"}, status=404)
        self.loaded = min(body["options"].get("num_ctx", self.window), self.most)
        if not body.get("messages"):
            return web.json_response({"done": True, "done_reason": "load"})
        self.requests.append(body)
        # A digit is a token.
        size = sum(len(m["content"] or "") // 4 for m in body["messages"])
        size += sum(map(str.isdigit, json.dumps(body["messages"]))) * 3 // 4
        if size > self.loaded and body.get("truncate") is False:
            error = {"error": "the input length exceeds the context length"}
            return web.json_response(error, status=400)
        said = self.replies.pop(0) if self.replies else [{"content": "Done."}]
        lines = [{"message": {"role": "assistant", "content": ""} | part} for part in [*said, {}]]
        counts = {"prompt_eval_count": min(size, self.loaded), "eval_count": 7}
        lines[-1] |= {"done": True, "done_reason": "stop"} | counts
        text = "".join(json.dumps(line) + "\n" for line in lines)
        return web.Response(text=text, content_type="application/x-ndjson")


@pytest.fixture
async def ollama():
    stand_in = Ollama()
    async with RawTestServer(stand_in.answer) as server:
        stand_in.model = {"id": "ollama/smol", "base_url": str(server.make_url(""))}
        yield stand_in


@pytest.mark.parametrize(("window", "delegates"), [(2048, False), (32_768, True)])
async def test_the_first_request_suits_the_real_window(
    ollama, open_session, configure, window, delegates
):
    ollama.window = window
    configure(model="o", models={"o": ollama.model | {"context_tokens": None}})
    session = await open_session()
    await session.ask("Hello")
    (sent,) = ollama.requests
    assert ("spawn_agent" in [tool["function"]["name"] for tool in sent["tools"]]) == delegates
    assert sent["options"] == {"num_predict": window // 4}


@pytest.mark.parametrize(
    ("asked", "given", "told"),
    [(None, 4096, "no way to delegate"), (8000, 8000, ""), (99_000, 32_768, "not the 99,000")],
)
async def test_a_window_smaller_than_expected_is_told_once(ollama, bench_for, asked, given, told):
    bench = bench_for(m=ollama.model | {"context_tokens": asked})
    for _ in range(2):
        await bench.models.measure(["m"], bench.caller.waiting)
    bench.models.set_effort("m", "low")
    assert bench.models.resolve("m").context_tokens == given
    assert [told in said.text for said in bench.announced] == [True] * bool(told)


async def test_text_denser_than_the_estimate_is_refused_and_not_cut(ollama, bench_for):
    with pytest.raises(ContextOverflowError):
        await bench_for(m=ollama.model).ask("7" * 6000)


async def test_after_a_refusal_the_window_is_asked_for_and_not_guessed(
    ollama, open_session, configure
):
    configure(model="o", models={"o": ollama.model | {"context_tokens": None}})
    session = await open_session()
    await session.ask("7" * 6000)
    assert "(4,096 tokens)" in session.run("root").activity
    ollama.window = 2048
    await session.ask("Hello")
    assert ollama.requests[-1]["options"]["num_predict"] <= 512


async def test_a_model_that_is_not_there_is_reported_by_the_call(ollama, bench_for):
    bench = bench_for(m=ollama.model | {"id": "ollama/smal"})
    await bench.models.measure(["m"], bench.caller.waiting)
    with pytest.raises(ModelError, match="does not serve 'smal'"):
        await bench.ask("Hello")


async def test_calls_thoughts_and_images_go_both_ways(ollama, bench_for):
    bench = bench_for(m=ollama.model | {"sees_images": True, "reasoning_effort": "none"})
    read = {"tool_calls": [{"function": {"name": "read_file", "arguments": {}}}]}
    ollama.replies = [[{"thinking": "Hm."}, read, read]]
    first = user("Look", images=(Image("image/png", "QUJD"),))
    reply = (await bench.ask(first)).message
    assert [(call.name, call.arguments) for call in reply.calls] == [("read_file", "{}")] * 2
    assert bench.caller.settled[0].output_tokens == 7 and not bench.caller.settled[0].estimated

    await bench.ask(first, reply, asking("c", arguments='{"path": "a"}'), result("c", "text"))
    sent = ollama.requests[1]
    _, looked, thought, _, _, called, answered = sent["messages"]
    assert (looked["content"], looked["images"], thought["thinking"]) == ("Look", ["QUJD"], "Hm.")
    assert called["tool_calls"][0]["function"]["arguments"] == {"path": "a"}
    assert answered["tool_name"] == "read_file" and sent["think"] is False


def test_ollama_is_known_by_its_port_under_another_name(bench_for):
    bench = bench_for(m={"id": "openai/qwen3", "base_url": "http://localhost:11434/v1"})
    assert bench.models.resolve("m").on_ollama


async def test_ollama_is_known_by_its_answers_on_any_port(ollama, open_session, configure):
    entry = {"id": "openai/smol", "base_url": ollama.model["base_url"] + "/v1"}
    configure(model="o", models={"o": entry | {"context_tokens": None}})
    session = await open_session()
    await session.ask("Hello")
    (sent,) = ollama.requests
    assert sent["truncate"] is False and (await session.context()).window == 4096
