import json
from unittest.mock import patch

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentcli.messages import Image, Message, Role, ToolCall
from agentcli.models.model import Encoded, Model, Request
from agentcli.models.quirks import Quirk
from agentcli.models.wire import IMAGE_TOKENS, Wire
from tests.endpoint import Reply, fault_in
from tests.models.calling import READ, asking, result, user

MODEL = Model(
    name="m", id="openai/m", route="direct", price=None, sees_images=True,
    context_tokens=99_000, max_output_tokens=900, output_ceiling=900, min_output_tokens=9,
)  # fmt: skip
PLAIN = Quirk(0)
PHOTO = Image("image/png", "A" * 4_000_000)


def wire(*history, model=MODEL, quirks=PLAIN, encoded=None):
    return Wire(Request([model], "Be brief.", history, [READ], encoded=encoded), model, quirks)


def sent(*history, **how):
    return json.loads(bytes(wire(*history, **how).body(1)["messages"]))[1:]


def test_results_follow_their_calls_in_order_whatever_came_between():
    note = Message(Role.REPORT, "a child is done")
    messages = sent(user("go"), asking("1", "2", "3"), result("2", "two"), note, result("1", ""))
    assert [(m["role"], m.get("tool_call_id")) for m in messages[2:]] == [
        ("tool", "1"), ("tool", "2"), ("tool", "3"), ("user", None)
    ]  # fmt: skip
    assert [m["content"] for m in messages[2:4]] == ["(no output)", "two"]
    assert "interrupted" in messages[4]["content"]


@pytest.mark.parametrize("arguments", ["", '{"path": "a', "[1]", "null", "{} {}", "[" * 10**5])
def test_broken_arguments_are_replayed_as_an_empty_object(arguments):
    _, reply, _ = sent(user("go"), asking("1", arguments=arguments), result("1", "bad call"))
    assert reply["tool_calls"][0]["function"]["arguments"] == "{}"


def test_a_name_or_id_that_a_provider_would_refuse_is_replaced():
    call = ToolCall("x" * 80, "read file<|end|>", "{}")
    _, reply, answer = sent(
        user("go"), Message(Role.ASSISTANT, calls=(call,)), result(call.id, "?")
    )
    (replayed,) = reply["tool_calls"]
    assert replayed["function"]["name"] == "invalid_tool_name"
    assert replayed["id"] == answer["tool_call_id"] and len(replayed["id"]) <= 40


def test_empty_replies_and_what_is_for_the_screen_are_left_out():
    shown = result("1", "done", diff="+for the screen", summary="for the screen")
    messages = sent(user("go"), Message(Role.ASSISTANT, " \n"), user("well?"), asking("1"), shown)
    assert [m["role"] for m in messages] == ["user", "user", "assistant", "tool"]
    assert "screen" not in json.dumps(messages)


def test_an_image_counts_at_its_token_bound_and_not_its_size():
    history = (user("go"), asking("1"), result("1", "a.png", images=(PHOTO,)))
    assert IMAGE_TOKENS < wire(*history).bound_bytes < IMAGE_TOKENS + 1000
    assert sent(*history)[-1]["content"][-1]["image_url"]["url"].endswith(PHOTO.base64)
    blind = msgspec.structs.replace(MODEL, sees_images=False)
    assert "cannot see images" in sent(*history, model=blind)[-1]["content"]


def test_text_that_is_not_unicode_is_still_sent():
    assert sent(user("caf\udce9 é"))[0]["content"] == "caf? é"


async def test_a_turn_that_must_answer_keeps_the_prefix(bench, endpoint):
    endpoint.script("go", then="ok")
    await bench.ask("go")
    await bench.ask("go", must_answer=True)
    free, bound = (request.body for request in endpoint.requests)
    assert bound == free | {"tool_choice": "none"}
    assert 0 < endpoint.requests[0].size - bench.caller.reserved[0] < 150


def user_after_tool(messages):
    roles = " ".join(message["role"] for message in messages)
    return "tool user" in roles


async def test_order_is_bent_only_for_a_provider_that_refuses_it(bench_for, served, endpoint):
    def strict(request):
        if request.body["model"] != "m" and user_after_tool(request.messages):
            return Reply("Unexpected role 'user' after role 'tool'", status=400)
        return "ok"

    endpoint.script("go", then=strict)
    others = {name: served | {"id": f"openai/{name}"} for name in ("unheard-of", "devstral-2")}
    bench = bench_for(m=served, **others)
    history = ("go", asking("1"), result("1", "refused"), Message(Role.REPORT, "notice"), "instead")
    for name in ("unheard-of", "unheard-of", "devstral-2", "m"):
        await bench.ask(*history, on=[name])
    assert [user_after_tool(r.messages) for r in endpoint.requests] == [
        True, False, False, False, True
    ]  # fmt: skip
    assert all("notice" in r.history and "instead" in r.history for r in endpoint.requests)
    mistral_id = endpoint.requests[3].messages[2]["tool_calls"][0]["id"]
    assert len(mistral_id) == 9 and mistral_id.isalnum()


