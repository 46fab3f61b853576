"""The command line."""

import gc
import sys


def main() -> None:
    # Start-up makes many objects and no garbage, so the usual threshold only finds work to repeat.
    gc.set_threshold(20_000)
    try:
        from agentcli.cli.app import app
        from agentcli.cli.failures import reported

        with reported():
            app(prog_name="agentcli")
    except KeyboardInterrupt:
        sys.exit(130)
    finally:
        gc.freeze()  # spares the interpreter a last walk over every object as it exits
