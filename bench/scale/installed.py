"""Many agents of other programs installed, with as many skills and half as many commands."""

from pathlib import Path

from bench.scale.fronts import Front
from bench.scale.job import Figures, Job
from bench.scale.model import require
from bench.stage import Stage
from tests.endpoint import call

ABOUT = "Use it when a task calls for this speciality, and for nothing else. " * 3
BODY = "You are number {0}.\n" + "A line of instructions.\n" * 300
PAGE = f"---\nname: n{{0}}\ndescription: {ABOUT}\nmodel: sonnet\n---\n{BODY}"
TABLE = f'name = "t{{0}}"\ndescription = "{ABOUT}"\ndeveloper_instructions = """{BODY}"""'


async def install(on: Stage, size: int) -> None:
    for name, many, text in (
        (".claude/agents/{0}.md", size // 2, PAGE),
        (".codex/agents/{0}.toml", size // 2, TABLE),
        (".claude/skills/s{0}/SKILL.md", size, PAGE),
        (".claude/commands/c{0}.md", size // 2, PAGE),
    ):
        for number in range(many):
            file = Path(on.project, name.format(number))
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(text.format(number))


async def installed(front: Front, size: int) -> Figures:
    model, last = front.model, size // 2 - 1
    figures = {
        "The first launch ever, s": await front.launch(),
        "A later launch, s": await front.launch(),
        "First request, KB": len(model.request) / 1000,
    }
    spawn = call("spawn_agent", goal="Work.", agent=f"n{last}", wait=True)
    figures["Start one of them, ms"] = 1000 * await model.step(spawn, "Work.")
    require(f"You are number {last}.".encode() in model.request, "It lacks its instructions.")
    return figures


JOBS = (Job(installed, "{} installed agents", 200, install),)
