"""The protocol's methods. The SDK calls each by its name."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from datetime import UTC, datetime
from functools import wraps
from importlib import metadata
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

import acp
from acp import RequestError, schema
from msgspec.structs import replace

from agentcli.acp import choices
from agentcli.acp.content import Block, read_prompt
from agentcli.acp.conversation import Conversation
from agentcli.acp.editor import Editor
from agentcli.api import saved
from agentcli.config.layers import merge
from agentcli.config.options import Options
from agentcli.config.servers import literal
from agentcli.errors import AgentError, UsageError
from agentcli.store.database import SessionRow
from agentcli.store.journal import new_session_id

P = ParamSpec("P")
T = TypeVar("T")
Server = schema.McpServerStdio | schema.HttpMcpServer | schema.SseMcpServer | schema.AcpMcpServer

PAGE = 100  # sessions in one list
_INVALID_PARAMS, _INTERNAL_ERROR = -32602, -32603


def _explained(method: Callable[P, Awaitable[T]]) -> Callable[P, Awaitable[T]]:
    """An editor shows an error's message, so our sentence has to be that message."""

    @wraps(method)
    async def call(*arguments: P.args, **named: P.kwargs) -> T:
        try:
            return await method(*arguments, **named)
        except AgentError as error:
            code = _INVALID_PARAMS if isinstance(error, UsageError) else _INTERNAL_ERROR
            raise RequestError(code, str(error)) from None

    return call


