"""Lays the settings over each other: remembered, user, project, environment, options."""

import functools
import os

import msgspec

from agentcli.config.check import checked, suggest
from agentcli.config.home import config_dir
from agentcli.config.layers import THEME_VARIABLE, config_file, merge, nest, user_settings
from agentcli.config.options import Options
from agentcli.config.places import settings_dir
from agentcli.config.schema import MODES, Config
from agentcli.config.trust import project_settings, trust
from agentcli.errors import UsageError

VARIABLES = {
    "AGENTCLI_MODEL": ("model",),
    "AGENTCLI_SMALL_MODEL": ("small_model",),
    "AGENTCLI_AGENT": ("agent",),
    "AGENTCLI_MODE": ("mode",),
    "AGENTCLI_SCHEDULER": ("scheduler",),
    THEME_VARIABLE: ("theme",),
    "AGENTCLI_MAX_COST": ("limits", "session_cost"),
    "AGENTCLI_MAX_TURNS": ("limits", "chat_turns"),
}


def load_config(options: Options) -> Config:
    if options.trust:
        trust(options.folder)
    user, home = user_settings(), settings_dir(options.folder)
    project = str(config_file(home)) if home else "The project"
    layers = {str(config_file(config_dir())): user, project: project_settings(options.folder, user)}
    for variable, key in VARIABLES.items():
        if value := os.environ.get(variable, "").strip():
            layers[variable] = checked(nest(key, value), Config, variable)
    layers["Options"] = checked(options.overrides, Config, "Options")
    config = msgspec.convert(functools.reduce(merge, layers.values()), Config)
    # One layer may name a mode that another defines, so this waits until all are in.
    if config.mode not in (modes := dict.fromkeys([*MODES, *config.modes])):
        source = [source for source, settings in layers.items() if "mode" in settings][-1]
        raise UsageError(
            f"{source}: there is no mode `{config.mode}`. {suggest(config.mode, modes)}"
        )
    return config
