import json
import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from agentcli.config.options import Options
from agentcli.runtime.session import Session
from tests.driver import Driver
from tests.endpoint import Endpoint

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=HealthCheck
)
settings.load_profile("seeded")


@pytest.fixture
def user_home(tmp_path_factory, monkeypatch, request):
    """An empty home folder, since other programs' agents and rules are read from there."""
    if request.node.get_closest_marker("slow"):  # so that a model is downloaded only once
        monkeypatch.setenv(
            "HF_HOME", os.environ.get("HF_HOME", f"{Path.home()}/.cache/huggingface")
        )
    folder = tmp_path_factory.mktemp("user").resolve()
    monkeypatch.setenv("HOME", str(folder))
    for name in ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "XDG_CONFIG_HOME"):
        monkeypatch.delenv(name, raising=False)
    return folder


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch, user_home):
    """An empty AGENTCLI_HOME, and none of the developer's keys."""
    for name in list(os.environ):
        if name.endswith("_API_KEY") or name.startswith("AGENTCLI_"):
            monkeypatch.delenv(name)
    folder = tmp_path / "home"
    folder.mkdir()
    monkeypatch.setenv("AGENTCLI_HOME", str(folder))
    return folder


@pytest.fixture
def project(tmp_path):
    folder = tmp_path / "project"
    folder.mkdir()
    return folder.resolve()


@pytest.fixture
async def endpoint():
    async with Endpoint() as server:
        yield server
    assert not server.faults


@pytest.fixture
def configure(home, endpoint):
    """Write the user's config: `big` and `small` on the scripted endpoint, and any other keys."""

    def write(**keys):
        def model(name, price):
            where = {"id": f"openai/{name}", "base_url": endpoint.url}
            return where | {"context_tokens": 128_000, "price": price}

        models = {
            "big": model("big", {"input": 2.0, "output": 10.0}),
            "small": model("small", {"input": 0.2, "output": 1.0}),
        }
        for name, changes in keys.pop("models", {}).items():
            models[name] = models.get(name, model(name, {"input": 1.0, "output": 1.0})) | changes
        config = {"model": "big", "small_model": "small", "models": models} | keys
        (home / "config.yaml").write_text(json.dumps(config))

    write()
    return write


@pytest.fixture
async def open_session(project, configure, caplog):
    """Open real sessions in the project. They are closed after the test."""
    opened = []

    async def open_(*, interactive=True, yes=True, resume=None, **overrides):
        options = Options(folder=project, yes=yes, resume=resume, overrides=overrides)
        opened.append(Driver(await Session.open(options, interactive=interactive)))
        return opened[-1]

    yield open_
    for session in opened:
        await session.close()
    assert not [record for record in caplog.get_records("call") if record.levelname == "ERROR"]
