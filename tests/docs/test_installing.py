"""The examples that download packages or a model. `make test-slow` runs them."""

import shlex
import sys

import pytest

from tests import terminal
from tests.docs.manual import ROOT, plays
from tests.models.test_embedded import QUESTION

pytestmark = [pytest.mark.slow, pytest.mark.timeout(1200)]


@pytest.fixture
async def checkout(shell, tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    monkeypatch.setattr(terminal, "PATIENCE", 900)
    await shell(shlex.join(["git", "clone", "-q", str(ROOT), str(tmp_path / "checkout")]))
    return str(tmp_path / "checkout")


@plays("README.md#agentcli sh")
async def test_make(example, checkout, shell, endpoint, configure):
    run, test = example.splitlines()
    endpoint.script("hello", "Hello from the checkout.")
    await shell.chat(f"cd {checkout}; {run}", "hello", "Hello from the checkout.")
    assert " passed" in (await shell(f"cd {checkout}; ARGS=tests/api {test}")).out


@plays("installation.md#installation sh", "README.md#in-your-own-project sh")
@pytest.mark.parametrize("tool", ["uv", "pipx", "pip"])
async def test_an_installer(example, tool, checkout, shell, endpoint, configure, user_home):
    lines = {line.split()[0]: line.replace("SOURCE", checkout) for line in example[0].splitlines()}
    assert list(lines) == ["uv", "pipx", "pip"]
    in_the_readme = example[1].splitlines()[0].replace("/path/to/this/checkout", checkout)
    assert shlex.split(in_the_readme) == shlex.split(lines["pip"], comments=True)
    await shell(f"{shlex.quote(sys.executable)} -m venv ~/venv")
    if tool != "pip":
        await shell(f"~/venv/bin/pip install {tool}")
    await shell(f". ~/venv/bin/activate; unset XDG_DATA_HOME XDG_BIN_HOME; {lines[tool]}")
    endpoint.script("hello", "Hello from the installation.")
    program = user_home / ("venv/bin" if tool == "pip" else ".local/bin") / "agentcli"
    assert (await shell(f"{program} run hello")).out == "Hello from the installation.\n"


@plays("models.md#models sh")
async def test_the_embedded_model(example, shell, project, monkeypatch):
    monkeypatch.setattr(terminal, "PATIENCE", 900)
    (project / "settings.py").write_text('HOST = "0.0.0.0"\nPORT = 8431\nDEBUG = False\n')
    await shell.chat(example.splitlines()[-1], QUESTION, "8431")
