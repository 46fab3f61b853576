import pytest
import yaml

from agentcli.config.load import load_config
from agentcli.config.options import Options
from agentcli.errors import UsageError
from agentcli.tui import commands
from agentcli.tui.commands.arguments import goal_and_options
from agentcli.tui.themes import load_palette, theme_files
from tests.endpoint import Reply, call


@pytest.mark.parametrize(
    ("text", "goal", "options"),
    [
        ("""find Bob's "total  due\"""", """find Bob's "total  due\"""", {}),
        ("--agent explore --max-cost=$0.5 look", "look", {"agent": "explore", "max_cost": 0.5}),
        ("it's late --max-turns 3 --model 'a b'", "it's late", {"max_turns": 3, "model": "a b"}),
        ("run pytest --lf --tb short", "run pytest --lf --tb short", {}),
        (
            "--worktree fix it --verify 'pytest -k \"a\"'",
            "fix it",
            {"worktree": True, "verify": 'pytest -k "a"'},
        ),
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
        ("fix it --verify pytest -q", "value with spaces in quotes"),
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


@pytest.mark.parametrize("name", sorted(set(theme_files()) - {"terminal"}))
def test_a_themes_text_is_readable_on_its_backgrounds(name):
    def light(color):
        parts = [int(color[at : at + 2], 16) / 255 for at in (1, 3, 5)]
        r, g, b = (p / 12.92 if p <= 0.04045 else ((p + 0.055) / 1.055) ** 2.4 for p in parts)
        return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05

    theme = yaml.safe_load(theme_files()[name].read_text())
    inks = [theme["colors"][k] for k in ("text", "muted", "accent", "success", "warning", "error")]
    for ink in (*inks, *theme["syntax"].values()):
        for paper in ("background", "surface"):
            dark, bright = sorted((light(ink), light(theme["colors"][paper])))
            assert bright / dark >= (7 if name == "high-contrast" else 4.5), (ink, paper)


async def test_pickers_preview_a_theme_and_choose_a_model_and_effort(chat, endpoint, project):
    endpoint.script("hi", "Hello.")
    async with chat() as person:
        await person.sees("agent · big")
        person.press(*"/the", "enter", *"term")
        await person.until(lambda: person.app.theme == "terminal")
        person.press("escape")
        await person.until(lambda: person.app.theme == "dark")
        await person.click("big · context")
        await person.sees("$2.00 in, $10.00 out", "128k context")
        await person.click("small")
        person.say("/effort")
        person.press(*"hi", "enter")
        person.say("hi")
        await person.sees("small high", "Hello.")
    assert endpoint.requests[0].body["reasoning_effort"] == "high"
    assert load_config(Options(folder=project)).theme is None


async def test_login_replaces_a_wrong_key(chat, configure, endpoint, home, monkeypatch):
    configure(models={"big": {"api_key_env": "SHOP_KEY"}})
    monkeypatch.setenv("SHOP_KEY", "the-wrong-key")
    endpoint.script("hi", Reply("bad key", status=401), "Let in.")
    async with chat() as person:
        person.say("hi")
        await person.sees("bad key")
        person.say("/login")
        await person.sees("› big", "SHOP_KEY")
        person.press("enter")
        person.paste("the-right-key\n")
        assert "right" not in await person.sees("••••")
        person.press("enter")
        person.say("again")
        await person.sees("Unset SHOP_KEY", "Let in.")
    assert endpoint.requests[1].headers["Authorization"] == "Bearer the-right-key"
    assert "right" not in (home / "history.jsonl").read_text()


async def test_a_plan_is_carried_out_in_one_step(chat, endpoint, project):
    endpoint.script(
        "plan it", "1. Write a.txt", call("write_file", path="a.txt", content=""), "Done."
    )
    async with chat(overrides={"mode": "plan"}) as person:
        person.say("plan it")
        await person.click("/go approve this plan")
        await person.sees("Done.", "edit · big")
    assert (project / "a.txt").exists()


async def test_cost_context_permissions_and_compact(chat, configure, endpoint):
    configure(permissions={"deny": ["bash(rm *)"]})
    usage = {"prompt_tokens": 4000, "completion_tokens": 100}
    cached = usage | {"prompt_tokens_details": {"cached_tokens": 3000}}
    endpoint.script("hello", Reply("Hello. " * 900, usage=cached), "Fine.", "A summary.")
    async with chat() as person:
        person.say("hello")
        await person.sees("context 3%")
        person.say("/cost")
        await person.sees("cache hit rate 75%", "By model", "By run", "4,000", "$0.0090")
        person.say("/context")
        await person.sees("of 128,000 tokens", "instructions", "free")
        person.say("/permissions")
        await person.sees("Chat › Permissions", "bash(rm *)")
        person.say("more")
        await person.sees("Fine.")
        person.say("/compact the ports")
        await person.sees("Earlier messages were summarised")
    assert "the ports" in str(endpoint.requests[-1].messages)


async def test_review_init_and_agents(chat, endpoint):
    endpoint.script("Review the current diff", "No faults.")
    endpoint.script("AGENTS.md", then="Noted.")
    async with chat() as person:
        person.say("/init")
        await person.sees("Noted.")
        person.say("/review the locking")
        await person.sees("✓ a1 reviewer", "No faults.")
        person.say("/agents")
        person.press(*"expl", "enter")
        await person.sees("› /subagent --agent explore")
    assert "the locking" in endpoint.seen("Review the current diff")[0].history


async def test_a_command_added_at_run_time_is_in_the_palette(chat, monkeypatch):
    hello = commands.Command("hello", lambda app, _: app.say("Hello there."), "Greets [/nope] [b")
    monkeypatch.setitem(commands.built_in(), hello.name, hello)
    async with chat() as person:
        await person.sees("agent · big")
        person.press(*"the cart", "ctrl+p", *"subag", "enter")
        await person.sees("› /subagent the cart")
        person.press("ctrl+p", *"greets")
        await person.sees("Greets [/nope] [b")
        await person.click("Greets [")
        await person.sees("Hello there.")
