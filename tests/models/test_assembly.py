import asyncio
import json

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentcli.messages import Message, Usage
from agentcli.models.assembly import Assembly
from agentcli.models.route import RouteError
from tests.endpoint import Call, Reply, call
from tests.models.calling import result


def piece(name=None, arguments=None, **fields):
    return {"tool_calls": [fields | {"function": {"name": name, "arguments": arguments}}]}


def assembled(*deltas):
    assembly = Assembly(lambda *_: None)
    assembly.add([{"choices": [{"delta": delta}]} for delta in deltas])
    return assembly.message("issuer")


async def test_text_streams_and_calls_are_assembled(bench, endpoint):
    text = "I will look at the file first, then answer."
    endpoint.script("go", Reply(text, [call("read_file", path="a.py")]))
    reply = await bench.ask("go")
    assert reply.message.text == bench.caller.text == text
    assert [(c.name, c.arguments) for c in reply.message.calls] == [
        ("read_file", '{"path": "a.py"}')
    ]
    assert bench.caller.settled == [Usage(input_tokens=100, output_tokens=10)]
    assert not reply.cut_off


A, B = '{"p": "a"}', '{"p": "b"}'
TWO_CALLS = {
    "one index": [
        piece("f", A[:4], index=0, id="1"), piece(None, A[4:], index=0),
        piece("f", B[:4], index=0, id="2"), piece(None, B[4:], index=0),
    ],
    "one index, interleaved by id": [
        piece("f", A[:4], index=0, id="1"), piece("f", B[:4], index=0, id="2"),
        piece(None, A[4:], index=0, id="1"), piece(None, B[4:], index=0, id="2"),
    ],
    "interleaved by index": [
        piece("f", "", index=0, id="1"), piece("f", "", index=1, id="2"),
        piece(None, B, index=1), piece(None, A, index=0),
    ],
    "no index": [piece("f", A[:4], id="1"), piece(None, A[4:]), piece("f", B, id="2")],
    "no id": [piece("f", A, index=0), piece("f", B, index=0)],
    "one id": [piece("f", A, index=0, id="1"), piece("f", B, index=1, id="1")],
    "name in every piece": [
        piece("f", A[:4], index=0, id="1"), piece("f", A[4:], index=0, id="1"),
        piece("f", "", index=0, id="1"), piece("f", B, index=1, id="2"),
    ],
    "new id in every piece": [
        piece("f", A[:4], index=0, id="1"), piece(None, A[4:], index=0, id="2"),
        piece("f", B, index=1, id="3"),
    ],
    "arguments as objects": [piece("f", {"p": "a"}, index=0), piece("f", {"p": "b"}, index=1)],
}  # fmt: skip


@pytest.mark.parametrize("way", TWO_CALLS)
async def test_two_calls_stay_two_however_they_are_streamed(bench, endpoint, way):
    endpoint.script("go", Reply(deltas=TWO_CALLS[way]))
    calls = (await bench.ask("go")).message.calls
    assert [(c.name, json.loads(c.arguments)["p"]) for c in calls] == [("f", "a"), ("f", "b")]
    assert len({c.id for c in calls} - {""}) == 2


async def test_an_id_that_the_history_has_is_replaced(bench, endpoint):
    endpoint.script("go", then=Reply(deltas=[piece("f", A, index=0, id="call_0")]))
    first = (await bench.ask("go")).message
    second = (await bench.ask("go", first, result("call_0", "x"))).message
    assert first.calls[0].id == "call_0" != second.calls[0].id


async def test_empty_arguments_become_an_empty_object(bench, endpoint):
    endpoint.script("go", Call("list_agents", ""))
    assert (await bench.ask("go")).message.calls[0].arguments == "{}"


async def test_a_reply_at_the_output_limit_is_marked(bench, endpoint):
    endpoint.script("go", Reply(calls=[Call("bash", '{"command": "rm')], finish="length"))
    assert (await bench.ask("go")).cut_off


async def test_a_signature_survives_storage_and_returns_only_to_its_issuer(
    bench_for, served, endpoint
):
    bench = bench_for(m=served, other=served | {"id": "openai/other"})
    signature = {"google": {"thought_signature": "c2ln+/=="}}
    deltas = [
        {"reasoning_content": "Hm", "reasoning": "Hm"},
        {"reasoning_content": "m.", "opaque": "x1"},
        piece("f", A, index=0, id="1"),
        piece("f", B[:4], index=1, id="2", extra_content=signature),
        piece(None, B[4:], index=1, extra_content=signature),
    ]
    endpoint.script("go", Reply(deltas=deltas), then="ok")
    message = (await bench.ask("go")).message
    assert message.reasoning == bench.caller.reasoning == "Hmm."
    stored = msgspec.json.decode(msgspec.json.encode(message), type=Message)
    for name in ("m", "other"):
        await bench.ask("go", stored, result("1", "x"), result("2", "y"), on=[name])
    own, foreign = (request.messages[2] for request in endpoint.requests[1:])
    assert [c.get("extra_content") for c in own["tool_calls"]] == [None, signature]
    assert (own["reasoning_content"], own["opaque"]) == ("Hmm.", "x1")
    assert set(foreign) == {"role", "content", "tool_calls"}
    assert "c2ln" not in json.dumps(foreign)


