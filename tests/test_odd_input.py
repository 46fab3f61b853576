"""What fuzzing our parsers found. Some of these inputs once took minutes, and would time out."""

import json

import pytest

from agentcli.config.files import read_yaml
from agentcli.errors import ToolError, UsageError
from agentcli.events import Status
from agentcli.models.assembly import Assembly
from agentcli.models.failures import retry_after
from agentcli.models.route import RouteError
from agentcli.policy import globs, script
from agentcli.policy.rules import parse_rule
from agentcli.tools.data import delimited
from tests.endpoint import Reply, call


@pytest.mark.parametrize(
    "rule", ["read_file(a\0)", "bash(~\ud800)", "bash( )", "bash(" + "a" * 500_000], ids=range(4)
)
def test_a_rule_that_can_name_nothing_is_refused(rule):
    with pytest.raises(UsageError, match="is not a permission rule"):
        parse_rule(rule)


def test_a_glob_cannot_take_for_ever():
    assert globs.matcher("**/{*a*.*,*b*c*d*}")("x/bcd")
    with pytest.raises(ToolError, match="Use fewer"):
        globs.matcher("*?" * 20 + "Z")


def test_a_word_of_open_braces():
    (command,) = script.parse("echo a" + "{," * 9000).parts
    assert command.words[0].text == "echo"
    assert not script.parse("echo a{{b,c}").plain


@pytest.mark.parametrize("start", ["{", "{1", "{1..", "{1..2"])
def test_a_high_character_in_braces_never_reaches_the_grammar(start):
    assert not script.parse(f"echo {start}\U000e0100}}").complete
    assert script.parse("echo \U000e0100").plain


def test_merges_in_yaml_keep_their_order_of_rank(tmp_path):
    merged = "".join(f"{{k{n}: 1, a: {n}, b: {n}}}," for n in range(4))
    (tmp_path / "a.yaml").write_text(f"<<: [{merged}]\nb: own")
    found = read_yaml(tmp_path / "a.yaml")
    assert (found["a"], found["b"], len(found)) == ("0", "own", 6)


def test_a_quote_that_never_closes_at_the_top_of_a_large_csv(tmp_path):
    (tmp_path / "a.csv").write_text('"' + "a" * 2**24 + "a")
    with pytest.raises(ToolError, match="broken quotes"):
        delimited.load(None, "t", tmp_path / "a.csv")


def test_a_date_to_retry_at_that_no_calendar_has():
    assert retry_after({"retry-after": "Mon, 01 Jan 99999999999 00:00:00 GMT"}) is None


@pytest.mark.parametrize(
    "chunk",
    [
        {"usage": {"prompt_tokens": float("inf")}},
        {"choices": [{"delta": json.loads('{"x":' * 600 + "1" + "}" * 600)}]},
    ],
    ids=["infinite", "deep"],
)
def test_a_chunk_that_makes_no_sense_breaks_only_its_stream(chunk):
    with pytest.raises(RouteError):
        Assembly(print).add([chunk])


async def test_half_a_character_or_a_vast_count_can_be_stored(open_session, endpoint):
    odd = Reply(deltas=[{"content": "Hello.", "signature": "\ud800"}], usage=(10**30, 1))
    endpoint.script("hi", odd)
    session = await open_session()
    assert (await session.ask("hi")).status is Status.COMPLETED
    assert (await session.transcript())[-1].extra == {"signature": "?"}


async def test_a_quote_of_many_gaps_and_a_fence_that_never_ends(open_session, endpoint, project):
    (project / "a.py").write_text("x = f(a, a)\n" * 100)
    report = f"a.py:1 `{'x...' * 30}Q`. a.py:2 `x = ... a)`.\n```{'x' * 200_000}"
    endpoint.script("look", call("read_file", path="a.py"), report)
    endpoint.script("Subagent", then="Noted.")
    session = await open_session()
    run_id = session.spawn("look")
    run = await session.reaches(run_id, Status.COMPLETED)
    assert run.result.startswith("a.py:1 [unverified] `x") and "a.py:2 `x" in run.result
