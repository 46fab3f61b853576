import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentcli.config.schema import Scheduler
from agentcli.messages import Message, Role
from agentcli.models.model import ToolSpec
from agentcli.models.textcalls import Curtain, with_calls
from tests.models.calling import asking, result

BODY = '{"name": "read_file", "arguments": {"path": "a"}}'
CALL = f"<tool_call>{BODY}</tool_call>"


def parsed(text):
    return with_calls(Message(Role.ASSISTANT, text))


async def test_a_round_trip_without_native_calls(bench_for, served, endpoint):
    bench = bench_for(m=served | {"tool_calls": "text"})
    endpoint.script("go", f"Let me look. {CALL}", "It is 1 < 2.")
    asked = (await bench.ask("go")).message
    assert (asked.text, bench.caller.text) == ("Let me look.", "Let me look. ")
    answered = await bench.ask("go", asked, result(asked.calls[0].id, "1"))
    assert answered.message.text == "It is 1 < 2."
    request = endpoint.requests[1]
    assert "tools" not in request.body and '"name": "read_file"' in request.system
    assert [m["role"] for m in request.messages] == ["system", "user", "assistant", "user"]
    assert CALL in request.history and "<tool_response>\n1\n</tool_response>" in request.last


async def test_a_small_model_is_shown_only_what_a_call_needs(bench_for, served, endpoint):
    schema = {"properties": {"path": {}, "offset": {}}, "required": ["path"]}
    endpoint.script("", then="ok")
    for window in (8000, 64_000):
        bench = bench_for(m=served | {"tool_calls": "text", "context_tokens": window})
        await bench.ask("go", tools=[ToolSpec("read_file", "Read a file. In pages.", schema)])
    shown = [[word in r.system for word in ("path", "offset", "pages")] for r in endpoint.requests]
    assert shown == [[True, False, False], [True, True, True]]


async def test_a_small_model_is_shown_a_call_while_it_has_only_talked(bench_for, served, endpoint):
    endpoint.script("", then="Hello.")
    bench = bench_for(m=served | {"tool_calls": "text", "context_tokens": 8000})
    hello = (await bench.ask("Hi")).message
    await bench.ask("Hi", hello, "Read a")
    await bench.ask("Hi", hello, "Read a", asking("c"), result("c", "1"))
    assert ["notes.md" in request.history for request in endpoint.requests] == [False, True, False]


async def test_a_small_model_that_is_asked_to_be_a_monitor_can_sleep(
    open_session, configure, endpoint
):
    configure(models={"big": {"tool_calls": "text", "context_tokens": 4096}})
    endpoint.script("", then="ok")
    session = await open_session()
    for scheduler in (Scheduler.SLEEP, Scheduler.DEFAULT):
        endpoint.requests.clear()
        session.spawn("watch", scheduler=scheduler)
        await session.settled()
        assert ("wake_in_sec" in endpoint.requests[0].system) == (scheduler is Scheduler.SLEEP)


@pytest.mark.parametrize(
    "text",
    [
        CALL,
        f"<tool_call>\r\n{BODY}\r\n</tool_call>",
        f"<tool_call>[{BODY}]</tool_call>",
        f"<tool_call>{BODY}",
        f"<tool_call>\n```json\n{BODY}\n```\n</tool_call>",
        CALL.replace("arguments", "parameters"),
        '<tool_call>{"name": "read_file", "path": "a"}</tool_call>',
        r'<tool_call>{"name": "read_file", "arguments": "{\"path\": \"a\"}"}</tool_call>',
        f"{CALL}\n<tool_response>made up</tool_response>\n{CALL}",
    ],
)
def test_the_ways_in_which_models_write_one_call(text):
    message = parsed(text)
    assert [(c.name, json.loads(c.arguments)) for c in message.calls] == [
        ("read_file", {"path": "a"})
    ]
    assert message.text == ""


def test_a_call_inside_an_argument_is_not_a_call():
    arguments = {"path": "doc.md", "content": CALL}
    outer = json.dumps({"name": "write_file", "arguments": arguments})
    first, second = parsed(f"<tool_call>{outer}</tool_call>{CALL}").calls
    assert (json.loads(first.arguments), second.name) == (arguments, "read_file")


def test_a_broken_call_keeps_its_name_so_that_the_model_can_be_told():
    (call,) = parsed('<tool_call>{"name": "bash", "arguments": {"command": "rm').calls
    assert call.name == "bash"
    with pytest.raises(json.JSONDecodeError):
        json.loads(call.arguments)


def test_talk_of_the_tag_is_not_a_call():
    assert parsed("Write <tool_call> first.") == Message(Role.ASSISTANT, "Write <tool_call> first.")


@given(st.lists(st.sampled_from(["<", "<tool", "_call>", "<tool_call>", "a", "[", "{", '"', "}"])))
def test_no_part_of_a_call_is_shown_however_it_is_split(pieces):
    curtain, text = Curtain(), "".join(pieces) + "."
    assert "".join(map(curtain.visible, [*pieces, "."])) == text.partition("<tool_call>")[0]
    assert text.startswith(parsed(text).text)


async def test_a_call_without_a_name_is_explained_and_not_shown_as_one_to_copy(
    open_session, endpoint, configure
):
    configure(models={"big": {"tool_calls": "text"}})
    endpoint.script("go", '<tool_call>{"name": ,"arguments": {}}</tool_call>', "Done.")
    assert (await (await open_session()).ask("go")).result == "Done."
    history = endpoint.requests[1].history
    assert "is not JSON with a name" in history and "<tool_call>" not in history
