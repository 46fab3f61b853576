"""A terminal coding agent built around subagents. The names below are its Python API."""

# Every launch imports this file, so it imports nothing, not even `typing`.
TYPE_CHECKING = False

__all__ = [
    "AgentError",
    "Answer",
    "Question",
    "Session",
    "ToolError",
    "UsageError",
    "ask",
    "list_sessions",
    "open_session",
    "search_sessions",
    "stream",
    "tool",
]

if TYPE_CHECKING:
    from agentcli.api.saved import list_sessions, search_sessions
    from agentcli.api.session import ask, open_session, stream
    from agentcli.api.tools import tool
    from agentcli.errors import AgentError, ToolError, UsageError
    from agentcli.events import Answer, Question
    from agentcli.runtime.session import Session
else:
    _HOMES = {
        "api.saved": ("list_sessions", "search_sessions"),
        "api.session": ("ask", "open_session", "stream"),
        "api.tools": ("tool",),
        "errors": ("AgentError", "ToolError", "UsageError"),
        "events": ("Answer", "Question"),
        "runtime.session": ("Session",),
    }

    def __getattr__(name: str) -> object:
        from importlib import import_module

        for home, names in _HOMES.items():
            if name in names:
                return getattr(import_module(f"agentcli.{home}"), name)
        raise AttributeError(f"module 'agentcli' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
