"""Model keys: where they are found, and keeping them out of everything else."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from agentcli.config.home import data_dir, open_private
from agentcli.config.schema import Config
from agentcli.errors import UsageError
from agentcli.models.model import Model
from agentcli.models.providers import PROVIDERS
from agentcli.models.route import UNUSABLE, RouteError

_VARIABLE = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_KEY = re.compile(r"[!-~]+")
_SECRET_HEADER = re.compile(r"auth|key|token|secret|cookie", re.IGNORECASE)
_SHORTEST_SECRET = 8  # local servers take placeholders such as "ollama", which are ordinary words
KEY_HIDDEN = "[key hidden]"


class Keyring:
    """The keys of one session."""

    def __init__(self, config: Config) -> None:
        self.variables = key_variables(config)
        self._config = config
        self._secrets: list[str] | None = None
        self._used: set[str | None] = set()

    def add(self, variable: str) -> None:
        self.variables.add(variable)
        self._secrets = None

    def key(self, model: Model) -> str | None:
        variable = model.key_variable
        key = find_key(variable) if variable else None
        if key is None and model.key_required:
            raise RouteError(UNUSABLE, f"{model.name} needs a key: set {variable}.")
        if key and not well_formed(key):
            raise RouteError(UNUSABLE, f"{variable} has a space or a stray character: set it anew.")
        if key not in self._used:
            self._used.add(key)
            self._secrets = None  # it may have been saved since
        return key

    def redact(self, text: str) -> str:
        if self._secrets is None:
            self._secrets = secrets(self._config, self.variables)
        for secret in self._secrets:
            text = text.replace(secret, KEY_HIDDEN)
        return text


def find_key(variable: str) -> str | None:
    """The variable's value, or else the key that was saved under its name."""
    key = os.environ.get(variable, "").strip()
    if not key and _VARIABLE.fullmatch(variable) and (path := _folder() / variable).is_file():
        key = path.read_text("utf-8-sig", errors="replace").strip()
    return key or None


def well_formed(key: str) -> bool:
    return bool(_KEY.fullmatch(key))


def save_key(variable: str, key: str) -> None:
    """Keep a key in a file that only its owner can read."""
    key = key.strip()
    if not _VARIABLE.fullmatch(variable):
        raise UsageError("A key is saved under the name of a variable, such as OPENAI_API_KEY.")
    if not well_formed(key):
        raise UsageError("That is not a key: paste it again, without spaces or line breaks.")
    try:
        draft = _folder() / f".{os.getpid()}"
        with open_private(draft, "w") as file:
            file.write(key)
        draft.replace(_folder() / variable)
    except OSError as error:
        raise UsageError(
            f"Cannot save the key in {_folder()} ({error.strerror}): set {variable} instead."
        ) from None


def key_variables(config: Config) -> set[str]:
    names = {provider.key_variable for provider in PROVIDERS}
    names |= {model.api_key_env for model in config.models.values() if model.api_key_env}
    # litellm also reads these for the providers above, and for Azure and Bedrock.
    return names | {
        "ANTHROPIC_AUTH_TOKEN",
        "GOOGLE_API_KEY",
        "AZURE_API_KEY",
        "AZURE_OPENAI_API_KEY",
        "AZURE_AD_TOKEN",
        "AWS_BEARER_TOKEN_BEDROCK",
    }


def secrets(config: Config, variables: Iterable[str]) -> list[str]:
    """Every value to hide, longest first, so that no part of one is left showing."""
    values = {find_key(variable) or "" for variable in variables}
    for model in config.models.values():
        for name, value in model.headers.items():
            if _SECRET_HEADER.search(name):
                values.add(value.removeprefix("Bearer "))
    return sorted((v for v in values if len(v) >= _SHORTEST_SECRET), key=len, reverse=True)


def _folder() -> Path:
    return data_dir() / "keys"
