"""The examples that are typed: into a shell, or into the chat."""

import asyncio
import json
import re
import shlex
import shutil

import pytest
import yaml
from aiohttp.test_utils import RawTestServer

from agentcli.runtime.roster import TOOLS
from tests.docs.manual import BLOCKS, ROOT, calls, errors, played, plays
from tests.endpoint import Reply, call
from tests.models.providers import Providers
from tests.models.test_ollama import Ollama

STARTED = {
    "delegation.md#worker": ["tester"],
    "delegation.md#fan-out": ["reviewer"] * 3,
    "delegation.md#manager": ["general", "explore", "explore"],
    "delegation.md#chain": ["coder → tester → reviewer", "coder", "tester", "reviewer"],
    "delegation.md#teams": ["ship", "coder", "checks", "reviewer", "tester"],
    "delegation.md#specialist": ["designer"],
    "delegation.md#other-vocabularies": ["planner", "reviewer", "explore"],
    "cost.md#wrappers": ["agentic_grep", "agentic_read_file"],
}
WRITE = call("write_file", path="fix.txt", content="fixed")


def pattern(section):
    names = [f"{section} {language}" for language in ("sh", "text", "yaml")]
    return pytest.param(played(*filter(BLOCKS.get, names)), STARTED[section], id=section)


def script(endpoint, command, story):
    endpoint.script("", then="Done.")
    endpoint.script(shlex.split(command)[2], calls(story, "chat"), then="Done.")
    if own := calls(story, "a1"):
        endpoint.script(json.loads(calls(story, "chat")[0].arguments)["goal"], own, then="Done.")


def session_of(ended):
    return re.search(r"--resume (\w+)", ended.err)[1]


@pytest.mark.parametrize(("example", "started"), list(map(pattern, STARTED)), indirect=["example"])
async def test_a_pattern_starts_its_runs(example, started, shell, endpoint, configure, project):
    commands, story, *settings = example
    [command] = commands.splitlines()
    configure(**yaml.safe_load("".join(settings)) or {})
    (project / "cart.py").write_text("coupon = 1\n" * 300)
    script(endpoint, command, story)
    runs = (await shell(f"{command} --output json")).json["runs"]
    assert sorted(run["agent"] for run in runs) == sorted(started)
    assert {run["status"] for run in runs} == {"completed"} and not errors(endpoint)


@plays("delegation.md#cron sh", "delegation.md#cron text", "delegation.md#cron crontab")
async def test_cron_runs_what_is_due(example, shell, endpoint, configure, project, user_home):
    commands, story, crontab = example
    start, look = commands.splitlines()
    script(endpoint, start, story)
    session = session_of(await shell(start))
    made = len(endpoint.requests)
    assert "a1 is due at" in (await shell(look)).err and len(endpoint.requests) == made

    goal = json.loads(calls(story, "chat")[0].arguments)["goal"]
    endpoint.script(goal, call("bash", command="df ."), "The disk has room.")
    later = "import time; now = time.time; time.time = lambda: now() + 3600"
    shell.stand_in("later", f'exec python -c "{later}; import agentcli.cli as c; c.main()" "$@"')
    line = crontab.split(maxsplit=5)[5].replace("/path/to/agentcli", shutil.which("later"))
    await shell(f"cd; {line.replace('ID', session)}")
    assert "[Exit code 0]" in endpoint.seen(goal)[-1].last
    assert "a1 ✓ completed" in (user_home / "monitor.log").read_text()


@plays("README.md#in-your-own-project sh")
async def test_the_first_commands(example, shell, endpoint, configure, project, user_home):
    _install, enter, chat, again, run = example.splitlines()  # see test_installing.py
    (user_home / "shop").symlink_to(project)
    endpoint.script("hello", "First answer.", "Second answer.")
    await shell.chat(f"{enter}; {chat}", "hello", "First answer.")
    await shell.chat(f"{enter}; {again}", "and now?", "First answer.", "Second answer.")
    endpoint.script("Fix the failing test.", WRITE, "Fixed.")
    assert (await shell(f"{enter}; {run}")).out == "Fixed.\n" and (project / "fix.txt").exists()


@plays("command-line.md#run sh", "sessions.md#after-a-crash sh")
async def test_run(example, shell, endpoint, configure, project, repository):
    (review, fix, due, go_on), [after_a_crash] = (text.splitlines() for text in example)
    (project / "cart.py").write_text("total = 2\n")
    endpoint.script("Review this change.", "It is sound.")
    reviewed = await shell(review)
    assert reviewed.out == "It is sound.\n" and "+total = 2" in endpoint.requests[0].history
    assert not (await shell(due.replace("ID", session_of(reviewed)))).out

    shell.stand_in("pytest", "echo 1 passed")
    held = Reply("…", hold=asyncio.Event())
    endpoint.script("Fix the", [WRITE, call("bash", command="pytest -q")], held, held, "Fixed.")
    session = "ID"
    for count, line in enumerate((fix, go_on), 2):
        process = await shell.start(line.replace("ID", session))
        await endpoint.until("Fix the", count)
        process.kill()
        await process.wait()
        session = (await shell("agentcli sessions list --json")).json[0]["id"]
    assert (await shell(after_a_crash.replace("ID", session))).out == "Fixed.\n"
    assert "1 passed" in endpoint.requests[-1].results[1] and (project / "fix.txt").exists()


