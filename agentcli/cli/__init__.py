"""The command line."""

import gc
import os
import sys


def main() -> None:
    # Start-up makes many objects and no garbage, so the usual threshold only finds work to repeat.
    gc.set_threshold(50_000)
    try:
        from agentcli.cli.failures import reported

        with reported():
            _dispatch()
    except KeyboardInterrupt:
        sys.exit(130)
    finally:
        gc.freeze()  # spares the interpreter a last walk over every object as it exits


def _dispatch() -> None:
    if sys.argv[1:] or "_AGENTCLI_COMPLETE" in os.environ:  # a shell asks for completions so
        from agentcli.cli.app import app

        app(prog_name="agentcli")
    else:  # nothing to parse, so Typer need not be imported
        from agentcli.cli.chat import open_chat
        from agentcli.config.home import current_folder
        from agentcli.config.options import Options

        open_chat(Options(folder=current_folder()), None)
