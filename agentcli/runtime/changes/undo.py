"""Showing and taking back what a turn of the chat, or one subagent, changed."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from agentcli.errors import UsageError
from agentcli.events import Diff
from agentcli.messages import Message, Role
from agentcli.runtime.changes import worktree_state
from agentcli.runtime.changes.change_log import ChangeSet
from agentcli.runtime.inbox import Letter
from agentcli.text import count, listing
from agentcli.workspace import merging
from agentcli.workspace.git import off_loop
from agentcli.workspace.objects import FileChange

if TYPE_CHECKING:
    from agentcli.runtime.run import Run
    from agentcli.runtime.tree import Tree

Made = tuple[ChangeSet, FileChange]


class Turn(Struct, frozen=True):
    position: int  # of the prompt, in the chat's history
    text: str
    files: int  # that it changed, and that stand


class Selection(Struct, frozen=True):
    name: str
    made: list[Made]
    unpinned: list[Made] = []  # changed while its commands ran beside those of other runs


def select(tree: Tree, target: str | int | None) -> Selection:
    """A run's id, a turn's position, or None for the latest turn or /subagent with changes."""
    standing = tree.changes.standing()
    if target is None:
        if not standing:
            return Selection("this session", [])
        last = standing[-1][0]
        latest = last.turns[-1]
        target = latest if latest >= 0 else tree.runs[last.runs[0]].lineage[-2:][0].id
    own: set[str | int] = {target}
    if isinstance(target, str):
        run = tree.find(target)
        own, target = {run.id, *(below.id for below in run.descendants())}, run.id
    chosen = Selection(target if isinstance(target, str) else "that turn", [])
    for entry, file in standing:
        makers = entry.runs if isinstance(target, str) else entry.turns
        if own.intersection(makers):
            (chosen.made if own.issuperset(makers) else chosen.unpinned).append((entry, file))
    return chosen


async def diff(tree: Tree, target: str | int | None) -> Diff:
    if isinstance(target, str) and (run := tree.find(target)).home:
        return await worktree_state.diff(run.home)
    await tree.recorder.settled()
    chosen = select(tree, target)
    # Where someone else's edit lies between two of its own, they are shown apart.
    rounds: list[dict[bytes, FileChange]] = []
    for _, file in chosen.made:
        at = max((n for n, done in enumerate(rounds) if file.path in done), default=-1)
        if at >= 0 and rounds[at][file.path].after == file.before:
            rounds[at][file.path] = replace(rounds[at][file.path], after=file.after)
        elif at + 1 < len(rounds):
            rounds[at + 1][file.path] = file
        else:
            rounds.append({file.path: file})
    objects = tree.recorder.objects
    text = await off_loop(lambda: "".join(objects.diff([*r.values()]) for r in rounds))
    return Diff(text, tuple(_names(chosen.made)), " ".join(_caveats(tree, chosen)))


async def turns(tree: Tree) -> list[Turn]:
    files: dict[int, set[bytes]] = {}
    for entry, file in tree.changes.standing():
        files.setdefault(entry.turns[-1], set()).add(file.path)
    thread = await tree.root.history.thread()
    prompts = [(at, message.text) for at, message in thread if message.role is Role.USER]
    return [Turn(at, text, len(files.get(at, ()))) for at, text in prompts]


async def undo(tree: Tree, target: str | int | None) -> str:
    await tree.recorder.settled()
    chosen = select(tree, target)
    if not chosen.made:
        nothing = f"There is no change of {chosen.name} to undo."
        raise UsageError(" ".join([nothing, *_caveats(tree, chosen)]))
    _require_stopped([tree.runs[run] for entry, _ in chosen.made for run in entry.runs])
    said = await _revert(tree, chosen)
    tell_chat(tree, f"The user undid the changes of {chosen.name}. {said}")
    return said


async def rewind(tree: Tree, position: int) -> str:
    """Take the files and the conversation back to just before a prompt."""
    if position not in [turn.position for turn in await turns(tree)]:
        raise UsageError("That is no prompt of this conversation.")
    await tree.recorder.settled()
    root = tree.root
    made = [made for made in tree.changes.standing() if made[0].position > position]
    later = [run for run in root.descendants() if run.record.turn >= position]
    _require_stopped([root, *later, *(tree.runs[run] for entry, _ in made for run in entry.runs)])
    said = await _revert(tree, Selection("those turns", made), root.history.length)
    await _go_back(root, position, "rewound")
    return f"The conversation is back before that prompt. {said}"


async def redo(tree: Tree) -> str:
    if not (undos := tree.changes.undos()):
        raise UsageError("There is no undo to take back.")
    last = undos[-1]
    if last.rewound_from is not None:
        _require_stopped([tree.root])
    merge = await _merge(tree, last.files)
    if merge.conflicts:
        raise UsageError(f"Nothing was changed. {conflicts(merge)}")
    await _write(tree, merge, ChangeSet(id=0, files=(), redoes=last.id))
    said = f"The undo is taken back: {count(len(merge.writes), 'file')} restored."
    if last.rewound_from is None:
        tell_chat(tree, said)
    else:
        await _go_back(tree.root, last.rewound_from, "restored")
    return said


def conflicts(merge: merging.Merge) -> str:
    shown = [f"{path.decode(errors='replace')}: {why}" for path, why in merge.conflicts.items()]
    more = [f"And {count(len(shown) - 10, 'more file')}."] if len(shown) > 10 else []
    return "\n".join(["These conflict:", *shown[:10], *more])


async def _revert(tree: Tree, chosen: Selection, rewound_from: int | None = None) -> str:
    merge = await _merge(tree, [file for _, file in chosen.made])
    undone = [(entry, file) for entry, file in chosen.made if file.path not in merge.conflicts]
    if undone or rewound_from is not None:
        reverts = tuple((entry.id, file.path) for entry, file in undone)
        undo = ChangeSet(id=0, files=(), reverts=reverts, rewound_from=rewound_from)
        await _write(tree, merge, undo)
    deleted = [write.name for write in merge.writes if not write.after]
    restored = [write.name for write in merge.writes if write.after]
    said = [
        f"{verb} {listing(names)}."
        for verb, names in (("Put back", restored), ("Deleted", deleted))
        if names
    ]
    said = said or ["No file was changed."]
    if merge.conflicts:
        kept = listing([path.decode(errors="replace") for path in merge.conflicts])
        said.append(f"Left {kept} alone, since undoing would destroy a later edit.")
    return " ".join([*said, *_caveats(tree, chosen)])


async def _merge(tree: Tree, files: Sequence[FileChange]) -> merging.Merge:
    backwards = [FileChange(file.path, file.after, file.before) for file in reversed(files)]
    recorder = tree.recorder
    return await off_loop(lambda: merging.merge(recorder.top, recorder.objects, backwards))


async def _write(tree: Tree, merge: merging.Merge, entry: ChangeSet) -> None:
    recorder = tree.recorder
    done: list[FileChange] = []
    try:
        if merge.writes:
            await off_loop(
                lambda: merging.write(recorder.top, recorder.objects, merge.writes, done)
            )
    finally:
        if unwritten := {file.path for file in merge.writes} - {file.path for file in done}:
            entry = replace(entry, reverts=tuple(k for k in entry.reverts if k[1] not in unwritten))
        if done or not unwritten:
            recorder.account_for(done)
            tree.changes.append(replace(entry, id=len(tree.changes.sets), files=tuple(done)))


async def _go_back(root: Run, position: int, summary: str) -> None:
    root.history.go_back(Message(Role.NOTE, summary=summary, back_to=position))
    await root.history.load()


def _require_stopped(runs: Sequence[Run]) -> None:
    if busy := sorted({run.id for run in runs if run.task and not run.record.resting}):
        raise UsageError(f"Still at work: {', '.join(busy)}. Stop that first, with Esc or /stop.")


def tell_chat(tree: Tree, text: str) -> None:
    tree.root.inbox.post(Letter(role=Role.NOTE, text=f"[agentcli] {text}", quiet=True))


def _caveats(tree: Tree, chosen: Selection) -> list[str]:
    said = [tree.recorder.blind] if tree.recorder.blind else []
    if watched := _names([made for made in chosen.made if made[0].by_command]):
        said.append(f"Changed while a command ran, by it or by you: {listing(watched)}.")
    if chosen.unpinned:
        runs = sorted({run for entry, _ in chosen.unpinned for run in entry.runs})
        said.append(
            f"Not included: {listing(_names(chosen.unpinned))}, changed while {listing(runs)} "
            "had commands running at once, so that it cannot be pinned on one of them."
        )
    return said


def _names(made: Sequence[Made]) -> list[str]:
    return list(dict.fromkeys(file.name for _, file in made))
