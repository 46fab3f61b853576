"""The instructions for a part of the project enter a run's history once it has read there."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from agentcli.config.files import read_text
from agentcli.errors import ToolError, UsageError
from agentcli.events import RunKind
from agentcli.messages import Message, Role
from agentcli.policy import globs
from agentcli.profiles.instructions import MAX_CHARACTERS, subfolder_files, title
from agentcli.runtime.run import Run


def mention_subfolders(run: Run) -> None:
    """Those that a compaction has taken out of the context come again at the next read."""
    read, run.just_read = run.just_read, set()
    if not read or run.plan.kind is RunKind.WRAPPER:
        return
    for path, part in _due(run, read):
        label = title(path, run.folder)
        if any(message.summary == label for message in run.history.context):
            continue
        try:
            text = read_text(path).strip()
        except UsageError as error:
            text = f"They are left out: {error}"
        if len(text) > min(MAX_CHARACTERS, run.window):  # a quarter of the window
            text = "They are too long to show here. Read the parts that you need."
        note = f"[agentcli] {label}, for work on {part}:\n{text}"
        run.history.add(Message(Role.NOTE, run.tree.clean(note), summary=label))


def _due(run: Run, read: set[Path]) -> Iterator[tuple[Path, str]]:
    root, tree = run.folder, run.tree
    prefix = f"{root}/"  # as text, since this runs after every read
    inside = [str(file).removeprefix(prefix) for file in read if str(file).startswith(prefix)]
    above = {name[: slash.start()] for name in inside for slash in re.finditer("/", name)}
    for folder in (root / name for name in sorted(above)):
        if folder not in tree.subfolders:
            tree.subfolders[folder] = subfolder_files(folder, run.recorder.top)
        for path in tree.subfolders[folder]:
            if tree.gate.may_read(path.resolve(), run.scope):
                yield path, f"{folder.relative_to(root)}/"
    originals = [f"{tree.folder}/{name}" for name in inside]
    for path, patterns in tree.topics.items():
        with suppress(ToolError):  # a pattern with too many alternatives matches nothing
            if any(globs.matcher(pattern)(file) for pattern in patterns for file in originals):
                yield path, "the paths that it names"
