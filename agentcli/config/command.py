"""How this installation is started from the person's shell, for commands that we print."""

import sys
from pathlib import Path


def own_command() -> str:
    """Plain `agentcli` only if that is this one. After `make run` it is not on PATH."""
    import shlex
    import shutil
    import sysconfig

    script = shutil.which("agentcli", path=sysconfig.get_path("scripts"))
    if Path(sys.argv[0]).name == "agentcli":
        script = sys.argv[0]
    if script is None:
        return shlex.join([sys.executable, "-m", "agentcli"])
    on_path = shutil.which("agentcli")
    if on_path and Path(on_path).resolve() == Path(script).resolve():
        return "agentcli"
    return shlex.quote(str(Path(script).absolute()))
