"""The real embedded model, downloaded on first use."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from agentcli.config.options import Options
from agentcli.runtime.session import Session
from tests.terminal import AGENTCLI, Terminal

pytestmark = [pytest.mark.slow, pytest.mark.timeout(1800)]

QUESTION = "Read settings.py and tell me which port the server uses."


@pytest.fixture(autouse=True)
def settings(project):
    (project / "settings.py").write_text('HOST = "0.0.0.0"\nPORT = 8431\nDEBUG = False\n')


def test_run_answers_from_the_file(project):
    program = Path(sys.executable).with_name("agentcli")
    command = [program, "run", "--model", "local", "--output", "json", QUESTION]
    done = subprocess.run(command, cwd=project, stdin=subprocess.DEVNULL, capture_output=True)
    assert done.returncode == 0, done.stderr
    answer = json.loads(done.stdout)
    assert "8431" in answer["text"]
    assert answer["stats"]["cost_usd"] == 0


async def test_a_greeting_is_answered_and_the_next_question_still_reads(project):
    session = await Session.open(Options(folder=project, overrides={"model": "local"}))
    try:
        session.start()
        answers = []
        for said in ("Hi, what can you do?", QUESTION):
            session.send(said)
            await session.settled()
            answers.append(session.runs()[0].result)
        assert "files" in answers[0] and "8431" in answers[1], answers
    finally:
        await session.close()


async def test_a_subagent_started_in_the_chat_completes(project, monkeypatch):
    monkeypatch.setattr("tests.terminal.PATIENCE", 1500)
    async with Terminal([*AGENTCLI, "--model", "local"], cwd=project) as terminal:
        await terminal.shows("agent · local")
        terminal.type(f"/subagent {QUESTION}\r")
        await terminal.shows("✓ a1", "8431")
