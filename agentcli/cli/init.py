"""`agentcli init`: a config file to start from, which changes nothing until it is edited."""

import os
from pathlib import Path

from agentcli.cli.streams import out
from agentcli.config.command import own_command
from agentcli.config.home import config_dir, project_root
from agentcli.config.layers import config_file
from agentcli.config.places import instruction_files, settings_dir
from agentcli.errors import UsageError


def write_starter(folder: Path, *, user: bool) -> None:
    home = config_dir() if user else settings_dir(folder) or project_root(folder) / ".agentcli"
    path = config_file(home)
    starter = Path(__file__).with_name("starters") / ("user.yaml" if user else "project.yaml")
    if os.path.lexists(path):
        out(f"{path} is there already, and is left as it is.")
    else:
        try:
            # Yours may come to hold a key, and shares its folder with the database on macOS.
            home.mkdir(mode=0o700 if user else 0o777, parents=True, exist_ok=True)
            with path.open("xb") as file:
                file.write(starter.read_bytes())
        except OSError as error:
            raise UsageError(f"{error.filename} cannot be made: {error.strerror}.") from None
        out(f"Wrote {path}, with every setting commented out.")
    out(f"Next, `{own_command()} doctor` checks the set-up.")
    if not user and not instruction_files(folder):
        out("In the chat, /init writes an AGENTS.md that describes this project.")
