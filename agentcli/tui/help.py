"""The list of keys and commands."""

from textual.strip import Strip

from agentcli.tui.lines import BLANK, PLAIN, hang
from agentcli.tui.themes import Palette

KEYS = [
    ("Enter", "Send. While an agent works, this steers its next step"),
    ("Shift+Enter", "New line (also Ctrl+J, or \\ and Enter)"),
    ("Up, Down", "Earlier messages"),
    ("Esc", "Interrupt the chat's turn, or go back from an agent"),
    ("Tab", "Go to the prompt, the agents, the inbox and back"),
    ("Shift+Tab", "Next mode"),
    ("PgUp, PgDn", "Scroll. Ctrl+Home and Ctrl+End go to the ends"),
    ("Ctrl+O", "Unfold output, reasoning and receipts (or click one)"),
    ("Ctrl+C", "Copy the selection, clear, interrupt; twice to quit"),
    ("Ctrl+D", "Quit"),
]


def help_lines(commands: list[tuple[str, str]], width: int, palette: Palette) -> list[Strip]:
    rows = []
    for entries in (KEYS, commands):
        rows.append(BLANK)
        for name, meaning in entries:
            rows += hang((f"{name:16}", palette.accent), [(meaning, PLAIN)], width)
    return rows[1:]