def test_reasoning_blocks_are_joined_up_to_their_signature():
    def block(**fields):
        return {"reasoning_details": [{"type": "reasoning.text", "index": 0} | fields]}

    sealed = {"type": "reasoning.encrypted", "data": "zz"}
    message = assembled(
        block(text="no "), block(text="no "), block(signature="s"), block(text="next"),
        {"reasoning_details": [sealed]},
    )  # fmt: skip
    first, second, third = message.extra["reasoning_details"]
    assert (first["text"], first["signature"]) == ("no no ", "s")
    assert (second["text"], third) == ("next", sealed)


async def test_a_character_split_between_chunks_is_mended(bench, endpoint):
    endpoint.script("go", Reply(deltas=[{"content": "a\ud83d"}, {"content": "\ude00"}]))
    assert (await bench.ask("go")).message.text == "a😀"
    assert bench.caller.text.encode().startswith(b"a")


async def test_usage_is_recorded_by_kind(bench, endpoint):
    usage = {
        "prompt_tokens": 1000,
        "completion_tokens": 50,
        "prompt_tokens_details": {"cached_tokens": 800, "cache_write_tokens": 100},
        "completion_tokens_details": {"reasoning_tokens": 30},
    }
    endpoint.script("go", Reply("ok", usage=usage))
    await bench.ask("go")
    assert bench.caller.settled == [Usage(1000, 800, 100, 50, 30)]


async def test_an_output_count_is_kept_though_the_input_count_is_missing(bench, endpoint):
    endpoint.script("go", Reply("ok", usage=(0, 5000)))
    await bench.ask("go " + "word " * 4000)
    (settled,) = bench.caller.settled
    assert settled.estimated and settled.input_tokens > 4000 and settled.output_tokens == 5000


def test_counts_that_come_in_different_chunks_are_put_together():
    assembly = Assembly(lambda *_: None)
    first = {"prompt_tokens": 900, "completion_tokens": 1, "prompt_cache_hit_tokens": 800}
    last = {"prompt_tokens": 0, "completion_tokens": 70, "total_tokens": 970}
    end = [{"delta": {"content": "ok"}, "finish_reason": "stop"}]
    assembly.add([{"usage": first}, {"choices": end, "usage": last}])
    assert assembly.usage(10) == Usage(900, 800, output_tokens=70)


@pytest.mark.parametrize("finish", ["network_error", "insufficient_system_resource", "aborted"])
async def test_a_reply_that_the_server_gave_up_on_is_tried_again(bench, endpoint, finish):
    endpoint.script("go", Reply("half", finish=finish), "whole")
    assert (await bench.ask("go")).message.text == bench.caller.text == "whole"


@pytest.mark.parametrize("usage", [None, (0, 0), (5000, 0)])
async def test_missing_usage_is_estimated_and_marked(bench, endpoint, usage):
    endpoint.script("go", Reply("word " * 400, usage=usage))
    await bench.ask("go " + "word " * 4000)
    (settled,) = bench.caller.settled
    assert settled.estimated
    assert 4000 <= settled.input_tokens <= 8000
    assert 400 <= settled.output_tokens <= 800


async def test_a_cancelled_stream_is_charged_for_what_came(bench, endpoint):
    endpoint.script("go", Reply("sixteen letters.", hold=asyncio.Event()))
    task = asyncio.create_task(bench.ask("go"))
    await bench.caller.streaming.wait()
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    (settled,) = bench.caller.settled
    assert settled.estimated and settled.input_tokens > 0 and settled.output_tokens > 0


FIELDS = st.sampled_from(
    [
        "content",
        "tool_calls",
        "function",
        "name",
        "arguments",
        "index",
        "id",
        "reasoning",
        "type",
        "thinking",
        "text",
        "other",
    ]
)
VALUES = st.recursive(
    st.none() | st.integers(0, 2) | st.sampled_from(["", "a", "{}", "thinking"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(FIELDS, inner, max_size=3),
    max_leaves=8,
)


@given(st.lists(st.dictionaries(FIELDS, VALUES, max_size=3), max_size=4))
def test_any_chunks_give_a_storable_message_or_a_route_error(deltas):
    try:
        message = assembled(*deltas)
    except RouteError:
        return
    assert msgspec.json.decode(msgspec.json.encode(message), type=Message) == message
