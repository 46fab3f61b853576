import asyncio
import subprocess
import sys
import threading
from dataclasses import dataclass
from typing import Literal

import pytest

import agentcli
from agentcli.events import TextStreamed
from agentcli.runtime.session import Session
from tests.endpoint import Reply, call


@pytest.fixture(autouse=True)
def in_project(project, configure, monkeypatch):
    monkeypatch.chdir(project)


def test_importing_the_package_loads_nothing():
    code = (
        "import sys; before = set(sys.modules); import agentcli; print(*set(sys.modules) - before)"
    )
    assert subprocess.check_output([sys.executable, "-c", code]) == b"agentcli\n"
    assert all(getattr(agentcli, name) for name in dir(agentcli)) and agentcli.Session is Session
    assert not hasattr(agentcli, "nothing")


async def test_a_wrapper_takes_its_options(endpoint, project):
    (project / "a.py").write_text("x = 1\n" * 3000)
    endpoint.script("", "It sets x.")
    endpoint.script("begin", call("agentic_read_file", path="a.py", question="What?"), "Done.")
    async with agentcli.open_session(wrappers={"agentic_read_file": {"model": "big"}}) as session:
        await agentcli.ask(session, "begin")
    assert endpoint.seen("")[0].body["model"] == "big"


@dataclass
class Line:
    item: str
    size: Literal["s", "l"] = "s"


async def test_a_tool_is_typed_checked_and_asked_about(endpoint):
    threads = []

    @agentcli.tool
    def order(lines: "list[Line]", *, rush: bool = False) -> dict:
        """Place an order."""
        threads.append(threading.current_thread())
        return {"size": lines[0].size, "rush": rush}

    @agentcli.tool(asks=False)
    async def cancel() -> None:
        """Cancel it."""
        raise agentcli.ToolError("It has shipped.")

    calls = [call("order", lines=[{"item": "bolt"}]), call("order", lines=3), call("cancel")]
    endpoint.script("go", calls, "Done.")
    endpoint.script("alone", calls[0], "Done.")
    async with agentcli.open_session(approve=lambda question: True) as session:
        session.add_tool(order)
        session.add_tool(cancel)
        await agentcli.ask(session, "go")
    placed, bad, cancelled = endpoint.requests[-1].results
    assert placed == '{"size":"s","rush":false}'
    assert "Bad arguments for order" in bad and cancelled == "Error: It has shipped."
    async with agentcli.open_session() as session:
        session.add_tool(order)
        await agentcli.ask(session, "alone")
    assert "nobody to ask" in endpoint.requests[-1].last
    assert len(threads) == 1 and threads[0] is not threading.main_thread()


def test_a_function_that_cannot_be_a_tool_says_why():
    def silent(a: int): ...
    def untyped(a):
        """."""

    def starred(*a: int):
        """."""

    def odd(a: threading.Thread):
        """."""

    for function, why in [
        (silent, "docstring"),
        (untyped, "type"),
        (starred, "named"),
        (odd, "JSON"),
    ]:
        with pytest.raises(agentcli.UsageError, match=why):
            agentcli.tool(function)


async def test_a_blanket_yes_does_not_lift_a_limit(endpoint):
    endpoint.script("go", call("glob", pattern="*"), call("glob", pattern="a"), "Done.")
    answers = iter([True, agentcli.Answer(approved=True)])

    async def approve(question):
        return next(answers)

    async with agentcli.open_session(approve=approve, limits={"chat_turns": 1}) as session:
        with pytest.raises(agentcli.AgentError, match="limit of 1 turn"):
            await agentcli.ask(session, "go")
        assert await agentcli.ask(session, "on") == "Done."


@pytest.mark.parametrize(
    ("approve", "error"),
    [(lambda _: 1 / 0, ZeroDivisionError), (lambda _: None, agentcli.UsageError)],
)
async def test_a_broken_approver_stops_the_work_and_is_heard_of(approve, error, endpoint, project):
    endpoint.script("go", call("bash", command="touch made"))
    with pytest.raises(error):
        async with agentcli.open_session(approve=approve) as session:
            await agentcli.ask(session, "go")
    assert not (project / "made").exists()


async def test_leaving_in_mid_stream_saves_the_session(endpoint):
    endpoint.script("go", Reply("Half", hold=asyncio.Event()), "Whole.")
    async with agentcli.open_session() as session:
        async for event in agentcli.stream(session, "go"):
            if isinstance(event, TextStreamed):
                break
    async with agentcli.open_session(resume=session.id) as again:
        assert await agentcli.ask(again, "on") == "Whole."
    assert "Half" in endpoint.requests[-1].history
    with pytest.raises(agentcli.UsageError, match="closed"):
        await agentcli.ask(again, "after the block")


@pytest.mark.parametrize(
    ("arguments", "why"),
    [({"folder": "nowhere"}, "not a folder"), ({"modle": "x"}, "model"), ({"resume": ""}, "empty")],
)
async def test_bad_arguments_are_named(arguments, why):
    with pytest.raises(agentcli.UsageError, match=why):
        async with agentcli.open_session(**arguments):
            pass


async def test_loose_types_give_a_schema_that_a_model_can_meet(endpoint):
    @agentcli.tool(asks=False)
    def pack(things: list, size: Literal[1, 2], at: tuple[int, int]) -> list:
        """Pack them."""
        return [things, size, at]

    endpoint.script("go", call("pack", things=["a"], size="2", at=[0, 1]), "Done.")
    async with agentcli.open_session() as session:
        session.add_tool(pack)
        await agentcli.ask(session, "go")
    things, size, at = pack.spec.parameters["properties"].values()
    assert things == at == {"type": "array", "items": {}} and size["enum"] == ["1", "2"]
    assert endpoint.requests[-1].last == '[["a"],2,[0,1]]'