@plays("command-line.md#session-stats text")
async def test_the_stats(example, shell, endpoint, configure, project):
    prices = {"big": {"input": 2, "output": 12}, "small": {"input": 0.3, "output": 2.5}}
    configure(models={name: {"price": price} for name, price in prices.items()})
    (project / "a.py").write_text("x = 1\n" * 3000)
    asks = [call("agentic_read_file", path="a.py", question=word) for word in ("What?", "Why?")]
    steps = [*asks, call("glob", pattern="*"), call("glob", pattern="*.py")]
    replies = [Reply(calls=[step], usage=(6000, 100)) for step in steps]
    endpoint.script("begin", *replies, Reply("Done.", usage=(6822, 158)))
    endpoint.script("", then=Reply("It sets x.", usage=(8260, 103)))
    ended = await shell("agentcli run begin")
    saved = re.compile(r"(?<=about \$)[\d.]+")
    assert saved.sub("", ended.err).endswith(
        saved.sub("", example.replace("ID", session_of(ended)))
    )


@plays("cost.md#caching text")
async def test_the_hit_rate(example, shell, endpoint, configure):
    usage = {"prompt_tokens": 10_000, "completion_tokens": 100}
    usage["prompt_tokens_details"] = {"cached_tokens": 9000}
    endpoint.script("begin", Reply("Done.", usage=usage))
    assert example in (await shell("agentcli run begin")).err


@plays("configuration.md#faults text")
async def test_a_fault_in_a_config(example, cli, project):
    (project / ".agentcli").mkdir()
    (project / ".agentcli/config.yaml").write_text("limits: {max-cost: 1}")
    ended = await cli("run", "begin")
    assert ended.code == 2
    assert ended.err.startswith(example.replace("/shop", str(project)).removesuffix("…\n"))


@plays("models.md#models sh")
async def test_naming_a_model(example, shell, monkeypatch):
    hosted, own, _embedded = example.splitlines()  # see test_installing.py
    ollama = Ollama("qwen3-coder:30b")
    async with Providers() as anthropic, RawTestServer(ollama.answer) as server:
        anthropic.step = lambda: "From Claude."
        monkeypatch.setenv("ANTHROPIC_API_BASE", anthropic.url)
        monkeypatch.setenv("ANTHROPIC_API_KEY", "sk-ant-stand-in")
        monkeypatch.setenv("OLLAMA_API_BASE", str(server.make_url("")))
        await shell.chat(hosted, "hello", "From Claude.")
        await shell.chat(own, "hello", "Done.")
    assert anthropic.bodies[0]["model"] in hosted and ollama.requests


@plays("delegation.md#monitor text", "delegation.md#monitor text 2")
async def test_the_monitor_alerts_and_sleeps(example, chat, endpoint):
    [command], story = example[0].splitlines(), example[1]
    endpoint.script("Watch the deploy queue", calls(story, "a1"))
    endpoint.script("Alert (warning) from subagent a1", "Noted.")
    async with chat() as person:
        person.say(command)
        await person.sees("Deploy 812 is stuck.", "Noted.")
        await person.until(lambda: person.app.session.run("a1").status == "sleeping")
        assert person.app.session.run("a1").max_cost == 1


@plays("delegation.md#subtasks text")
async def test_the_subtask_hands_back_its_summary(example, chat, endpoint):
    goal = example.strip().partition(" ")[2]
    endpoint.script(goal, "One table or two?", "We chose one.")
    endpoint.script(f"with the goal: {goal}", "Good.")
    async with chat() as person:
        person.say(example.strip())
        await person.sees("One table or two?")
        await person.until(lambda: person.app.session.run("a1").status == "waiting")
        person.app.session.finish_subtask("a1")
        history = (await endpoint.until(f"with the goal: {goal}")).history
    assert "We chose one." in history and "or two" not in history


@plays("changes.md#verify text", "changes.md#race text", "chat.md#commands text")
async def test_subagents_and_races(example, chat, shell, endpoint, repository, tmp_path):
    shell.stand_in("pytest", f'echo "$*" >> {tmp_path}/verified')
    endpoint.script("", then="Done.")
    async with chat(yes=True) as person:
        await person.until(lambda: person.app.ready)
        session = person.app.session
        verify, race, explore, other_race = "".join(example).splitlines()
        for line, total in ((verify, 2), (explore, 3), (race, 7), (other_race, 11)):
            person.press("escape")
            await person.until(lambda: len(person.app.screen_stack) == 1)
            person.say(line)
            await person.until(lambda total=total: len(session.runs()) == total)
            await session.settled()
        _, verified, explorer, race, *others = runs = session.runs()
    assert {run.status for run in runs} == {"completed"} and verified.receipt.verify.passed
    assert (explorer.agent, explorer.max_cost) == ("explore", 0.5)
    assert explorer.goal == 'find where Bob\'s "total" is rounded'
    attempts = [(run.model, run.max_cost) for run in others if run.parent == race.id]
    assert attempts == [("big", 1), ("small", 1), ("big", 1)]
    assert (tmp_path / "verified").read_text() == "-q\n" * 4 + "-q tests/cart\n" * 3


@plays(*(name for name in BLOCKS if re.match(r"AGENTS.md.example#\S+ text", name)))
async def test_the_sample_instructions_and_their_calls(example, open_session, endpoint, project):
    text = (ROOT / "AGENTS.md.example").read_text()
    (project / "AGENTS.md").write_text(text)
    assert all(calls(story, "chat") for story in example)
    endpoint.script("", then="Done.")
    endpoint.script("begin", calls(text, "chat"), then="Done.")
    session = await open_session()
    await session.ask("begin")
    first = endpoint.requests[0]
    assert "## Do it yourself" in first.system and not errors(endpoint)
    assert set(re.findall(r"`(\w+)`", text)) & set(TOOLS) <= set(first.tools)
    assert list(session.statuses().values()) == ["completed"] * 7
