"""Textual's terminal driver, made to survive a terminal that goes away or sends broken bytes."""

import os
import re
import signal
import sys
from contextlib import suppress
from typing import IO, Any, cast

from textual.drivers.linux_driver import LinuxDriver

_KITTY_KEYS = re.compile(r"\x1b\[>\d+u")


class Terminal(LinuxDriver):
    _lent = False  # to an editor; the writing thread has stopped, and its queue would fill

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        # Textual draws on standard error, which the person may have sent to a file.
        self._file = cast(Any, _Output(cast(IO[str], sys.__stdout__)))

    def suspend_application_mode(self) -> None:
        super().suspend_application_mode()
        self._lent = True

    def resume_application_mode(self) -> None:
        self._lent = False
        super().resume_application_mode()

    def write(self, data: str) -> None:
        if self._lent:
            return
        # Shift+Enter needs only the first level of Kitty's keyboard protocol. The level that
        # reports every key loses text from input methods in some terminals.
        super().write("\x1b[>1u" if _KITTY_KEYS.fullmatch(data) else data)

    def run_input_thread(self) -> None:
        while True:
            try:
                return super().run_input_thread()
            except UnicodeDecodeError:
                continue
            except OSError:
                return os.kill(os.getpid(), signal.SIGHUP)


class _Output:
    """If the writing thread died of a closed terminal, its full queue would block the exit."""

    def __init__(self, file: IO[str]) -> None:
        self._file = file
        self.fileno = file.fileno

    def write(self, text: str) -> None:
        with suppress(OSError):
            self._file.write(text)

    def flush(self) -> None:
        with suppress(OSError):
            self._file.flush()