@pytest.mark.parametrize(
    ("field", "complaint"),
    [
        ("stream_options", "Extra inputs are not permitted: stream_options"),
        ("max_tokens", "'max_tokens' is not supported. Use 'max_completion_tokens' instead."),
        ("tools", "registry.ollama.ai/library/gemma does not support tools"),
    ],
)
async def test_a_refused_field_is_not_sent_again(bench, endpoint, field, complaint):
    endpoint.script("go", then=lambda r: Reply(complaint, status=400) if field in r.body else "ok")
    await bench.ask("go")
    await bench.ask("go")
    assert [field in request.body for request in endpoint.requests] == [True, False, False]


async def test_claude_behind_openrouter_gets_cache_marks(bench_for, served, endpoint):
    endpoint.script("go", then="ok")
    bench = bench_for(m=served, claude=served | {"id": "openrouter/anthropic/claude-haiku-4.5"})
    for name in ("m", "claude"):
        await bench.ask("go", asking("1"), result("1", "x"), on=[name])
    assert [json.dumps(r.body).count("cache_control") for r in endpoint.requests] == [0, 3]


@st.composite
def histories(draw):
    history, text = [user("go")], st.sampled_from(["", " ", "a", 'é"\n'])
    for turn in range(draw(st.integers(0, 5))):
        ids = [f"{turn}-{n}" for n in range(draw(st.integers(0, 2)))]
        calls = asking(*ids, arguments=draw(text)).calls
        history.append(Message(Role.ASSISTANT, draw(text), calls=calls))
        history += [result(i, draw(text)) for i in draw(st.permutations(ids))]
        history += [Message(Role.NOTE, "note")] * draw(st.integers(0 if ids else 1, 2))
    return history


@given(histories(), st.sampled_from([PLAIN, Quirk.ALTERNATES | Quirk.SHORT_IDS, Quirk.TEXT_CALLS]))
def test_any_history_is_valid_and_begins_the_next_request(history, quirks):
    now = bytes(wire(*history, quirks=quirks).body(1)["messages"])
    later = bytes(wire(*history, asking("z"), result("z", "x"), quirks=quirks).body(1)["messages"])
    assert fault_in(json.loads(later)) is None
    assert later.startswith(now[:-1])


@pytest.mark.parametrize("turns", [50, 51, 52, 101, 333])
def test_a_long_history_comes_out_whole_with_its_cache_marks(turns):
    pairs = [(asking(f"c{n}"), result(f"c{n}", f"r{n}")) for n in range(turns)]
    history = [user("go"), *(message for pair in pairs for message in pair)]
    assert sent(*history)[1:] == [message for pair in pairs for message in sent(*pair)]
    marked = ["cache_control" in str(m) for m in sent(*history, quirks=Quirk.CACHE_MARKS)]
    assert marked == [False] * (len(history) - 3) + [True, False, True]


MESSAGES = st.one_of(
    st.builds(Message, st.sampled_from([Role.USER, Role.ASSISTANT]), st.sampled_from(["", "a"])),
    st.just(user("look", images=(Image("image/png", "AAAA"),))),
    st.none(),  # a call and its result
)
MANNERS = st.sampled_from([PLAIN, Quirk.ALTERNATES | Quirk.SHORT_IDS, Quirk.CACHE_MARKS])


@given(st.lists(st.tuples(MESSAGES, MANNERS), max_size=12), st.booleans())
def test_what_was_encoded_for_earlier_requests_changes_no_byte(steps, one_manner):
    history, encoded = [user("go")], Encoded()
    for number, (message, quirks) in enumerate(steps):
        history += [message] if message else [asking(f"c{number}"), result(f"c{number}", "r")]
        quirks = steps[0][1] if one_manner else quirks
        with patch("agentcli.models.wire._BATCH", 1):
            kept = wire(*history, quirks=quirks, encoded=encoded)
        with patch("agentcli.models.wire._BATCH", 10**9):
            fresh = wire(*history, quirks=quirks)
        assert (kept.body(1), kept.bound_bytes) == (fresh.body(1), fresh.bound_bytes)


def test_half_a_character_is_mended_in_a_long_history_too():
    history = [m for n in range(20) for m in (user(f"q{n}"), Message(Role.ASSISTANT, "a"))]
    messages = sent(*history, user("caf\udce9"))
    assert len(messages) == 41 and messages[-1]["content"] == "caf?"
