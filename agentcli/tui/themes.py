"""Themes: one YAML file each, shipped with the package or kept in the user's themes folder."""

from pathlib import Path

import msgspec
from rich.color import ColorParseError
from rich.style import Style
from textual.color import ColorParseError as TextualColorError
from textual.theme import BUILTIN_THEMES, Theme

from agentcli.config.check import checked, suggest
from agentcli.config.files import read_yaml
from agentcli.config.home import config_dir
from agentcli.config.schema import Section
from agentcli.errors import UsageError

DEFAULT = "dark"
OWN = "default"  # as a colour: whatever the terminal has


class Colors(Section, frozen=True):
    background: str
    surface: str
    border: str
    selection: str
    text: str
    muted: str
    accent: str
    success: str
    warning: str
    error: str
    added: str
    removed: str


class Syntax(Section, frozen=True):
    keyword: str
    string: str
    number: str
    comment: str
    function: str
    type: str


class ThemeFile(Section, frozen=True):
    dark: bool
    colors: Colors
    syntax: Syntax


class Palette:
    """A theme as styles. What is laid out with it is cached by its identity."""

    def __init__(self, name: str, file: ThemeFile) -> None:
        colors = file.colors
        self.name = name
        self.base = Style(color=colors.text, bgcolor=colors.background)
        self.surface = Style(bgcolor=colors.surface)
        # The terminal's own colours are unknown, so these two must do without any.
        self.selection = _or_else(Style(bgcolor=colors.selection), Style(reverse=True))
        self.added = Style(bgcolor=colors.added)
        self.removed = Style(bgcolor=colors.removed)
        self.border = Style(color=colors.border)
        self.muted = _or_else(Style(color=colors.muted), Style(dim=True))
        self.accent = Style(color=colors.accent)
        self.success = Style(color=colors.success)
        self.warning = Style(color=colors.warning)
        self.error = Style(color=colors.error)
        self.syntax = {k: Style(color=v) for k, v in msgspec.structs.asdict(file.syntax).items()}
        named = {k: _for_textual(v) for k, v in msgspec.structs.asdict(colors).items()}
        variables = {
            "border-blurred": named["border"],
            "text-muted": named["border" if colors.muted == OWN else "muted"],
            "input-selection-background": named["selection"],
        }
        if own := colors.background == OWN:
            variables = BUILTIN_THEMES["ansi-dark"].variables | variables
        self.theme = Theme(
            name=name,
            dark=file.dark,
            ansi=own,
            primary=named["accent"],
            foreground=named["text"],
            background=named["background"],
            surface=named["surface"],
            panel=named["surface"],
            success=named["success"],
            warning=named["warning"],
            error=named["error"],
            variables=variables,
        )
        self.theme.to_color_system()  # refuses a colour that only Rich knows


def _or_else(style: Style, otherwise: Style) -> Style:
    color = style.color or style.bgcolor
    return otherwise if color and color.is_default else style


def _for_textual(color: str) -> str:
    """A colour with a name is one of the terminal's sixteen."""
    return f"ansi_{color.lower()}" if color.replace("_", "").isalpha() else color


def theme_files() -> dict[str, Path]:
    return {
        file.stem.lower(): file
        for folder in (_shipped(), config_dir() / "themes")
        for file in sorted(folder.glob("*"))
        if file.suffix.lower() in (".yaml", ".yml")
    }


def load_palette(name: str) -> Palette:
    files, name = theme_files(), name.lower()
    if name not in files:
        raise UsageError(f"There is no theme `{name}`. {suggest(name, files)}")
    return _read(files[name])


def built_in_palette(name: str = DEFAULT) -> Palette:
    return _read(_shipped() / f"{name}.yaml")


def _read(file: Path) -> Palette:
    written = checked(read_yaml(file), ThemeFile, file)
    try:
        return Palette(file.stem.lower(), msgspec.convert(written, ThemeFile))
    except (ColorParseError, TextualColorError) as error:
        raise UsageError(f'{file}: {error}. Write a colour as "#82aaff".') from None


def _shipped() -> Path:
    """A wheel carries the themes inside the package; a checkout has them beside it."""
    package = Path(__file__).parent.parent
    return package / "themes" if (package / "themes").is_dir() else package.parent / "themes"
