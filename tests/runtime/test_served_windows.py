"""Whatever is cut to fit a window is cut to the one that the model's server gives."""

import pytest

from agentcli.events import Status
from agentcli.models import served
from agentcli.models.model import Served
from tests.endpoint import call


@pytest.fixture(autouse=True)
def narrow(monkeypatch, project):
    """The server of `small` gives it 6,000 tokens, where the config says 128,000."""

    async def ask(route, model, key):
        return Served(6000 if model.name == "small" else None)

    monkeypatch.setattr(served, "ask", ask)
    (project / "long.txt").write_text("".join(f"line {n} of the file\n" for n in range(1900)))


async def test_a_file_that_the_first_message_mentions(open_session, endpoint):
    endpoint.script("explain", "It counts.")
    root = await (await open_session(model="small")).ask("explain @long.txt")
    assert root.status is Status.COMPLETED, root.activity


async def test_the_material_of_the_first_wrapper(open_session, endpoint):
    endpoint.script("<material>", then="Nothing here.")
    endpoint.script("explain", call("agentic_read_file", path="long.txt", question="What?"), "Ok.")
    session = await open_session()
    await session.ask("explain")
    assert set(session.statuses().values()) == {Status.COMPLETED}


async def test_a_compaction_straight_after_a_resume(open_session, endpoint):
    endpoint.script("<conversation>", then="Notes.")
    endpoint.script("explain", "It counts.")
    first = await open_session()
    await first.ask("explain @long.txt")
    await first.close()
    session = await open_session(resume=first.id, model="small")
    session.compact()
    await session.settled()
    assert max(request.prompt_bytes for request in endpoint.seen("<conversation>")) < 6000 * 4
