"""From the first frame to an open session: imports, folder trust and the first run."""

from __future__ import annotations

import asyncio
import time
from importlib import import_module
from typing import TYPE_CHECKING

from agentcli.config.home import project_root
from agentcli.config.load import remember
from agentcli.config.trust import trust, untrusted
from agentcli.errors import NoModelError
from agentcli.tui.prompt import PAUSE

if TYPE_CHECKING:
    from agentcli.runtime.session import Session
    from agentcli.tui.app import ChatApp


async def open_session(app: ChatApp) -> Session | None:
    """None when the person leaves the first-run screen without choosing."""
    # In a thread, so that the composer keeps echoing.
    await asyncio.to_thread(import_module, "agentcli.runtime.session")
    from agentcli.runtime.session import Session

    await _ask_for_trust(app)
    while True:
        try:
            return await Session.open(app.options, interactive=True)
        except NoModelError:
            from agentcli.tui.first_run import FirstRun

            while (wait := app.prompt.last_key + PAUSE - time.monotonic()) > 0:
                await asyncio.sleep(wait)
            if (settings := await app.push_screen_wait(FirstRun())) is None:
                return None
            remember(settings)


async def warm_up() -> None:
    await asyncio.to_thread(import_module, "agentcli.tui.markdown")


async def _ask_for_trust(app: ChatApp) -> None:
    folder = app.options.folder
    if app.options.trust or not (wishes := untrusted(folder)):
        return
    subject = f"{project_root(folder)} asks for:\n" + "\n".join(f"  {wish}" for wish in wishes)
    reason = "These can run commands or send your code elsewhere. Without trust they are left out."
    trusted = await app.prompt.confirm("Trust this folder?", subject, reason, at_once=False)
    # The files may have changed while the question was open.
    if trusted and untrusted(folder) == wishes:
        trust(folder)
    elif trusted:
        await _ask_for_trust(app)
