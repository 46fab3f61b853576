"""`agentcli sessions diff|apply|discard`: a run's work, after its session has ended."""

import asyncio
from typing import Literal

from agentcli.cli.streams import out, out_exactly, tell
from agentcli.config.options import Options
from agentcli.errors import UsageError
from agentcli.runtime.opening import open_tree
from agentcli.runtime.session import Session

Verb = Literal["diff", "apply", "discard"]


def settle_work(options: Options, verb: Verb, run_id: str | None) -> None:
    asyncio.run(_settle(options, verb, run_id))


async def _settle(options: Options, verb: Verb, run_id: str | None) -> None:
    session = Session(await open_tree(options, interactive=False, with_model=False))
    try:
        run_id = _only_open(session) if run_id is None else run_id
        if verb == "diff":
            diff = await session.work.diff(run_id)
            out_exactly(diff.text)
            if note := diff.caveat or ("" if diff.files else f"{run_id} changed no file."):
                tell(note)
        else:
            out(await (session.work.apply if verb == "apply" else session.work.discard)(run_id))
    finally:
        await session.close()


def unapplied(session: Session) -> list[str]:
    return [run.id for run in session.runs() if run.worktree and run.worktree.unapplied]


def _only_open(session: Session) -> str:
    match unapplied(session):
        case [run_id]:
            return run_id
        case []:
            raise UsageError(f"No run of session {session.id} has unapplied work.")
        case several:
            raise UsageError(f"Name the run. These have unapplied work: {', '.join(several)}.")
