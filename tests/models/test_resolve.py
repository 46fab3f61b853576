import subprocess
import sys

import msgspec
import pytest

from agentcli.errors import NoModelError, UsageError
from agentcli.messages import Usage
from agentcli.models import embedded, table
from agentcli.models.providers import PROVIDERS


@pytest.fixture
def resolve(bench_for):
    return lambda name, **config: bench_for(**config).models.resolve(name)


@pytest.mark.parametrize(
    ("name", "model_id", "route"),
    [
        ("anthropic:claude-haiku-4-5", "anthropic/claude-haiku-4-5", "litellm"),
        ("claude-haiku-4-5", "anthropic/claude-haiku-4-5", "litellm"),
        ("gpt-4.1", "openai/gpt-4.1", "litellm"),
        ("ollama:qwen3:8b", "ollama/qwen3:8b", "direct"),
        ("openrouter/qwen/qwen3:free", "openrouter/qwen/qwen3:free", "direct"),
        ("bedrock/us.amazon.nova-pro-v1:0", "bedrock/us.amazon.nova-pro-v1:0", "litellm"),
        ("us.amazon.nova-pro-v1:0", "bedrock/us.amazon.nova-pro-v1:0", "litellm"),
    ],
)
def test_names(resolve, name, model_id, route):
    model = resolve(name)
    assert (model.name, model.id, model.route) == (name, model_id, route)


@pytest.mark.parametrize("written", ["qwen3:8b", "Qwen/Qwen3-8B", "openai/Qwen/Qwen3-8B"])
def test_a_servers_own_name_for_a_model_needs_no_prefix(resolve, written):
    model = resolve("m", m={"id": written, "base_url": "http://127.0.0.1:1/v1/"})
    assert (model.served_name, model.route) == (written.removeprefix("openai/"), "direct")


def test_an_unknown_name_gets_the_nearest_one(resolve, served):
    with pytest.raises(UsageError, match="did you mean 'coder'"):
        resolve("codr", coder=served)
    with pytest.raises(UsageError, match="did you mean 'claude-haiku-4-5'"):
        resolve("claude-haiku-4.5")
    with pytest.raises(NoModelError):
        resolve("main")


@pytest.mark.parametrize("url", ["localhost:1234/v1", "http://", "http://host:port", "file:///x"])
def test_a_bad_base_url_is_refused_by_name(resolve, url):
    with pytest.raises(UsageError, match="'m' needs a base_url such as"):
        resolve("m", m={"id": "openai/x", "base_url": url})


def test_prices_and_limits_come_from_the_table_and_config_wins(resolve):
    model = resolve("anthropic/claude-haiku-4-5")
    assert model.price.cost(Usage(11_000, 9000, 1000, 100)) == pytest.approx(
        (1000 * 1 + 9000 * 0.1 + 1000 * 1.25 + 100 * 5) / 1e6
    )
    assert (model.context_tokens, model.max_output_tokens, model.output_ceiling) == (
        200_000, 16_000, 64_000
    )  # fmt: skip
    own = resolve(
        "m", m={"id": model.id, "price": {"input": 0, "output": 7}, "context_tokens": 8000}
    )
    assert (own.price.output, own.max_output_tokens, own.small_window) == (7, 2000, True)
    assert resolve("openrouter/anthropic/claude-haiku-4.5").price.output == model.price.output


def test_a_long_request_is_priced_at_its_tier():
    entry = {"input_cost_per_token": 1e-6, "output_cost_per_token": 2e-6}
    price = table.price_of(entry | {"input_cost_per_token_above_200k_tokens": 3e-6})
    assert price.cost(Usage(200_000)) == pytest.approx(0.2)
    assert price.cost(Usage(300_000, output_tokens=10**6)) == pytest.approx(2.9)
    assert price.worst(300_000, 10**6) == pytest.approx(2.9)


