"""The examples in the pages on delegation and cost, read from those pages and played."""

import ast
import asyncio
import json
import re
import shlex
import sys
from pathlib import Path
from subprocess import DEVNULL, PIPE

import pytest
import yaml

from agentcli.events import RunKind
from agentcli.runtime.roster import TOOLS
from agentcli.tui.commands.arguments import goal_and_options
from tests.endpoint import call

ROOT = Path(__file__).parents[2]
PAGES = "\n".join((ROOT / "docs" / name).read_text() for name in ("delegation.md", "cost.md"))
SECTIONS = dict(re.findall(r"^##+ (.*)\n((?:(?!##+ ).*\n)*)", PAGES, re.MULTILINE))
STARTED = {
    "Worker": ["tester"],
    "Fan-out": ["reviewer"] * 3,
    "Manager": ["general", "explore", "explore"],
    "Cron": ["general"],
    "Chain": ["coder → tester → reviewer", "coder", "tester", "reviewer"],
    "Teams": ["ship", "coder", "checks", "reviewer", "tester"],
    "Specialist": ["designer"],
    "Other vocabularies": ["planner", "reviewer", "explore"],
    "Wrappers": ["agentic_grep", "agentic_read_file"],
}


def blocks(text, language):
    return "".join(re.findall(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL))


def calls(text, caller):
    written = re.findall(rf"^{caller}: (.*)", blocks(text, "text"), re.MULTILINE)
    nodes = [ast.parse(line, mode="eval").body for line in written]
    return [
        call(node.func.id, **{word.arg: ast.literal_eval(word.value) for word in node.keywords})
        for node in nodes
    ]


def errors(endpoint):
    return [text for request in endpoint.requests for text in request.results if "Error" in text]


def test_no_example_is_left_out():
    assert {name for name, text in SECTIONS.items() if blocks(text, "sh")} == set(STARTED)


@pytest.mark.parametrize("name", STARTED)
async def test_a_command_runs_as_printed(name, endpoint, configure, project):
    text = SECTIONS[name]
    configure(**yaml.safe_load(blocks(text, "yaml")) or {})
    (project / "cart.py").write_text("coupon = 1\n" * 300)
    commands = [shlex.split(line) for line in blocks(text, "sh").splitlines()]
    endpoint.script("", then="Done.")
    endpoint.script(commands[0][2], calls(text, "chat"), then="Done.")
    if own := calls(text, "a1"):
        endpoint.script(json.loads(calls(text, "chat")[0].arguments)["goal"], own, then="Done.")
    for command in commands:
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-m", *command, "--output", "json"),
            cwd=project,
            stdin=DEVNULL,
            stdout=PIPE,
            stderr=PIPE,
        )
        out, err = await process.communicate()
        assert process.returncode == 0, err
        runs = json.loads(out)["runs"]
        assert sorted(run["agent"] for run in runs) == sorted(STARTED[name])
        assert {run["status"] for run in runs} == {"sleeping" if name == "Cron" else "completed"}
    assert not errors(endpoint)


async def test_the_monitor_alerts_and_sleeps(open_session, endpoint):
    text = SECTIONS["Monitor"]
    goal, options = goal_and_options(
        "subagent", re.search(r"^/subagent (.*)", text, re.MULTILINE)[1]
    )
    endpoint.script(goal, calls(text, "a1"))
    endpoint.script("Alert (warning)", "Noted.")
    session = await open_session()
    monitor = await session.reaches(session.spawn(goal, **options), "sleeping")
    assert monitor.max_cost == 1 and "812" in (await endpoint.until("Alert (warning)")).last
    assert [notice.text for notice in session.notices()] == ["Deploy 812 is stuck."]


async def test_the_subtask_hands_back_its_summary(open_session, endpoint):
    goal = re.search(r"^/subtask (.*)", SECTIONS["Subtasks"], re.MULTILINE)[1]
    endpoint.script(goal, "One table or two?", "We chose one.")
    session = await open_session()
    subtask = await session.reaches(session.spawn(goal, kind=RunKind.SUBTASK), "waiting")
    endpoint.script(f"with the goal: {goal}", "Good.")
    session.finish_subtask(subtask.id)
    await session.settled()
    assert "We chose one." in (history := await session.history()) and "or two" not in history


async def test_the_sample_instructions_reach_the_model_and_their_calls_work(
    open_session, endpoint, project
):
    text = (ROOT / "AGENTS.md.example").read_text()
    (project / "AGENTS.md").write_text(text)
    endpoint.script("", then="Done.")
    endpoint.script("begin", calls(text, "chat"), then="Done.")
    session = await open_session()
    await session.ask("begin")
    first = endpoint.requests[0]
    assert "## Do it yourself" in first.system and not errors(endpoint)
    assert set(re.findall(r"`(\w+)`", text)) & set(TOOLS) <= set(first.tools)
    assert list(session.statuses().values()) == ["completed"] * 7
