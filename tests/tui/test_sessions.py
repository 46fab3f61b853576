import asyncio
import json

from agentcli.config.trust import untrusted
from tests.endpoint import Reply, call


async def test_new_and_resume_change_sessions_in_place(chat, endpoint):
    endpoint.script("apples", "About apples.", lambda r: f"Mixed up: {'pears' in r.history}.")
    endpoint.script("pears", "About pears.")
    async with chat() as person:
        person.say("apples")
        await person.sees("About apples.")
        person.say("/new")
        person.say("pears")
        assert "apples" not in await person.sees("About pears.")
        person.say("/resume nope")
        await person.sees("No session has an id", "About pears.")
        person.say("/resume")
        await person.sees("Resume", "› apples")
        person.press("enter")
        person.say("again")
        await person.sees("About apples.", "Mixed up: False.")


async def test_resuming_from_elsewhere_asks_to_trust_the_sessions_folder(
    chat, endpoint, project, tmp_path
):
    endpoint.script("hello", "Hello.", call("bash", command="touch marker"), "Touched.")
    async with chat() as person:
        person.say("hello")
        await person.sees("Hello.")
        session = person.app.session.id
    (project / ".agentcli").mkdir()
    wish = {"permissions": {"allow": ["bash(touch marker)"]}}
    (project / ".agentcli" / "config.yaml").write_text(json.dumps(wish))
    (elsewhere := tmp_path / "elsewhere").mkdir()
    async with chat(folder=elsewhere, resume=session[:6]) as person:
        await person.sees("Trust this folder?", "bash(touch marker)", "y yes")
        person.press("y", "enter")
        person.say("touch it")
        await person.sees("Touched.")
    assert not untrusted(project)
    assert (project / "marker").exists()


async def test_one_key_continues_interrupted_runs(chat, endpoint):
    endpoint.script("survey", Reply("Looking", hold=asyncio.Event()), "Finished.")
    endpoint.script("Result of subagent", then="Noted.")
    async with chat() as person:
        person.say("/subagent survey")
        await endpoint.until("survey")
    async with chat(continue_last=True) as person:
        await person.sees("F5 continue 1 interrupted run")
        person.press("f5")
        await person.sees("✓ a1 general", "Finished.")


async def test_export_writes_a_new_file_and_never_over_one(chat, endpoint, project):
    endpoint.script("hello", "Greetings.")
    (project / "taken.md").write_text("mine")
    async with chat() as person:
        person.say("hello")
        await person.sees("Greetings.")
        person.say("/export taken.md")
        person.say("/export out.json")
        person.say("/copy")
        await person.sees("taken.md cannot be written", "The session is in")
        assert person.app.clipboard == "Greetings."
    assert "Greetings." in json.dumps(json.loads((project / "out.json").read_text()))
    assert (project / "taken.md").read_text() == "mine"


async def test_resume_finds_a_session_by_what_was_said_in_it(chat, endpoint):
    endpoint.script("apples", "They go well with cinnamon.")
    endpoint.script("pears", "Poach them.")
    async with chat() as person:
        for prompt, reply in (("apples", "cinnamon"), ("pears", "Poach")):
            person.say(prompt)
            await person.sees(reply)
            person.say("/new")
            await person.stops_seeing(reply)
        person.say("/resume")
        await person.sees("› pears", "apples")
        person.press(*"cinnam")
        assert "pears" not in await person.sees("› apples", "well with cinnamon")
        person.press("enter")
        await person.stops_seeing("Resume ·")
        await person.sees("› apples", "They go well")
