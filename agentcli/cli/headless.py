"""`agentcli run`: one session from prompt to exit code, with nobody to ask."""

import asyncio
import signal

from agentcli.cli.failures import Exit
from agentcli.cli.outputs import OUTPUTS, Output
from agentcli.cli.stats import session_stats
from agentcli.cli.streams import OutputClosedError, tell
from agentcli.cli.trust import tell_held_back
from agentcli.cli.worktrees import unapplied
from agentcli.config.command import own_command
from agentcli.config.installed import one_look
from agentcli.config.options import Options
from agentcli.errors import AgentError
from agentcli.events import ROOT, Event, RunKind, Status
from agentcli.runtime.session import Session
from agentcli.text import listing, one_line

_EXITS = {
    Status.FAILED: Exit.FAILED,
    Status.STALLED: Exit.FAILED,
    Status.BUDGET_EXCEEDED: Exit.LIMIT,
    Status.TIMEOUT: Exit.LIMIT,
    Status.CANCELLED: Exit.INTERRUPTED,
    Status.INTERRUPTED: Exit.INTERRUPTED,
}


def run_headless(
    options: Options, prompt: str, piped: str, output: str, *, go_on: bool = False
) -> Exit:
    return asyncio.run(_run(options, prompt, piped, OUTPUTS[output], go_on=go_on))


async def _run(
    options: Options, prompt: str, piped: str, kind: type[Output], *, go_on: bool
) -> Exit:
    stop = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # under nohup
            asyncio.get_running_loop().add_signal_handler(number, stop.set)
    with one_look():
        session = await _open(options)
    if notice := session.catalog.fault_notice():
        tell(notice)
    output = kind(session)
    lost: list[AgentError] = []

    def show(event: Event) -> None:
        try:
            output.show(event)
        except AgentError as error:  # nobody would see the work, so stop paying for it
            lost.append(error)
            stop.set()

    try:
        session.catalog.check_command(prompt)
        output.begin()
        session.subscribe(show)
        session.start()
        if prompt or piped:
            session.send(prompt, quoted=piped)
        if go_on:
            session.continue_interrupted()
        settled = await _settles(session, stop)
    finally:
        await session.close()

    root = session.run(ROOT)
    status = root.status if settled else Status.INTERRUPTED
    try:
        output.end(status)
    except AgentError as error:
        lost.append(error)
    if status in _EXITS:
        tell(f"agentcli: {root.activity if settled else 'Interrupted. The session is saved.'}")
    _tell_what_is_left(session)
    tell(session_stats(session.id, session.stats()))
    if lost and not isinstance(lost[0], OutputClosedError):
        raise lost[0]
    return _EXITS.get(status, Exit.COMPLETED)  # a root that is still live was deferred


def _tell_what_is_left(session: Session) -> None:
    runs = [run for run in session.runs() if run.kind is not RunKind.WRAPPER]
    if cut_short := [run.id for run in runs if run.status is Status.INTERRUPTED]:
        command = f"{own_command()} run --resume {session.id} --continue-interrupted"
        tell(f"Cut short: {listing(cut_short)}. To go on: {command}")
    for run in runs:
        if (check := run.receipt.verify) and not check.passed:
            tell(f"{run.id} did not pass its verify command: {one_line(check.command, 200)}")
    for run_id in unapplied(session):
        tell(
            f"{run_id} has unapplied work in its worktree. To see it: {own_command()} sessions "
            f"diff {session.id} {run_id} (then apply or discard, in place of diff)"
        )


async def _open(options: Options) -> Session:
    # Before opening, since a setting that is held back may be why it cannot open.
    if not options.trust and not options.resume:
        tell_held_back(options.folder)
    session = await Session.open(options, interactive=False)
    if options.resume:  # it goes on in its own folder, wherever we are
        tell_held_back(session.folder)
    return session


async def _settles(session: Session, stop: asyncio.Event) -> bool:
    settling, stopping = asyncio.create_task(session.settled()), asyncio.create_task(stop.wait())
    done, pending = await asyncio.wait((settling, stopping), return_when=asyncio.FIRST_COMPLETED)
    for task in pending:
        task.cancel()
    for task in done:
        task.result()
    return settling in done
