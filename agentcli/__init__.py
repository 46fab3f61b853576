"""A terminal coding agent built around subagents."""
