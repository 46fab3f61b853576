"""`agentcli run`: one session from prompt to exit code, with nobody to ask."""

import asyncio
import signal

from agentcli.cli.failures import Exit
from agentcli.cli.outputs import OUTPUTS, Output
from agentcli.cli.stats import session_stats
from agentcli.cli.streams import OutputClosedError, tell
from agentcli.cli.trust import tell_held_back
from agentcli.config.installed import one_look
from agentcli.config.options import Options
from agentcli.errors import AgentError, NoModelError, UsageError
from agentcli.events import ROOT, Event, Status
from agentcli.runtime.session import Session

_EXITS = {
    Status.FAILED: Exit.FAILED,
    Status.STALLED: Exit.FAILED,
    Status.BUDGET_EXCEEDED: Exit.LIMIT,
    Status.TIMEOUT: Exit.LIMIT,
    Status.CANCELLED: Exit.INTERRUPTED,
    Status.INTERRUPTED: Exit.INTERRUPTED,
}
_NO_MODEL = (
    "No model was found: set a provider's key (such as ANTHROPIC_API_KEY, OPENAI_API_KEY or "
    "GEMINI_API_KEY), start Ollama or LM Studio, or pass --model local to download a small "
    "model and run it on this machine."
)


def run_headless(options: Options, prompt: str, output: str) -> Exit:
    return asyncio.run(_run(options, prompt, OUTPUTS[output]))


async def _run(options: Options, prompt: str, kind: type[Output]) -> Exit:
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
        if prompt:
            session.send(prompt)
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
    tell(session_stats(session.id, session.stats()))
    if lost and not isinstance(lost[0], OutputClosedError):
        raise lost[0]
    return _EXITS.get(status, Exit.COMPLETED)  # a root that is still live was deferred


async def _open(options: Options) -> Session:
    # Before opening, since a setting that is held back may be why it cannot open.
    if not options.trust and not options.resume:
        tell_held_back(options.folder)
    try:
        session = await Session.open(options, interactive=False)
    except NoModelError:
        raise UsageError(_NO_MODEL) from None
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
