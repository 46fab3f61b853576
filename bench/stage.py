"""A throwaway home and project, with agentcli pointed at a scripted model."""

import asyncio
import json
import os
import sysconfig
import tempfile
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from subprocess import DEVNULL, PIPE

from tests.endpoint import Call, Endpoint
from tests.models.providers import Providers

AGENTCLI = str(Path(sysconfig.get_path("scripts"), "agentcli"))
ROUTES = ("direct", "litellm")
CLAUDE = "litellm, Anthropic's format"  # the other two speak OpenAI's


@dataclass
class Stage:
    endpoint: Endpoint | Providers
    project: Path
    env: dict[str, str]

    def configure(self, model: dict[str, object], **keys: object) -> None:
        """Change the model's settings, and set other keys of the config."""
        file = Path(self.env["AGENTCLI_HOME"], "config.yaml")
        config = json.loads(file.read_text())
        config["models"]["m"] |= model
        file.write_text(json.dumps(config | keys))

    async def launch(self, *arguments: str) -> asyncio.subprocess.Process:
        return await asyncio.create_subprocess_exec(
            AGENTCLI,
            *arguments,
            cwd=self.project,
            env=self.env,
            stdin=DEVNULL,
            stdout=PIPE,
            stderr=PIPE,
        )

    async def run(self, *steps: Call | str) -> tuple[list[float], float]:
        """Play `agentcli run` through: the seconds from launch to each request, and to the exit."""
        arrivals: list[float] = []

        def answer(_: object) -> Call | str:
            arrivals.append(time.perf_counter() - started)
            return steps[len(arrivals) - 1]

        if isinstance(self.endpoint, Providers):
            self.endpoint.step = lambda: answer(None)
        else:
            self.endpoint.script("Go.", then=answer)
        started = time.perf_counter()
        process = await self.launch("run", "Go.")
        _, errors = await process.communicate()
        if process.returncode or len(arrivals) != len(steps):
            raise SystemExit(f"agentcli did not play the script through:\n{errors.decode()}")
        return arrivals, time.perf_counter() - started


@asynccontextmanager
async def stage(route: str) -> AsyncIterator[Stage]:
    async with Providers(strict=False) if route == CLAUDE else Endpoint() as endpoint:
        with tempfile.TemporaryDirectory() as folder:
            home, project = Path(folder, "home"), Path(folder, "project").resolve()
            home.mkdir()
            project.mkdir()
            model = {
                "id": "openai/scripted",
                "base_url": endpoint.url,
                "api_key_env": "SCRIPTED_KEY",
                "route": route,
                "context_tokens": 200_000,
                "price": {"input": 1, "output": 1},
            }
            if route == CLAUDE:
                model |= {"id": "anthropic/claude-sonnet-5-5", "route": "litellm"}
            (home / "config.yaml").write_text(json.dumps({"model": "m", "models": {"m": model}}))
            env = {
                "PATH": os.environ["PATH"],
                "HOME": str(home),
                "AGENTCLI_HOME": str(home),
                "SCRIPTED_KEY": "not-a-real-key",
                "TERM": "xterm-256color",
                "PYTHONUTF8": "1",
            }
            if path := os.environ.get("PYTHONPATH"):  # to time a copy that is not installed
                env["PYTHONPATH"] = path
            yield Stage(endpoint, project, env)
