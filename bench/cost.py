"""`python -m bench.cost`: what wrappers save, in real sessions over Textual's source.

The model is scripted. The requests, tools, citation checks, compaction and ledger are real, and
each request is priced by its bytes. docs/performance.md gives the method.
"""

import asyncio
import json
import math
import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, replace
from importlib.metadata import distribution
from pathlib import Path
from unittest.mock import patch

from agentcli.config.options import Options
from agentcli.events import ROOT, Status
from agentcli.runtime import prompt
from agentcli.runtime.session import Session
from tests.endpoint import Call, Endpoint, Reply, Request, call

PACKAGE = distribution("textual")
SOURCE = Path(str(PACKAGE.locate_file("textual")))
PRICES = {  # Gemini 3.1 Pro below its long-context tier, and Gemini 2.5 Flash
    "big": {"input": 2.0, "cached_input": 0.2, "output": 12.0},
    "small": {"input": 0.3, "cached_input": 0.03, "output": 2.5},
}
BYTES_PER_TOKEN = 4
THINKING = 100  # output tokens of each call beyond its visible words
LEAST_CACHED = 1024  # tokens; providers cache no shorter prefix
READS = 20
CITATIONS = 10  # in a digest, each of five lines
FOLLOW_UP_LINES = 80
ONE_PAGE = 49_000  # bytes with line numbers, so that one bare read shows all of a file

QUESTION = "Which functions here change state or trigger a refresh, and what does each rely on?"
REMARK = "That narrows it down. Next I will check how this part fits with what I have seen. "
CLAIM = "It takes part in the update path, and relies on its caller to have checked the state."
DEFINITION = re.compile(r"^(\d+)\t\s*((?:async )?def \w+|class \w+)", re.MULTILINE)

Script = Iterator[Call | str]  # the chat's calls; text is an answer, which ends a prompt


@dataclass(frozen=True)
class Case:
    name: str
    files: list[str]
    turns: int  # of the chat, without paging and follow-up reads
    follow_up_every: int = 3  # digests; 0 is never
    window: int = 1_000_000


@dataclass
class Bill:
    plain: float = 0.0
    cached: float = 0.0
    chat_calls: int = 0
    other_calls: int = 0
    sent: int = 0  # bytes


class Provider:
    """Answers for both models, and bills each request with and without a prefix cache."""

    def __init__(self, script: Script) -> None:
        self.bill = Bill()
        self._script = script
        self._earlier: dict[str, list[bytes]] = {name: [] for name in PRICES}

    def answer(self, request: Request) -> Reply:
        if request.system == prompt.text("wrapper"):
            reply = Reply(_digest(request.history))
        elif request.system == prompt.text("compact"):
            reply = Reply(CLAIM * 50)
        else:
            step = next(self._script)
            reply = Reply(step) if isinstance(step, str) else Reply(REMARK, [step])
        self.bill.chat_calls += bool(request.tools)
        self.bill.other_calls += not request.tools
        return replace(reply, usage=self._charge(request, reply))

    def _charge(self, request: Request, reply: Reply) -> dict[str, object]:
        model = request.body["model"]
        parts = [request.body.get("tools", []), request.messages]
        sent = json.dumps(parts, ensure_ascii=False, separators=(",", ":")).encode()
        shared = max((_common_prefix(sent, other) for other in self._earlier[model]), default=0)
        self._earlier[model].append(sent)
        tokens, hit = len(sent) // BYTES_PER_TOKEN, shared // BYTES_PER_TOKEN
        hit = hit if hit >= LEAST_CACHED else 0
        written = reply.text + "".join(c.name + c.arguments for c in reply.calls)
        output = len(written.encode()) // BYTES_PER_TOKEN + THINKING
        price = PRICES[model]
        plain = (tokens * price["input"] + output * price["output"]) / 1e6
        self.bill.plain += plain
        self.bill.cached += plain - hit * (price["input"] - price["cached_input"]) / 1e6
        self.bill.sent += len(sent)
        details = {"prompt_tokens_details": {"cached_tokens": hit}}
        return {"prompt_tokens": tokens, "completion_tokens": output} | details


def script(case: Case, endpoint: Endpoint, *, wrapped: bool) -> Script:
    """The same work on both sides. Only the way of reading differs."""

    def read(number: int, path: str, *, to_edit: bool = False) -> Script:
        if not wrapped:
            yield call("read_file", path=path)
            while more := re.search(r"offset=(\d+)\.\]$", endpoint.requests[-1].last):
                yield call("read_file", path=path, offset=int(more[1]))
            return
        yield call("agentic_read_file", path=path, question=QUESTION)
        if to_edit or (case.follow_up_every and number % case.follow_up_every == 0):
            line = _unique_definition(path)[0]
            yield call("read_file", path=path, offset=max(line - 10, 1), limit=FOLLOW_UP_LINES)

    def search(path: str, within: str = ".") -> Call:
        return call("grep", pattern=rf"\b{_unique_definition(path)[1].split()[-1]}\b", path=within)

    if len(case.files) == 1:
        yield from read(1, case.files[0])
        for word in ("import", "class", "async")[: case.turns - 2]:
            yield call("grep", pattern=rf"^\s*{word} ", path=case.files[0])
        yield REMARK * 10
        return
    for number in range(0, len(case.files), 2):
        first, second = case.files[number : number + 2]
        edits = number % 4 == 0
        yield from read(number + 1, first)
        yield search(first)
        yield from read(number + 2, second, to_edit=edits)
        if edits:
            old = _unique_definition(second)[1]
            yield call("edit_file", path=second, old=old, new=f"{old}_checked")
        else:
            yield call("bash", command=f"wc -l {first} {second} && head -n 30 {first}")
        yield REMARK * 10


