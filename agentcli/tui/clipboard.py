"""Copying text. Some terminals ignore the code for it, so the desktop is given the text too."""

from __future__ import annotations

import asyncio
import os
import subprocess
import sys
from contextlib import suppress
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from agentcli.tui.app import ChatApp


def copy(app: ChatApp, text: str) -> None:
    app.copy_to_clipboard(text)
    app.status.flash("Copied")
    if not app.is_headless:
        app.attempt(lambda: asyncio.to_thread(_to_desktop, text))


def _to_desktop(text: str) -> None:
    if sys.platform == "darwin":
        command = ["pbcopy"]
    elif os.environ.get("WAYLAND_DISPLAY"):
        command = ["wl-copy"]
    else:
        command = ["xclip", "-selection", "clipboard"]
    quiet, data = subprocess.DEVNULL, text.encode(errors="replace")
    with suppress(OSError, subprocess.TimeoutExpired):
        subprocess.run(command, input=data, stdout=quiet, stderr=quiet, timeout=2, check=False)
