"""/mcp: the state of the session's MCP servers, and restarting or logging in to one."""

from __future__ import annotations

import subprocess
import sys
from typing import TYPE_CHECKING

from agentcli.errors import UsageError
from agentcli.text import count, one_line
from agentcli.tui.commands import command
from agentcli.tui.lazy import Lines
from agentcli.tui.lines import BLANK, BOLD, PLAIN, Span, wrap
from agentcli.tui.themes import Palette

if TYPE_CHECKING:
    from agentcli.tools.mcp.server import Server
    from agentcli.tui.app import ChatApp

VERBS = ("restart", "login", "logout")
NONE = (
    "No MCP server is set up. Add one under mcp_servers in config.yaml, "
    "or to the .mcp.json of a project that you trust."
)


def _choices(app: ChatApp) -> list[str]:
    return [
        f"{verb} {name}"
        for name, server in app.session.servers.all.items()
        for verb in (VERBS if server.config.url else VERBS[:1])
    ]


@command("mcp", "[VERB NAME]", _choices)
async def mcp(app: ChatApp, text: str) -> None:
    """Show MCP servers; or restart, login, logout NAME"""
    verb, _, name = text.strip().partition(" ")
    if not verb:
        app.views.page("MCP servers", lambda width, palette: _page(app, width, palette), live=True)
        return
    if verb not in VERBS or not name:
        raise UsageError("Write /mcp alone, or with restart, login or logout and a server's name.")
    server = app.session.servers.find(name.strip())

    async def open_url(url: str) -> None:
        app.say(f"Log in to {server.name} in your browser. If none opens, go to {url}")
        # Apart from our terminal, which a text browser would take over.
        subprocess.Popen(
            [sys.executable, "-I", "-m", "webbrowser", url],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )

    if verb == "login":
        await server.log_in(open_url)
    else:
        await (server.restart() if verb == "restart" else server.log_out())
    if not server.problem:  # a problem is announced
        app.say(
            f"{server.name} is {server.state}, with {count(len(server.offered or ()), 'tool')}."
        )


def _page(app: ChatApp, width: int, palette: Palette) -> Lines:
    servers = app.session.servers
    blocks = [_server(app, server, palette) for server in servers.all.values()]
    blocks += [[[(fault, palette.error)]] for fault in servers.faults]
    lines = []
    for block in blocks or [[[(NONE, PLAIN)]]]:
        lines += [*(line for spans in block for line in wrap(spans, width)), BLANK]
    return lines


def _server(app: ChatApp, server: Server, palette: Palette) -> list[list[Span]]:
    config, tools = server.config, app.session.servers.tools(server)
    colours = {"ready": palette.success, "failed": palette.error, "needs login": palette.warning}
    state = (f"  {server.state}", colours.get(server.state, palette.muted))
    counted = f" · {count(len(tools), 'tool')}" if tools else ""
    where = one_line(config.url or " ".join([config.command, *config.args]), 300)
    rows = [[(one_line(server.name, 60), BOLD), state, (counted, PLAIN)], [(where, palette.muted)]]
    if server.problem:
        rows.append([(server.problem, PLAIN)])
    elif server.state == "stopped":
        rows.append([("The next call starts it again.", PLAIN)])
    for kind, label in {"reads": "Read-only", "changes": "May change", "off": "Off here"}.items():
        if names := [name.split("__", 2)[2] for name, use in tools.items() if use == kind]:
            rows.append([(f"{label}: ", palette.muted), (", ".join(names), PLAIN)])
    return rows
