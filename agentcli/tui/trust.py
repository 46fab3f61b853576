"""Asking whether to trust a folder's config, before a session opens in it."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from agentcli.config.home import project_root
from agentcli.config.options import Options
from agentcli.config.trust import trust, untrusted
from agentcli.store.database import Store

if TYPE_CHECKING:
    from agentcli.tui.app import ChatApp


async def folder_of(options: Options) -> Path:
    """A resumed session goes on in its own folder, wherever it is resumed from."""
    if options.resume:
        prefix = options.resume.strip().lower()
        async with Store.opened() as store:
            rows = await store.sessions()
        found = [Path(row.folder) for row in rows if row.id.startswith(prefix)]
        if len(found) == 1 and found[0].is_dir():
            return found[0]
    return options.folder


async def ask_for_trust(app: ChatApp, folder: Path) -> None:
    if not (wishes := untrusted(folder)):
        return
    subject = f"{project_root(folder)} asks for:\n" + "\n".join(f"  {wish}" for wish in wishes)
    reason = "These can run commands or send your code elsewhere. Without trust they are left out."
    trusted = await app.prompt.confirm("Trust this folder?", subject, reason, at_once=False)
    # The files may have changed while the question was open.
    if trusted and untrusted(folder) == wishes:
        trust(folder)
    elif trusted:
        await ask_for_trust(app, folder)