def test_reasoning_is_priced_at_its_own_rate_and_reserved_at_the_dearer():
    entry = {"input_cost_per_token": 1e-6, "output_cost_per_token": 2e-6}
    usage = Usage(1000, output_tokens=500, reasoning_tokens=400)
    assert table.price_of(entry).cost(usage) == pytest.approx((1000 + 500 * 2) / 1e6)
    price = table.price_of(entry | {"output_cost_per_reasoning_token": 5e-6})
    assert price.cost(usage) == pytest.approx((1000 + 100 * 2 + 400 * 5) / 1e6)
    assert price.worst(1000, 500) == pytest.approx((1000 + 500 * 5) / 1e6)


def test_a_tier_counts_cached_input_and_covers_every_kind_of_token():
    base = {"input_cost_per_token": 1, "cache_read_input_token_cost": 0.1}
    base |= {"output_cost_per_token": 5, "cache_creation_input_token_cost": 1.25}
    entry = base | {f"{key}_above_200k_tokens": rate * 2 for key, rate in base.items()}
    price = table.price_of(entry | {"output_cost_per_reasoning_token": 5})
    usage = Usage(201_000, 190_000, 10_000, 100, 60)
    assert price.cost(usage) == pytest.approx(2 * (1000 + 19_000 + 12_500 + 500))


@pytest.mark.parametrize(
    ("name", "given", "rate"),
    [("claude-x", {}, 3.75), ("claude-x", {"cache_write": 6}, 6), ("other", {}, 3)],
)
def test_claudes_cache_writes_cost_more_unless_the_config_says(resolve, name, given, rate):
    price = {"input": 3, "output": 15} | given
    model = resolve("m", m={"id": f"anthropic/{name}", "price": price})
    assert model.price.cost(Usage(10**6, cache_write_tokens=10**6)) == rate


def test_an_unknown_price_is_not_zero(resolve):
    for name in ("anthropic/claude-unreleased", "gemini/gemini-exp-1114", "ollama/big:cloud"):
        assert resolve(name).price is None
    assert resolve("ollama/qwen3").price.worst(1000, 1000) == 0


def test_every_chat_model_in_the_table_has_a_price_or_none():
    entries = [msgspec.json.decode(row) for row in table._rows().values()]
    prices = [table.price_of(entry) for entry in entries if entry.get("mode") == "chat"]
    assert all(price.worst(10**6, 0) > 0 for price in prices if price)
    assert sum(map(bool, prices)) > len(prices) / 2


@pytest.mark.parametrize("provider", PROVIDERS, ids=lambda provider: provider.name)
def test_default_models_are_in_the_table_and_call_tools(bench_for, provider):
    models = bench_for(model=provider.model).models
    main, small = models.resolve("main"), models.resolve("small")
    assert small.id == provider.small_model and small.price.output < main.price.output
    for model in (main, small):
        assert table.look_up(model.id)["supports_function_calling"]
        assert model.key_variable == provider.key_variable


def test_the_small_model_stays_on_a_private_endpoint(bench_for):
    models = bench_for(m={"id": "anthropic/claude-opus-5", "base_url": "http://127.0.0.1:1"}).models
    assert models.small == "m"
    models.use("anthropic/claude-opus-5")
    assert models.small.startswith("anthropic/claude-haiku")


@pytest.mark.skipif(not embedded.available(), reason="mistralrs has no wheel here")
def test_the_embedded_model_is_free_and_gets_the_short_prompt(resolve):
    model = resolve("local")
    assert model.small_window and model.text_calls and model.price.worst(9, 9) == 0


def test_a_described_model_costs_no_table_and_no_heavy_import():
    script = """
import sys
from agentcli.config.schema import Config, ModelConfig, PriceConfig
from agentcli.models.client import Models
opened = []
sys.addaudithook(lambda event, args: event == "open" and opened.append(str(args[0])))
given = ModelConfig("openai/x", "http://127.0.0.1:1", context_tokens=9, price=PriceConfig(1, 1))
models = Models(Config(model="m", models={"m": given}), print)
models.resolve("small")
print(any("model_prices" in path for path in opened))
models.resolve("gpt-4.1")
print(any("model_prices" in path for path in opened), {"litellm", "aiohttp"} & set(sys.modules))
"""
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert printed == "False\nTrue set()\n"
