"""A subfolder's instructions enter a run's history once it has read something there."""

from agentcli.config.files import read_text
from agentcli.errors import UsageError
from agentcli.events import RunKind
from agentcli.messages import Message, Role
from agentcli.profiles.instructions import MAX_CHARACTERS, subfolder_files, title
from agentcli.runtime.run import Run


def mention_subfolders(run: Run) -> None:
    """Those that a compaction has taken out of the context come again at the next read."""
    read, run.just_read = run.just_read, set()
    if not read or run.plan.kind is RunKind.WRAPPER:
        return
    root, known = run.folder, run.tree.subfolders
    below = {up for file in read for up in file.parents if up != root and up.is_relative_to(root)}
    for folder in sorted(below):
        if folder not in known:
            known[folder] = subfolder_files(folder, run.recorder.top)
        for path in known[folder]:
            label = title(path, root)
            told = any(message.summary == label for message in run.history.context)
            if told or not run.tree.gate.may_read(path.resolve(), run.scope):
                continue
            try:
                text = read_text(path).strip()
            except UsageError as error:
                text = f"They are left out: {error}"
            if len(text) > min(MAX_CHARACTERS, run.window):  # a quarter of the window
                text = "They are too long to show here. Read the parts that you need."
            note = f"[agentcli] {label}, for work in {folder.relative_to(root)}/:\n{text}"
            run.history.add(Message(Role.NOTE, run.tree.clean(note), summary=label))
