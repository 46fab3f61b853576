"""Jobs in a large repository: searching it, its snapshots, a worktree and an undo."""

import random
import subprocess

from bench.scale.fronts import Api, Chat, Front
from bench.scale.job import Figures, Job
from bench.scale.model import DONE, require
from bench.stage import Stage
from tests.endpoint import call

NAMES = ("core", "api", "tests", "Übersicht", "legacy code", "v2", "widgets", "internal", "docs")
LINES = {
    "py": "def handle_{0}(request):\n    return request.total + {0}\n",
    "ts": "export const render{0} = (total: number) => total * {0};\n",
    "go": "func Serve{0}(total int) int {{ return total - {0} }}\n",
    "md": "Step {0} adds to the total, as *the guide* says.\n",
}
NEEDLE = "def settle_invoice(total):\n    return total\n"
DEEP = "a/b/c/d/e/f/g/h/i/j/k/l/ledger_rules.py"
UNSEEN = "a/b/c/release_notes.txt"  # on no screen until it is completed


async def committed_tree(on: Stage, size: int) -> None:
    """Uneven in depth, in files to a folder and in their size. A fifth as many more are ignored."""
    dice, folders = random.Random(1), [on.project]
    for number in range(size // 12):
        folders.append(dice.choice(folders) / f"{dice.choice(NAMES)}_{number}")
        folders[-1].mkdir()
    crowding = [dice.paretovariate(1.1) for _ in folders]
    for number, folder in enumerate(dice.choices(folders, crowding, k=size)):
        kind = dice.choice(list(LINES))
        lines = range(min(int(6 * dice.paretovariate(1.2)), 5_000))
        text = "".join(LINES[kind].format(number * 7 + line) for line in lines)
        (folder / f"unit_{number}.{kind}").write_text(text)
    ignored = (f"{('node_modules', 'build')[n % 2]}/p{n // 40}/{n}.py" for n in range(size // 5))
    for name in (DEEP, *ignored):
        (on.project / name).parent.mkdir(parents=True, exist_ok=True)
        (on.project / name).write_text(NEEDLE)
    (on.project / UNSEEN).touch()
    (on.project / ".gitignore").write_text("node_modules/\n/build\n*.log\n")
    # Into one pack, as in a clone.
    git = "git -c core.bigFileThreshold=1 -c user.name=bench -c user.email=bench@localhost"
    for command in ("init -q", "add .", "commit -qm Start"):
        subprocess.run(f"{git} {command}".split(), cwd=on.project, env=on.env, check=True)


async def repository(front: Front, _size: int) -> Figures:
    model, file = front.model, front.on.project / DEEP
    append = call("bash", command=f"echo '# more' >> {DEEP}")
    figures = {
        "Launch to the first request, s": await front.launch(),
        "The project's first command, s": await model.step(append, thinking=0),
        "A later command, ms": 1000 * await model.step(append),
    }
    for row, step, found in (
        ("`grep`", call("grep", pattern="settle_inv"), DEEP),
        ("`glob`", call("glob", pattern="**/*_rules.py"), DEEP),
        ("`find_symbol`", call("find_symbol", name="settle_invoice"), f"{DEEP}:1:"),
        ("An edit", call("edit_file", path=DEEP, old="return total", new="return 0"), "Edited"),
    ):
        figures[f"{row}, ms"] = 1000 * await model.step(step, found)
        require("build/" not in model.last_message, "An ignored file was found.")

    spawn = call("spawn_agent", goal="Work.", isolation="worktree", wait=True)
    figures["Make a worktree, s"] = await model.step(spawn, "Work.")
    await model.step(append, thinking=0)
    figures["End the run in it, s"] = await model.step("Added a line.", "status: completed")
    require(file.read_text().count("# more") == 2, "The worktree is not apart from the project.")
    figures["Apply its change, s"] = await model.step(call("apply_agent_changes"), "Applied")
    require(file.read_text().count("# more") == 3, "A command's change is missing.")
    model.reply(DONE)

    if (seconds := await _undo(front)) is not None:
        figures["Undo the turn, ms"] = 1000 * seconds
        require(file.read_text() == NEEDLE, "The turn was not undone.")
    file.write_text(NEEDLE)  # for the next front end
    if isinstance(front, Chat):
        figures["Complete the first `@` path, ms"] = 1000 * await front.type("@relnot", UNSEEN)
    return figures


async def changes(front: Front, size: int) -> Figures:
    """As a formatter makes them, while the person edits a tenth of the same files."""
    model, files = front.model, sorted(front.on.project.rglob("unit_*"))
    before = [file.read_text() for file in files]

    def holding(text: str) -> int:
        return sum(text in file.read_text() for file in files)

    await front.launch()
    spawn = call("spawn_agent", goal="Work.", isolation="worktree", wait=True)
    await model.step(spawn, "Work.")
    command = "find . -name 'unit_*' -exec sh -c 'for f; do echo theirs >> \"$f\"; done' - {} +"
    await model.step(call("bash", command=command))
    figures = {"End the run that made them, s": await model.step("Changed.", "status: completed")}
    for file in files[::10]:
        file.write_text(f"mine\n{file.read_text()}")
    figures["Apply them, s"] = await model.step(call("apply_agent_changes"), "Applied")
    require((holding("theirs"), holding("mine")) == (size, size // 10), "They were not merged.")
    model.reply(DONE)
    if (seconds := await _undo(front)) is not None:
        figures["Undo them, s"] = seconds
        require((holding("theirs"), holding("mine")) == (0, size // 10), "They were not undone.")
    for file, text in zip(files, before, strict=True):  # for the next front end
        file.write_text(text)
    return figures


async def _undo(front: Front) -> float | None:
    if isinstance(front, Chat):  # to its question, and from the yes to its end
        await front.shows(DONE)
        return await front.type("/undo\r", "Undo these") + await front.type("y\r", "Put back")
    return await front.undo() if isinstance(front, Api) else None


JOBS = (
    Job(repository, "A repository of {} files", 5_000, committed_tree),
    Job(changes, "Changes to {} files", 200, committed_tree),
)
