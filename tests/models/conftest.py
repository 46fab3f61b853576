import msgspec
import pytest

from agentcli.config.schema import Config
from agentcli.models.client import Models
from tests.models.calling import QUICK, Bench


@pytest.fixture
async def bench_for():
    """Make a Bench from config keys. Each keyword that is a dict is a model."""
    made = []

    def make(patience=QUICK, **keys):
        models = {name: value for name, value in keys.items() if isinstance(value, dict)}
        others = {name: value for name, value in keys.items() if name not in models}
        config = {"model": next(iter(models), None), "models": models} | others
        announced = []
        made.append(Models(msgspec.convert(config, Config), announced.append, patience))
        return Bench(made[-1], announced)

    yield make
    for models in made:
        await models.close()


@pytest.fixture
def served(endpoint):
    """Config for a model on the scripted endpoint."""
    price = {"input": 1.0, "output": 2.0}
    return {"id": "openai/m", "base_url": endpoint.url, "context_tokens": 64_000, "price": price}


@pytest.fixture
def bench(bench_for, served):
    return bench_for(m=served)