async def play(case: Case, reader: str | None) -> Bill:
    """`reader` is the wrappers' model. With None they are off, and so are their schemas."""
    async with Endpoint() as endpoint:
        provider = Provider(script(case, endpoint, wrapped=bool(reader)))
        endpoint.script("", then=provider.answer)
        where = {"base_url": endpoint.url, "context_tokens": case.window}
        config = {
            "model": "big",
            "small_model": reader or "big",
            "models": {n: where | {"id": f"openai/{n}", "price": p} for n, p in PRICES.items()},
            "wrappers": {"enabled": bool(reader)},
            "limits": {"session_cost": 1000},
        }
        with tempfile.TemporaryDirectory() as home, patch.dict(os.environ, AGENTCLI_HOME=home):
            Path(home, "config.yaml").write_text(json.dumps(config))
            with tempfile.TemporaryDirectory() as project:
                skip = shutil.ignore_patterns("__pycache__")
                shutil.copytree(SOURCE, project, ignore=skip, dirs_exist_ok=True)
                options = Options(folder=Path(project), yes=True)
                session = await Session.open(options, interactive=False)
                try:
                    for _ in range(math.ceil(case.turns / 5)):
                        session.send(
                            "The screen is stale after a resize. Find out why, and fix it."
                        )
                        await session.settled()
                    await _check(session, provider.bill)
                finally:
                    await session.close()
    return provider.bill


async def _check(session: Session, bill: Bill) -> None:
    """A session that went wrong would be cheap for the wrong reason."""
    runs = session.runs()
    faults = [message.text for message in await session.transcript() if message.failed]
    faults += [run.activity for run in runs if run.status is not Status.COMPLETED]
    for run in runs:
        cited = run.receipt.citations
        if run.id != ROOT and not (cited and all(c.holds and not c.note for c in cited)):
            faults.append(f"The citations of {run.id} do not hold: {cited}")
    if not math.isclose(ledger := session.stats().total.cost_usd, bill.cached):
        faults.append(f"The ledger says {ledger}, and the bytes {bill.cached}.")
    if faults:
        raise SystemExit(f"The script did not play through: {faults[0]}")


def _digest(material: str) -> str:
    path = re.findall(r"the file (\S+), with", material)[0]
    found = DEFINITION.findall(material)[:-1]  # the last may have no five lines after it
    claims = (
        f"- {path}:{line}-{int(line) + 4}: `{words}`. {CLAIM}"
        for line, words in _spread(found, CITATIONS)
    )
    return "\n".join([CLAIM * 2, *claims])


def _numbered(path: str) -> str:
    lines = (SOURCE / path).read_text("utf-8").splitlines()
    return "\n".join(f"{number}\t{line}" for number, line in enumerate(lines, 1))


def _unique_definition(path: str) -> tuple[int, str]:
    """The longest name, since a short one would be found all over the package."""
    text = _numbered(path)
    found = [(int(n), words) for n, words in DEFINITION.findall(text) if text.count(words) == 1]
    return max(found, key=lambda definition: len(definition[1]))


def _spread(items: list, count: int) -> list:
    return [items[n * len(items) // count] for n in range(count)] if len(items) > count else items


def _common_prefix(one: bytes, other: bytes) -> int:
    low, high = 0, min(len(one), len(other))
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if one[low:middle] == other[low:middle] else (low, middle - 1)
    return low


def cases() -> list[Case]:
    paths = sorted(str(path.relative_to(SOURCE)) for path in SOURCE.rglob("*.py"))
    texts = {path: text for path in paths if len(DEFINITION.findall(text := _numbered(path))) > 5}
    sizes = {path: len(text.encode()) for path, text in texts.items()}

    def files(lines: range) -> list[str]:
        fit = [p for p in texts if texts[p].count("\n") in lines and sizes[p] < ONE_PAGE]
        if len(fit) < READS:
            raise SystemExit(f"This Textual has only {len(fit)} files of {lines} lines.")
        return _spread(fit, READS)

    main = Case("50 turns, 20 large reads", files(range(500, 2000)), 50)
    one = [min(sizes, key=lambda path: abs(sizes[path] - 16_000 * BYTES_PER_TOKEN))]
    return [
        main,
        replace(main, name="  a follow-up read after every digest", follow_up_every=1),
        replace(main, name="  a 128k window, so that it compacts", window=128_000),
        replace(main, name="  files of 200 to 500 lines", files=files(range(200, 500))),
        Case("One read, 5 turns", one, 5, follow_up_every=0),
        Case("One read, 2 turns", one, 2, follow_up_every=0),
    ]


def _row(name: str, before: Bill, after: Bill) -> str:
    def compared(old: float, new: float) -> str:
        return f"${old:.4f} -> ${new:.4f} {1 - new / old:>4.0%}"

    calls = " -> ".join(f"{bill.chat_calls}+{bill.other_calls}" for bill in (before, after))
    plain, cached = compared(before.plain, after.plain), compared(before.cached, after.cached)
    return f"{name:<42}{plain:<27}{cached:<27}{calls:<16}{before.sent:,} -> {after.sent:,}"


async def report() -> None:
    print(f"Bare tools -> wrappers, over Textual {PACKAGE.version}. The model is scripted.")
    print(f"{'':<42}{'No cache, saving':<27}{'Cached, saving':<27}{'Chat+other':<16}Bytes sent")
    for case in cases():
        wrapped = await play(case, "small")
        print(_row(case.name, await play(case, None), wrapped), flush=True)
        if case.turns == 5:
            print(_row("  against the wrapper on the main model", await play(case, "big"), wrapped))


if __name__ == "__main__":
    asyncio.run(report())
