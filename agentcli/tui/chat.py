"""Run the chat screen. However it ends, the terminal is restored and the session saved."""

import asyncio
import signal
import sys

from msgspec import Struct

from agentcli.config.layers import chosen_theme
from agentcli.config.options import Options
from agentcli.errors import UsageError
from agentcli.events import Stats
from agentcli.tui.app import ChatApp
from agentcli.tui.themes import DEFAULT, built_in_palette, load_palette


class Farewell(Struct, frozen=True):
    session_id: str
    stats: Stats


def run_chat(options: Options, prompt: str | None) -> Farewell | None:
    """Blocks until the person leaves. None when nothing was said."""
    return asyncio.run(_chat(options, prompt))


async def _chat(options: Options, prompt: str | None) -> Farewell | None:
    theme, problem = chosen_theme(options.folder) or DEFAULT, ""
    try:
        palette = load_palette(theme)
    except UsageError as error:
        palette, problem = built_in_palette(), f"{error} Choose another with /theme."
    if sys.platform == "win32":
        app = ChatApp(options, palette, prompt)
    else:
        from agentcli.tui.driver import Terminal

        app = ChatApp(options, palette, prompt, Terminal)
        for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, app.exit)
    if problem:
        app.board.main.announce(problem, problem=True)
    try:
        await app.run_async()
    finally:
        await app.close_session()
    if app.failure:
        raise app.failure
    if not app.ready or not app.board.spoken:
        return None
    return Farewell(app.session.id, app.session.stats())
