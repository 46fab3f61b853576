"""What an editor lets the person choose for a session: the mode and the model."""

from collections.abc import Iterable
from typing import Any

from acp import schema

from agentcli.runtime.session import Session

MODE, MODEL = "mode", "model"


def offered(session: Session) -> dict[str, Any]:
    """Modes go out in both of the protocol's forms, for editors that know only the older."""
    modes = session.modes
    models = [(model.name, model.id) for model in session.model_choices()]
    return {
        "modes": schema.SessionModeState(
            current_mode_id=session.mode,
            available_modes=[
                schema.SessionMode(id=name, name=name, description=text)
                for name, text in modes.items()
            ],
        ),
        "config_options": [
            _select(MODE, session.mode, modes.items()),
            _select(MODEL, models[0][0], models),
        ],
    }


def _select(
    name: str, current: str, options: Iterable[tuple[str, str]]
) -> schema.SessionConfigOptionSelect:
    return schema.SessionConfigOptionSelect(
        id=name,
        name=name.capitalize(),
        category=name,
        current_value=current,
        options=[
            schema.SessionConfigSelectOption(value=value, name=value, description=text)
            for value, text in options
        ],
    )
