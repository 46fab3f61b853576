"""The list of keys and commands."""

from collections.abc import Iterable

from textual.strip import Strip

from agentcli.tui.commands import Command
from agentcli.tui.commands.arguments import RACE_OPTIONS, SPAWN_OPTIONS
from agentcli.tui.lines import BLANK, BOLD, PLAIN, hang, line
from agentcli.tui.themes import Palette

COLUMN = 20

KEYS = [
    ("Enter", "Send. While an agent works, this steers its next step"),
    ("Shift+Enter", "New line (also Ctrl+J, or \\ and Enter)"),
    ("/  @  !", "A command, a file to show, a shell command"),
    ("Up, Down, Ctrl+R", "Earlier messages, and a search of them"),
    ("Ctrl+G, Ctrl+V", "Write in $EDITOR; paste an image"),
    ("Esc", "Go back, or interrupt the chat's turn"),
    ("Ctrl+X twice", "Stop every agent"),
    ("F5", "Continue every interrupted run"),
    ("Tab", "Go to the prompt, the agents, the inbox and back"),
    ("Shift+Tab", "Next mode"),
    ("PgUp, PgDn", "Scroll. Ctrl+Home and Ctrl+End go to the ends"),
    ("Ctrl+O", "Unfold output, reasoning and receipts (or click one)"),
    ("Ctrl+F, Ctrl+T", "Search the transcript; the timeline"),
    ("Ctrl+P", "The command palette"),
    ("Ctrl+C", "Copy the selection, clear, interrupt; twice to quit"),
    ("Ctrl+D", "Quit"),
]


def help_lines(commands: Iterable[Command], width: int, palette: Palette) -> list[Strip]:
    listed = [(each.usage, each.summary) for each in commands]
    takers = {"/subagent, /subtask": SPAWN_OPTIONS, "/race": RACE_OPTIONS}
    options = [(name, f"--{', --'.join(known)}") for name, known in takers.items()]
    rows = []
    for title, entries in (("Keys", KEYS), ("Commands", listed), ("Options", options)):
        rows += [BLANK, line((title, BOLD))]
        for name, meaning in entries:
            rows += hang((f"{name:{COLUMN - 1}} ", palette.accent), [(meaning, PLAIN)], width)
    return rows[1:]
