"""What we lean on inside litellm fails silently when it moves, so say when it has."""

import os
import subprocess
import sys
from pathlib import Path

from agentcli.models.serve import _ENVIRONMENT

CHECK = """
import asyncio, importlib.metadata, pkgutil
import litellm
from agentcli.models import spared

assert importlib.metadata.version("litellm") == spared.READ_AGAINST
for owner, stand_ins in spared.STAND_INS.items():
    for name in stand_ins.keys() - {"encoding"}:  # a look at that would load it
        getattr(pkgutil.resolve_name(owner), name)

import tiktoken.registry
from agentcli.config.schema import Config, ModelConfig
from agentcli.models import hosted, sips, sse
from agentcli.models.resolve import resolve
from tests.models.providers import Providers
from tests.models.test_hosted import IDS

async def main():
    sipped = asyncio.Queue()

    async def sip(transport, seconds):
        await sipped.put(transport)

    sse.let_pile_up, sips._SHORTEST = sip, -1
    body = {"messages": [{"role": "user", "content": "hold"}], "stream": True}
    for name in IDS.values():
        async with Providers() as server, asyncio.timeout(10):
            given = ModelConfig(name, base_url=server.url, route="litellm")
            model = resolve("m", Config(models={"m": given}), None)
            task = asyncio.create_task(hosted.stream(model, "key", body, lambda _: None))
            assert (await sipped.get()).is_reading(), name
            task.cancel()
            await asyncio.wait([task])
            sipped = asyncio.Queue()

asyncio.run(main())
assert not tiktoken.registry.ENCODINGS
assert len(litellm.encoding.encode("two words")) == 2 and tiktoken.registry.ENCODINGS
"""


def test_litellm_is_spared_and_read_in_sips_and_loads_its_tokenizer_late():
    done = subprocess.run(
        [sys.executable, "-c", CHECK],
        cwd=Path(__file__).parents[2],
        env=os.environ | _ENVIRONMENT,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
