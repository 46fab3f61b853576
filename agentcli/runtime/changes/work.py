"""What the person can do with the changes that runs made: `Session.work`."""

from agentcli.errors import UsageError
from agentcli.events import Diff, WorkState
from agentcli.runtime.changes import isolation, undo
from agentcli.runtime.tree import Tree


class Work:
    """A target is a run's id, a turn's position, or None for whichever last changed a file.

    Methods that change something return a sentence for the person, or raise AgentError.
    """

    def __init__(self, tree: Tree) -> None:
        self._tree = tree

    async def diff(self, target: str | int | None = None) -> Diff:
        return await undo.diff(self._tree, target)

    async def turns(self) -> list[undo.Turn]:
        return await undo.turns(self._tree)

    async def undo(self, target: str | int | None = None) -> str:
        async with self._tree.recorder.merging:
            return await undo.undo(self._tree, target)

    async def rewind(self, position: int) -> str:
        async with self._tree.recorder.merging:
            return await undo.rewind(self._tree, position)

    async def redo(self) -> str:
        """Take back the last undo or rewind."""
        async with self._tree.recorder.merging:
            return await undo.redo(self._tree)

    async def apply(self, run_id: str) -> str:
        """Bring a worktree's changes in. Applying one attempt of a race discards the others."""
        run = self._tree.find(run_id)
        if not (parent := run.parent):
            raise UsageError("The chat works in the project itself. Name a run with a worktree.")
        said, _ = await isolation.apply(run)
        if parent.plan.race:
            for rival in parent.children:
                worktree = rival.record.worktree
                if worktree and worktree.state is WorkState.OPEN and not rival.task:
                    await isolation.discard(rival)
        return self._told(said)

    async def discard(self, run_id: str) -> str:
        return self._told(await isolation.discard(self._tree.find(run_id)))

    def _told(self, said: str) -> str:
        undo.tell_chat(self._tree, f"At the user's word: {said}")
        return said
