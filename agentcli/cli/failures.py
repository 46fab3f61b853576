"""Turns whatever goes wrong into one sentence and an exit code. Tracebacks go to the log."""

import logging
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from enum import IntEnum
from pathlib import Path

from agentcli.cli.streams import OutputClosedError, tell
from agentcli.errors import AgentError, UsageError

MAX_LOG_BYTES = 2_000_000  # then it becomes agentcli.log.1

_SECRET_NAME = re.compile("KEY|TOKEN|SECRET|PASSWORD|CREDENTIAL", re.I)


class Exit(IntEnum):
    COMPLETED = 0
    FAILED = 1
    USAGE = 2
    LIMIT = 3
    INTERRUPTED = 130


class Log(logging.Handler):
    """Opens the file only when there is something to write, which is almost never."""

    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(name)s: %(message)s"))

    def emit(self, record: logging.LogRecord) -> None:
        from agentcli.config.home import open_private

        path = log_file()
        with suppress(OSError):
            if path.exists() and path.stat().st_size > MAX_LOG_BYTES:
                path.replace(f"{path}.1")
            with open_private(path, "a") as file:
                file.write(_without_secrets(self.format(record)) + "\n")


def log_file() -> Path:
    from agentcli.config.home import data_dir

    return data_dir() / "agentcli.log"


@contextmanager
def reported() -> Iterator[None]:
    logging.getLogger().addHandler(Log())
    logging.captureWarnings(True)
    try:
        yield
    except OutputClosedError:
        sys.exit(Exit.COMPLETED)
    except AgentError as error:
        tell(f"agentcli: {error}")
        sys.exit(Exit.USAGE if isinstance(error, UsageError) else Exit.FAILED)
    except Exception as error:
        logging.getLogger(__name__).exception("Unexpected error")
        kind = type(error).__name__
        tell(f"agentcli: stopped by an unexpected {kind}; the details are in {log_file()}.")
        sys.exit(Exit.FAILED)


def _without_secrets(text: str) -> str:
    for name, value in os.environ.items():
        if len(value) >= 8 and _SECRET_NAME.search(name):
            text = text.replace(value, f"[{name}]")
    return text
