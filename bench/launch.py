"""Launch: the chat to its first echoed key beside a bare Textual app, and `run` to its request."""

import asyncio
import os
import select
import subprocess
import sys
import termios
import time
import tty

from bench.stage import AGENTCLI, ROUTES, Stage, stage

KEY = "Ж".encode()  # on no screen until it is typed
BARE_APP = """
from textual.app import App
from textual.widgets import Input

class Bare(App):
    def compose(self):
        yield Input()

Bare().run()
"""


async def measure() -> dict[str, float]:
    figures = {}
    for route in ROUTES:
        async with stage(route) as place:
            bare = await asyncio.to_thread(first_echo, place, sys.executable, "-c", BARE_APP)
            chat = await asyncio.to_thread(first_echo, place, AGENTCLI)
            parsed = await asyncio.to_thread(first_echo, place, AGENTCLI, "--mode", "agent")
            [request], end = await place.run("Done.")
        figures |= {
            f"{route}: chat to first echoed key, s": chat,
            f"{route}: the same, as a multiple of bare Textual": chat / bare,
            f"{route}: with an option, as a multiple of bare": parsed / bare,
            f"{route}: run to first request, s": request,
            f"{route}: run from that request to exit, s": end - request,
        }
    return figures


def first_echo(place: Stage, *command: str) -> float:
    keyboard, terminal = os.openpty()
    tty.setraw(terminal)  # so that an echo is the app's and never the kernel's
    termios.tcsetwinsize(terminal, (40, 120))
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
    started = time.perf_counter()
    app = subprocess.Popen(command, cwd=place.project, env=place.env, **streams)
    try:
        os.write(keyboard, KEY)  # once, at launch: an app that loses it fails here
        screen = b""
        while KEY not in screen:
            if not select.select([keyboard], [], [], 20)[0]:
                raise SystemExit(f"{command[0]} never echoed the key. It wrote {screen[-600:]!r}")
            screen += os.read(keyboard, 1 << 16)
        return time.perf_counter() - started
    finally:
        app.terminate()
        while app.poll() is None:  # it cannot exit while its output is unread
            if select.select([keyboard], [], [], 0.01)[0]:
                os.read(keyboard, 1 << 16)
        os.close(keyboard)
        os.close(terminal)
