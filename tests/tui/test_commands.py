import pytest

from agentcli.config.load import load_config
from agentcli.config.options import Options
from agentcli.errors import UsageError
from agentcli.tui.commands.arguments import goal_and_options
from agentcli.tui.themes import load_palette, theme_files


@pytest.mark.parametrize(
    ("text", "goal", "options"),
    [
        ("""find Bob's "total  due\"""", """find Bob's "total  due\"""", {}),
        ("--agent explore --max-cost=$0.5 look", "look", {"agent": "explore", "max_cost": 0.5}),
        ("it's late --max-turns 3 --model 'a b'", "it's late", {"max_turns": 3, "model": "a b"}),
        ("run pytest --lf --tb short", "run pytest --lf --tb short", {}),
        ("-- explain --model x", "explain --model x", {}),
    ],
)
def test_the_goal_is_kept_as_typed(text, goal, options):
    assert goal_and_options("subagent", text) == (goal, options)


@pytest.mark.parametrize(
    ("text", "error"),
    [
        ("--agent explore", "needs a goal"),
        ("--max-cost -1 go", "dollars above zero"),
        ("--max-cost nan go", "dollars above zero"),
        ("--max-turns 1.5 go", "whole number"),
        ("--scheduler soon go", "exit_on_defer"),
        ("--agnet x go", "It has --agent"),
        ("--model --agent x go", "name of a model"),
    ],
)
def test_a_bad_option_names_what_is_valid(text, error):
    with pytest.raises(UsageError, match=error):
        goal_and_options("subagent", text)


async def test_subagent_starts_a_run_with_its_options(chat, endpoint):
    endpoint.script("Bob's", "Found it.", then="Noted.")
    endpoint.script("Result of subagent", then="Noted.")
    async with chat() as person:
        person.say("""/subagent --agent explore --model big --max-cost 0.5 find Bob's "sum\"""")
        await person.sees("Started a1 explore on big, up to $0.50", "✓ a1 explore", "Found it.")
    assert """find Bob's "sum\"""" in endpoint.seen("Bob's")[0].history


async def test_a_wrong_command_explains_itself_and_keeps_the_text(chat, endpoint):
    async with chat() as person:
        person.say("/subagent --agent nobody a long goal")
        await person.sees("✗", "explore")
        assert person.app.composer.text == "/subagent --agent nobody a long goal"
        person.press("ctrl+c")
        person.say("/nope")
        await person.sees("There is no command /nope")
    assert not endpoint.requests


async def test_mode_model_theme_and_help(chat, endpoint, project):
    endpoint.script("/etc/hosts", "A file.")
    async with chat() as person:
        await person.sees("agent · big")
        person.press("shift+tab")
        await person.sees("edit · big")
        person.say("/mode plan")
        person.say("/model small")
        person.say("/etc/hosts is what?")
        await person.sees("plan · small", "A file.")
        person.press(*"/th", "tab", "l", "enter", "enter")
        await person.until(lambda: person.app.theme == "light")
        person.press("f1")
        await person.sees("Shift+Enter", "/subagent GOAL")
        person.press("ctrl+end")
        await person.sees("--max-cost")
    assert endpoint.requests[0].body["model"] == "small"
    assert load_config(Options(folder=project)).theme == "light"


def test_a_users_theme_is_found_and_a_broken_one_is_explained(home):
    (home / "themes").mkdir()
    mine, dark = home / "themes" / "Mine.YML", theme_files()["dark"].read_text()
    mine.write_text(dark.replace("#82aaff", "#123456"))
    assert load_palette("mine").accent.color.name == "#123456"
    mine.write_text(dark.replace("#82aaff", "bluish"))
    with pytest.raises(UsageError, match=r"Mine\.YML.*bluish"):
        load_palette("mine")
    with pytest.raises(UsageError, match="dark, ember"):
        load_palette("nope")
