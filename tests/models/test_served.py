"""Servers that decide a model's window. llama.cpp's pages are as its build 9222 gave them."""

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer


def llama_cpp(window, tools=True):
    caps = {"supports_tools": tools}
    return {
        "/v1/models": {"data": [{"id": "q8.gguf", "owned_by": "llamacpp"}]},
        "/props": {"default_generation_settings": {"n_ctx": window}, "chat_template_caps": caps},
    }


def vllm(**windows):
    return {"/v1/models": {"data": [{"id": k, "max_model_len": v} for k, v in windows.items()]}}


def lm_studio(**about):
    return {
        "/v1/models": {"data": [{"id": "m", "owned_by": "organization_owner"}]},
        "/api/v0/models": {
            "data": [{"id": "other", "loaded_context_length": 1}, {"id": "m"} | about]
        },
    }


@pytest.fixture
async def serving(bench_for):
    pages, asked = {}, []

    async def answer(request):
        asked.append(request.path)
        found = request.path in pages
        return web.json_response(pages.get(request.path), status=200 if found else 404)

    def serve(given, **entry):
        pages.update(given)
        model = {"id": "openai/m", "base_url": str(server.make_url("/v1")), "context_tokens": None}
        bench = bench_for(m=model | entry)
        bench.pages, bench.asked = pages, asked
        return bench

    async with RawTestServer(answer) as server:
        yield serve


async def measured(bench):
    await bench.models.measure(["m"], bench.caller.waiting)
    return bench.models.resolve("m")


@pytest.mark.parametrize(
    ("pages", "window"),
    [
        (llama_cpp(4096), 4096),
        (vllm(other=1, m=40_000), 40_000),
        (vllm(one=1, two=2), 128_000),
        (lm_studio(loaded_context_length=8192), 8192),
        ({}, 128_000),
        ({"/v1/models": {"data": [{"id": "m"}]}, "/api/version": {"version": "0.7"}}, 128_000),
        *(({"/v1/models": odd}, 128_000) for odd in ([], {"data": []}, {"data": [1]}, vllm(m="9"))),
    ],
)
async def test_the_window_is_the_servers_and_is_asked_for_once(serving, pages, window):
    bench = serving(pages)
    for _ in range(2):
        assert (await measured(bench)).context_tokens == window
    assert bench.asked.count("/v1/models") == 1
    assert len(bench.announced) == (window < 16_000)


@pytest.mark.parametrize(("configured", "window"), [(20_000, 20_000), (99_000, 32_768)])
async def test_the_smaller_of_the_configured_and_the_served_holds(serving, configured, window):
    bench = serving(llama_cpp(32_768), context_tokens=configured)
    assert (await measured(bench)).context_tokens == window
    assert ["not the 99,000" in told.text for told in bench.announced] == [True] * (
        configured > window
    )


async def test_lm_studio_is_asked_until_it_has_loaded_the_model(serving):
    bench = serving(lm_studio(state="not-loaded"))
    await measured(bench)
    bench.pages |= lm_studio(loaded_context_length=4096)
    assert (await measured(bench)).context_tokens == 4096


@pytest.mark.parametrize("takes_tools", [True, False])
async def test_tools_go_in_the_prompt_where_the_template_would_drop_them(serving, takes_tools):
    assert (await measured(serving(llama_cpp(32_768, takes_tools)))).text_calls != takes_tools


@pytest.mark.parametrize(("configured", "at_once"), [(None, 1), (4, 4)])
async def test_calls_that_share_a_window_take_turns(serving, configured, at_once):
    bench = serving(llama_cpp(32_768), max_concurrent=configured)
    assert (await measured(bench)).max_concurrent == at_once


@pytest.mark.parametrize("named_in", ["config", "environment"])
async def test_finding_ollama_behind_an_address_does_not_change_the_key(
    serving, monkeypatch, named_in
):
    pages = {"/v1/models": {"data": [{"id": "m:8b"}]}, "/api/version": {"version": "0.7"}}
    bench = serving(pages)
    if named_in == "environment":
        monkeypatch.setenv("OPENAI_BASE_URL", bench.models.resolve("m").base_url)
        bench = serving(pages, base_url=None)
    before = bench.models.resolve("m")
    after = await measured(bench)
    assert after.on_ollama and after.key_variable == before.key_variable
