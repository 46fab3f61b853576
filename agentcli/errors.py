"""Errors whose text is written for a person or a model to act on."""


class AgentError(Exception):
    """Shown as it is, without a traceback: what happened, to what, and what to do next."""

    def __init__(self, fact: str = "", advice: str = "") -> None:
        """`advice` is for a model alone. Where the reader is a person, show only `fact`."""
        super().__init__(f"{fact} {advice}" if advice else fact)
        self.fact = fact


class UsageError(AgentError):
    """Bad options or config. The command line exits with code 2."""


class NoModelError(UsageError):
    """No model is configured and none was found."""


class ToolError(AgentError):
    """A tool call failed or was refused. The text becomes the call's result."""


class ModelError(AgentError):
    """A model call failed for good, retries and fallbacks included."""


class ContextOverflowError(ModelError):
    """The request does not fit the model's window."""

    def __init__(self, fact: str, model: str) -> None:
        super().__init__(fact)
        self.model = model  # it may be a fallback


class StoreError(AgentError):
    """The database could not be read or written."""
