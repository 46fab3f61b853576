"""The MCP servers of a session. All its runs share them."""

from __future__ import annotations

import asyncio
from contextlib import suppress
from typing import TYPE_CHECKING

from agentcli.config.check import suggest
from agentcli.config.places import mcp_file
from agentcli.config.servers import from_entry
from agentcli.config.trust import trusted_servers
from agentcli.errors import UsageError
from agentcli.events import Announced, RunKind

if TYPE_CHECKING:
    from agentcli.config.schema import ServerConfig
    from agentcli.runtime.run import Run
    from agentcli.runtime.tree import Tree
    from agentcli.tools.mcp.server import Server

PATIENCE_SECONDS = 10.0  # how long after the start a chat holds its first request for a server
MANY_TOOLS = 100  # with the built-in ones, near the 128 that OpenAI takes


class Servers:
    def __init__(self, tree: Tree) -> None:
        self.all: dict[str, Server] = {}
        self.faults: list[str] = []  # what is written wrongly, and so is no server
        self._tree = tree
        self._listed: dict[str, object] = {}  # each server's offer, as the runs have it
        self._deadline: float | None = None
        self._awaited: list[Server] = []

    def start(self) -> None:
        tree = self._tree
        written = self._of_project() | tree.config.mcp_servers
        if written:
            self._make(written)
        for fault in self.faults:
            tree.emit(Announced(fault, problem=True))
        self._awaited = [server for server in self.all.values() if not server.config.disabled]
        if tree.interactive:
            self._deadline = asyncio.get_running_loop().time() + PATIENCE_SECONDS
        for server in self._awaited:
            server.start()

    async def ready(self, run: Run) -> None:
        """Hold a first request for the servers' tools, so that later ones begin as it does."""
        if not self._awaited or run.plan.kind is RunKind.WRAPPER:
            return
        listed = run.profile.tools
        if listed is not None and not any(name.startswith("mcp__") for name in listed):
            return
        with suppress(TimeoutError):
            async with asyncio.timeout_at(self._deadline):
                for server in self._awaited:
                    if not server.settled.is_set():
                        run.doing(f"waiting for the MCP server {server.name}")
                        await server.settled.wait()
        self._awaited = []

    def find(self, name: str) -> Server:
        if name not in self.all:
            advice = suggest(name, self.all) if self.all else "None is set up."
            raise UsageError(f"There is no MCP server `{name}`. {advice}")
        return self.all[name]

    def tools(self, server: Server) -> dict[str, str]:
        """Each tool's name, and whether it `reads`, `changes` things, or is `off` for the chat."""
        from agentcli.runtime.prompt import briefing
        from agentcli.tools.mcp.offers import prefix

        had, start = briefing(self._tree.root).tools, prefix(server.name)
        names = [name for name in self._tree.added if name.startswith(start)]
        return {n: f"{had[n].effect.name.lower()}s" if n in had else "off" for n in names}

    async def close(self) -> None:
        await asyncio.gather(*(server.close() for server in self.all.values()))

    def _of_project(self) -> dict[str, ServerConfig]:
        found: dict[str, ServerConfig] = {}
        if not mcp_file(self._tree.folder):
            return found
        try:
            entries = trusted_servers(self._tree.folder)
        except UsageError as error:
            self.faults.append(str(error))
            return found
        for name, entry in entries.items():
            try:
                found[name] = from_entry(entry)
            except UsageError as error:
                self.faults.append(f"MCP server {name}: {error}")
        return found

    def _make(self, written: dict[str, ServerConfig]) -> None:
        from agentcli.tools.mcp.offers import prefix
        from agentcli.tools.mcp.server import Server

        tree = self._tree
        taken: dict[str, str] = {}
        for name, config in written.items():
            try:
                if (first := taken.setdefault(prefix(name), name)) != name:
                    raise UsageError(f"Its tools would be named like those of {first}. Rename it.")
                self.all[name] = Server(name, config, tree.folder, tree.hidden_env, self._changed)
            except UsageError as error:
                self.faults.append(f"MCP server {name}: {error}")

    def _changed(self, server: Server) -> None:
        from agentcli.runtime.roster import add_tools
        from agentcli.tools.mcp.offers import prefix, tools_of

        tree = self._tree
        if not tree.open:
            return
        if server.offered is not None and server.offered is not self._listed.get(server.name):
            self._listed[server.name] = server.offered
            tree.added = {
                n: t for n, t in tree.added.items() if not n.startswith(prefix(server.name))
            }
            add_tools(tree, tools_of(server))
            self._mind_the_count()
        if server.problem:
            text = tree.clean(f"MCP server {server.name}: {server.problem}")
            tree.emit(Announced(text, problem=True, topic=f"mcp {server.name}"))
        elif tree.interactive:
            tree.root.publish()  # so that an open /mcp page is drawn again

    def _mind_the_count(self) -> None:
        from agentcli.runtime.roster import added_tools

        if (many := len(added_tools(self._tree, self._tree.root.profile))) > MANY_TOOLS:
            text = (
                f"Every request carries {many} MCP tools, and some providers refuse over 128 "
                "tools. Turn some off with tools.disable, which takes mcp__SERVER__PATTERN*."
            )
            self._tree.emit(Announced(text, problem=True, topic="mcp"))
