"""Opens the chat, and prints the session's stats once the screen has gone."""

import gc
import os

from agentcli.cli.streams import tell
from agentcli.config.command import own_command
from agentcli.config.options import Options
from agentcli.errors import UsageError


def open_chat(options: Options, prompt: str | None) -> None:
    if not (os.isatty(0) and os.isatty(1)):
        raise UsageError(
            f"The chat needs a terminal. In a script or a pipe, use {own_command()} run PROMPT."
        )

    gc.disable()  # until the first frame is drawn
    from agentcli.tui.chat import run_chat

    if farewell := run_chat(options, prompt):
        from agentcli.cli.stats import session_stats

        tell(session_stats(farewell.session_id, farewell.stats))
