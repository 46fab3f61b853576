"""The editor front end: the Agent Client Protocol on stdin and stdout."""

from pydantic import BaseModel

# The SDK defines over 300 models, of which a session uses a few. Each is built at its first use.
BaseModel.model_config["defer_build"] = True
try:
    import acp  # noqa: F401
finally:
    del BaseModel.model_config["defer_build"]
