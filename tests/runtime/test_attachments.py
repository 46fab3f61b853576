import json

import PIL.Image
import pytest

from agentcli.errors import UsageError


async def test_mentions_attach_files_folders_and_images(open_session, endpoint, project, configure):
    configure(models={"big": {"sees_images": True}})
    (project / "my notes").mkdir()
    (project / "my notes/a.md").write_text("first note")
    (project / "b.py").write_text("second = 2")
    PIL.Image.new("RGB", (2, 2)).save(project / "shot.png")
    endpoint.script("go", "ok")
    await (await open_session()).ask('go (@b.py), @"my notes" @shot.png. me@b.py @property')
    [request] = endpoint.requests
    assert request.history.count("second = 2") == 1 and "my notes/a.md" in request.history
    assert request.history.count("The user mentioned") == 3
    assert "data:image/png" in json.dumps(request.messages)


async def test_a_mention_is_capped_by_size_and_passes_the_gate(open_session, endpoint, project):
    (project / "data.json").write_text(json.dumps(list(range(300_000))))
    (project / ".env").write_text("TOKEN=hush")
    endpoint.script("go", "ok")
    await (await open_session(interactive=False, yes=False)).ask("go @data.json @.env")
    [request] = endpoint.requests
    assert request.size < 70_000 and "column=" in request.history
    assert "hush" not in request.history and "needs approval" in request.history


async def test_the_persons_command_is_seen_at_the_next_step_and_wakes_nobody(
    open_session, endpoint
):
    endpoint.script("go", "ok")
    session = await open_session(yes=False, mode="plan")
    shown = []
    result = await session.shell("touch made; ls", shown.append)
    await session.settled()
    assert ("".join(shown), result.summary, endpoint.requests) == ("made\n", "exit 0", [])
    await session.ask("go")
    assert "$ touch made; ls\n<output>\nmade" in endpoint.requests[0].history


async def test_effort_and_the_overviews(open_session, endpoint, project):
    (project / "a.py").touch()
    endpoint.script("go", "ok")
    session = await open_session(permissions={"deny": ["bash(rm *)"]})
    session.set_effort("high")
    await session.ask("go")
    assert endpoint.requests[0].body["reasoning_effort"] == session.effort == "high"
    with pytest.raises(UsageError, match="low, medium"):
        session.set_effort("frantic")
    use = await session.context()
    assert sum(use.parts.values()) == pytest.approx(use.tokens, abs=len(use.parts))
    assert [model.name for model in session.model_choices()] == ["big", "small"]
    assert (await session.files(), session.permissions().deny) == (["a.py"], ("bash(rm *)",))