class Agent:
    def __init__(self, options: Options) -> None:
        self._options = options
        self._conversations: dict[str, Conversation] = {}
        self._has_forms = False
        self._listed: dict[str | None, list[SessionRow]] = {}  # by folder, as at the first page

    def on_connect(self, client: acp.Client) -> None:
        self._client = client

    async def initialize(
        self, client_capabilities: schema.ClientCapabilities | None = None, **_: Any
    ) -> schema.InitializeResponse:
        elicitation = client_capabilities and client_capabilities.elicitation
        self._has_forms = bool(elicitation and elicitation.form)
        return schema.InitializeResponse(
            protocol_version=acp.PROTOCOL_VERSION,
            agent_info=schema.Implementation(name="agentcli", version=metadata.version("agentcli")),
            agent_capabilities=schema.AgentCapabilities(
                load_session=True,
                prompt_capabilities=schema.PromptCapabilities(image=True, embedded_context=True),
                mcp_capabilities=schema.McpCapabilities(http=True, sse=True),
                session_capabilities=schema.SessionCapabilities(
                    list=schema.SessionListCapabilities(),
                    resume=schema.SessionResumeCapabilities(),
                    close=schema.SessionCloseCapabilities(),
                    additional_directories=schema.SessionAdditionalDirectoriesCapabilities(),
                ),
            ),
        )

    @_explained
    async def new_session(self, **place: Any) -> schema.NewSessionResponse:
        session_id = new_session_id()
        options = replace(self._options_for(**place), new_id=session_id)
        conversation = await self._open(session_id, options)
        return schema.NewSessionResponse(session_id=session_id, **conversation.choices())

    @_explained
    async def load_session(self, session_id: str, **place: Any) -> schema.LoadSessionResponse:
        conversation = await self._reopen(session_id, place)
        await conversation.replay()
        return schema.LoadSessionResponse(**conversation.choices())

    @_explained
    async def resume_session(self, session_id: str, **place: Any) -> schema.ResumeSessionResponse:
        return schema.ResumeSessionResponse(**(await self._reopen(session_id, place)).choices())

    @_explained
    async def list_sessions(
        self, cwd: str | None = None, cursor: str | None = None, **_: Any
    ) -> schema.ListSessionsResponse:
        if cursor and not (cursor.isdecimal() and len(cursor) < 10):
            raise UsageError("That cursor is not from this list.")
        start = int(cursor or 0)
        if not cursor or cwd not in self._listed:
            self._listed[cwd] = await saved.list_sessions(cwd or None)
        rows = self._listed[cwd]
        sessions = [
            schema.SessionInfo(
                session_id=row.id,
                cwd=cwd or row.folder,
                title=row.title,
                updated_at=datetime.fromtimestamp(row.updated_at, UTC).isoformat(),
            )
            for row in rows[start : start + PAGE]
        ]
        more = str(start + PAGE) if len(rows) > start + PAGE else None
        return schema.ListSessionsResponse(sessions=sessions, next_cursor=more)

    @_explained
    async def prompt(self, session_id: str, prompt: list[Block], **_: Any) -> schema.PromptResponse:
        reason = await self._find(session_id).turn(*read_prompt(prompt))
        return schema.PromptResponse(stop_reason=reason)

    async def cancel(self, session_id: str, **_: Any) -> None:
        if conversation := self._conversations.get(session_id):
            conversation.cancel()

    @_explained
    async def set_session_mode(self, session_id: str, mode_id: str, **_: Any) -> None:
        await self._find(session_id).choose(choices.MODE, mode_id)

    @_explained
    async def set_config_option(
        self, session_id: str, config_id: str, value: str | bool, **_: Any
    ) -> schema.SetSessionConfigOptionResponse:
        conversation = self._find(session_id)
        await conversation.choose(config_id, str(value))
        options = conversation.choices()["config_options"]
        return schema.SetSessionConfigOptionResponse(config_options=options)

    @_explained
    async def close_session(self, session_id: str, **_: Any) -> None:
        conversation = self._find(session_id)
        try:
            await conversation.close()
        finally:
            self._conversations.pop(session_id, None)

    async def close(self) -> None:
        await asyncio.gather(*(each.close() for each in self._conversations.values()))

    def _find(self, session_id: str) -> Conversation:
        if session_id not in self._conversations:
            raise RequestError.session_not_found(session_id)
        return self._conversations[session_id]

    async def _open(self, session_id: str, options: Options) -> Conversation:
        conversation = Conversation(Editor(self._client, session_id, self._has_forms), options)
        await conversation.open()
        self._conversations[session_id] = conversation
        return conversation

    async def _reopen(self, session_id: str, place: dict[str, Any]) -> Conversation:
        if not session_id.strip():
            raise RequestError.session_not_found(session_id)
        options = replace(self._options_for(**place), resume=session_id)
        if session_id in self._conversations:
            await self.close_session(session_id)
        return await self._open(session_id, options)

    def _options_for(
        self,
        cwd: str,
        additional_directories: Sequence[str] | None = None,
        mcp_servers: Sequence[Server] | None = None,
        **_: Any,
    ) -> Options:
        # An editor has one thread, so nobody could converse with a subtask.
        settings: dict[str, Any] = {"tools": {"disable": ["start_subtask"]}}
        if mcp_servers:
            settings["mcp_servers"] = {server.name: _settings(server) for server in mcp_servers}
        return replace(
            self._options,
            folder=_folder(cwd),
            add_dirs=(*self._options.add_dirs, *map(_folder, additional_directories or ())),
            overrides=merge(self._options.overrides, settings),
        )


def _folder(written: str) -> Path:
    folder = Path(written)
    if not (folder.is_absolute() and folder.is_dir()):
        raise UsageError(f"{written!r} is not the absolute path of a folder.")
    return folder.resolve()


def _settings(server: Server) -> dict[str, Any]:
    """The editor has filled in its own variables, so what looks like one is meant as it stands."""
    if isinstance(server, schema.McpServerStdio):
        env = {variable.name: literal(variable.value) for variable in server.env}
        return {
            "command": literal(server.command),
            "args": [*map(literal, server.args)],
            "env": env,
        }
    if isinstance(server, schema.HttpMcpServer | schema.SseMcpServer):
        headers = {each.name: literal(each.value) for each in server.headers}
        return {"url": literal(server.url), "headers": headers, "type": server.type}
    raise UsageError(f"The MCP server {server.name} must use stdio, HTTP or SSE.")
