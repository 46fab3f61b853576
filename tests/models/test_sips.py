"""Joining a stream's events must not change the reply that they add up to."""

import json
import random
from itertools import pairwise

import pytest

from agentcli.models import sse
from agentcli.models.assembly import Assembly
from agentcli.models.sips import joined
from tests.endpoint import call
from tests.models.providers import Turn, _framed, anthropic, chat, responses

WORDS = ["The ", "pört\n\n", 'data: "8431"', " 🙂"] * 5
CALLS = [call("read_file", path="a.py")] * 2


def stream(events):
    return b"".join(_framed(event) for event in events if event)


def said(delta, finish=None, **fields):
    return {"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]} | fields


def piece(index, arguments, **function):
    return said({"tool_calls": [{"index": index, "function": function | {"arguments": arguments}}]})


@pytest.mark.parametrize("form", [anthropic, chat, responses])
@pytest.mark.parametrize("calls", [[], CALLS])
def test_many_pieces_become_what_one_would_have_been(form, calls):
    def sent(words):
        return joined(stream(form({"model": "m"}, "", Turn(calls, words, words))))

    assert sse.events(sent(WORDS).split(b"\n")) == sse.events(sent(["".join(WORDS)]).split(b"\n"))


def test_openais_counter_and_padding_do_not_keep_pieces_apart():
    head = {"type": "response.function_call_arguments.delta", "item_id": "fc_1"}
    events = (head | {"delta": c, "sequence_number": ord(c), "obfuscation": c} for c in "{}")
    name, data, *_ = joined(stream(events)).split(b"\n")
    assert name == b"event: response.function_call_arguments.delta"
    assert json.loads(data.removeprefix(b"data:"))["delta"] == "{}"


@pytest.mark.parametrize(
    "data",
    [
        stream([said({"content": "a"}), said({"reasoning_content": "a"})]),
        stream([said({"content": "a"}), said({"content": "b"}, "stop")]),
        stream([said({"content": "a"}, usage={"completion_tokens": n}) for n in (1, 2)]),
        stream([said({"reasoning": "a", "reasoning_content": "a"})] * 2),
        stream([said({"content": [{"text": "a"}]})] * 2),
        stream([said({"content": half}) for half in "\ud83d\ude42"]),
        stream([piece(0, "{}"), piece(1, "{}")]),
        stream([piece(0, "{}", name="read_file")] * 2),
        stream([said({"content": "a"})] * 2).replace(b"\n", b"\r\n"),
        stream(["[DONE]", "[DONE]", "{", "{", "[" * 10**4]) + b": ping\n\n: ping\n\n\n\n\xff",
    ],
    ids=lambda data: "",
)
def test_anything_else_passes_byte_for_byte(data):
    assert joined(data) == data


def test_a_reply_is_the_same_wherever_the_reads_cut_it():
    def reply(data):
        assembly = Assembly(lambda *_: None)
        assembly.add(sse.events(data.split(b"\n")))
        return assembly.message("")

    whole = b"".join(stream(chat({"model": "m"}, "", Turn(c, WORDS, WORDS))) for c in ([], CALLS))
    chance = random.Random(0)
    for _ in range(300):
        cuts = [0, *sorted(chance.sample(range(len(whole)), 12)), len(whole)]
        reads = (whole[start:end] for start, end in pairwise(cuts))
        assert reply(b"".join(map(joined, reads))) == reply(whole)
