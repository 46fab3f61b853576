"""Says what an untrusted project was refused, where there is no screen to ask on."""

from pathlib import Path

from agentcli.cli.streams import tell
from agentcli.config.trust import untrusted


def tell_held_back(folder: Path) -> None:
    if lines := untrusted(folder):
        tell("This folder is not trusted, so these are held back. --trust applies them:")
        tell("\n".join(f"  {line}" for line in lines))
