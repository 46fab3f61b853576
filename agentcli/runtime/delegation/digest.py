"""A wrapper's run: short, on the small model, and given its material by the runtime."""

import asyncio
from dataclasses import dataclass
from itertools import groupby

from msgspec import convert, to_builtins

from agentcli.config.schema import WrapperConfig
from agentcli.errors import ToolError
from agentcli.events import RunKind, Status
from agentcli.messages import Usage
from agentcli.policy.action import Action, Verdict
from agentcli.runtime import lifecycle
from agentcli.runtime.call import Call
from agentcli.runtime.delegation import launch
from agentcli.runtime.inbox import Letter, render
from agentcli.runtime.record import Plan
from agentcli.runtime.reporting import reports
from agentcli.runtime.run import Run
from agentcli.text import money, one_line
from agentcli.tools.tool import Result
from agentcli.tools.trail import Trail

FILE_TOOLS = ("read_file", "grep", "glob")
WEB_TOOLS = ("fetch_url", "web_search")
PART_BYTES_PER_TOKEN = 2  # of the window: dense text fits, with room for the answer
MAX_PART_BYTES = 400_000
SIDE_BY_SIDE = 8
MAX_QUOTED_BYTES = 6_000


@dataclass(frozen=True)
class Material:
    what: str
    text: str


class Errand(Call):
    """The context of the runtime's own first read: the caller's gate, and the wrapper's trail."""

    def __init__(
        self, call: Call, name: str, question: str, tools: tuple[str, ...], turns: int
    ) -> None:
        super().__init__(call.run, call.request)
        if not question.strip():
            raise ToolError("The question is empty. Say what you want to know.")
        tree, limits = call.run.tree, call.run.tree.config.limits
        chosen: WrapperConfig = getattr(tree.config.wrappers, name)
        turns = chosen.max_turns or turns
        denied = call.run.profile.denied_tools
        self.caller = call
        model = tree.models.resolve(chosen.model or "small")
        self.plan = Plan(
            kind=RunKind.WRAPPER,
            agent=name,
            goal=question,
            title=one_line(question, 60),
            models=tuple(dict.fromkeys([model.name, call.run.plan.models[0]])),
            tools=tuple(name for name in tools if turns > 1 and name not in denied),
            read_only=True,
            max_turns=turns,
            max_cost=min(limits.max_cost, call.run.plan.max_cost),
            max_tokens=limits.max_tokens,
            max_seconds=limits.max_seconds,
        )
        self._trail = Trail()
        self._permitted: dict[Action, Verdict] = {}

    @property
    def trail(self) -> Trail:
        return self._trail

    async def permit(self, action: Action) -> Verdict:
        if action not in self._permitted:  # the pages of one search ask once
            self._permitted[action] = await super().permit(action)
        return self._permitted[action]


async def digest(errand: Errand, material: Material) -> Result:
    caller, tree = errand.run, errand.run.tree
    await tree.models.measure(errand.plan.models, caller.pace.waiting)
    model = tree.models.resolve(errand.plan.models[0])
    room = min(tree.window(model) * PART_BYTES_PER_TOKEN, MAX_PART_BYTES)
    parts = _split(material.text, room)
    price, cap = model.price, errand.plan.max_cost
    likely = Usage(input_tokens=len(material.text) // 3 // len(parts))
    if price and len(parts) > 1 and (cost := price.cost(likely) * len(parts)) > cap:
        raise ToolError(
            f"Digesting this would cost about {money(cost)}, and one call may cost {money(cap)}. "
            "Search it instead, with a narrow pattern."
        )
    runs: list[Run] = []
    async with caller.pace.waiting(f"waiting for {errand.plan.agent}"):
        try:
            if len(parts) > 1:
                await _ask_parts(errand, material, parts, runs)
                answers = [_answer(run, f"On part {n}:") for n, run in enumerate(runs, 1)]
                what = f"answers from the parts of {material.what}; merge them, keeping citations"
                material = Material(what, render(answers, room))
            await _ask(errand, material, runs)
        except asyncio.CancelledError:
            for run in runs:
                lifecycle.stop_branch(run, f"{caller.id} was stopped.")
            raise
    return _result(errand.caller, runs)


async def _ask_parts(errand: Errand, whole: Material, parts: list[str], runs: list[Run]) -> None:
    turn = asyncio.Semaphore(SIDE_BY_SIDE)

    async def ask(number: int, part: str) -> None:
        what = f"part {number} of {len(parts)} of {whole.what}; say so if it holds no answer"
        async with turn:
            await _ask(errand, Material(what, part), runs)

    await asyncio.gather(*(ask(number, part) for number, part in enumerate(parts, 1)))


async def _ask(errand: Errand, material: Material, runs: list[Run]) -> None:
    text = errand.run.tree.clean(material.text)
    background = f"[agentcli] Here is {material.what}.\n<material>\n{text}\n</material>"
    run = launch.launch(errand.run, errand.plan, background if text else "")
    run.record.trail = convert(to_builtins(errand.trail), Trail)
    run.record.trail.tool_calls = 1
    runs.append(run)
    await lifecycle.ended([run])


def _result(call: Call, runs: list[Run]) -> Result:
    last = runs[-1]
    cost = money(sum(run.account.tree.cost_usd for run in runs))
    summary = f"{last.id} · {cost if not last.account.tree.unpriced else 'price unknown'}"
    short = (run for run in runs if run.status is not Status.COMPLETED)
    faults = [f"{run.id} ended {run.status}. {run.record.activity}" for run in short]
    answered = [run for run in runs if run.record.result]
    if not answered:
        return Result(f"Error: no digest. {faults[-1]} Read it yourself.", summary, failed=True)
    # When the merge fails, the answers that it was to merge have still been paid for.
    shown = [last] if last.record.result else answered
    letters = [
        _answer(run, f"Digest by {run.info().model}. {reports.citations_held(run.record.receipt)}")
        for run in shown
    ]
    gaps = [f"Incomplete: {fault}" for fault in faults[:3]]
    cited = sorted(item for run in shown for item in run.cited.items())
    quoted = [
        "\n".join([f"{path}:", *(f"{n}\t{line[:300]}" for (_, n), line in group)])
        for path, group in groupby(cited, lambda item: item[0][0])
    ]
    lines = "\n".join(quoted)[:MAX_QUOTED_BYTES]
    if len(lines) == MAX_QUOTED_BYTES:
        lines = lines.rpartition("\n")[0] + "\n[The rest is left out.]"
    verbatim = [f"The cited lines, copied by the runtime:\n{lines}"] if lines else []
    return Result("\n".join([render(letters, call.max_bytes // 2), *gaps, *verbatim]), summary)


def _answer(run: Run, heading: str) -> Letter:
    text = run.record.result or f"(No answer: {run.record.activity})"
    return reports.words_of(run, text, heading.strip())


def _split(text: str, room: int) -> list[str]:
    """At line ends, where there are any."""
    data, parts, start = text.encode(), [], 0
    while len(data) - start > room:
        end = data.rfind(b"\n", start + room // 2, start + room) + 1 or start + room
        parts.append(data[start:end].decode(errors="ignore"))
        start = end
    return [*parts, data[start:].decode(errors="ignore")]
