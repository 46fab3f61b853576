import ast
import asyncio
import re
import subprocess
import sys
import threading
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import pytest

import agentcli
from agentcli.events import TextStreamed
from agentcli.runtime.session import Session
from tests.endpoint import Reply, call

PAGE = (Path(__file__).parents[2] / "docs/python-api.md").read_text()
FIRST, *EXAMPLES = re.findall(r"^```python\n(.*?)^```", PAGE, re.MULTILINE | re.DOTALL)


@pytest.fixture(autouse=True)
def in_project(project, configure, monkeypatch):
    monkeypatch.chdir(project)


async def test_the_first_example_is_a_whole_program(endpoint):
    endpoint.script("What does this", "It sells bolts.")
    out = await asyncio.to_thread(subprocess.check_output, [sys.executable, "-c", FIRST])
    assert out == b"It sells bolts.\n"


async def test_the_other_examples_run_as_printed(endpoint, project, capsys):
    endpoint.script("How many bolts", call("stock", item="bolt"), lambda r: f"{r.last} bolts.")
    endpoint.script("Audit cart.py.", "No faults.")
    endpoint.script("Result of subagent", "Noted.")
    endpoint.script("Result of subagent a1 (auditor", "Noted.")
    writes = [call("write_file", path=name, content="x") for name in ("guide.md", "guide.sh")]
    endpoint.script("Write the guide", writes, "Done.")
    endpoint.script("List the files", call("glob", pattern="*"), "One file.")
    for example in EXAMPLES:
        assert len(example.splitlines()) <= 10
        code = compile(example, "example", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
        await eval(code, {"agentcli": agentcli})
    out = capsys.readouterr().out
    assert re.fullmatch(r'40 bolts.\nNo faults. Receipt.*\n\[root\] glob "\*"\nOne file.', out)
    assert "write_file" not in endpoint.seen("Audit cart.py.")[0].tools
    assert [file.name for file in project.iterdir()] == ["guide.md"]
    assert "Change only Markdown." in endpoint.seen("Write the guide")[-1].last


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
