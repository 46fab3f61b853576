"""The list of keys and commands."""

from collections.abc import Iterable

from textual.strip import Strip

from agentcli.tui.commands import Command
from agentcli.tui.commands.arguments import RACE_OPTIONS, SPAWN_OPTIONS
from agentcli.tui.lines import BLANK, BOLD, PLAIN, hang, line
from agentcli.tui.themes import Palette

COLUMN = 21

SIGNS = "/  @  !", "A command, a file to show, a shell command"
KEYS = [  # also the manual's table
    ("Enter", "Send. While an agent works, this steers its next step"),
    ("Shift+Enter, Ctrl+J", "New line, as is Enter after a backslash"),
    ("Up, Down", "Take back what is queued, or go through earlier messages"),
    ("Ctrl+R", "Search earlier messages"),
    ("Ctrl+G", "Write in your editor, while the agents go on"),
    ("Ctrl+V", "Paste an image"),
    ("Tab", "Complete, or go to the prompt, agents, inbox and back"),
    ("Esc", "Go back, or interrupt the chat; background agents go on"),
    ("Ctrl+X twice", "Stop every agent"),
    ("F5", "Continue every run that a crash or a quit interrupted"),
    ("Shift+Tab", "Next mode"),
    ("PgUp, PgDn", "Scroll. Ctrl+Home and Ctrl+End go to the ends"),
    ("Ctrl+O", "Unfold output, diffs, reasoning, receipts (or click one)"),
    ("Ctrl+F", "Search the transcript, folded parts included"),
    ("Ctrl+T", "Show the timeline"),
    ("Ctrl+P", "Open the command palette"),
    ("F1", "List the keys and commands"),
    ("Ctrl+C", "Copy the selection, clear, or interrupt; twice to quit"),
    ("Ctrl+D", "Quit, when the composer is empty"),
]


def help_lines(commands: Iterable[Command], width: int, palette: Palette) -> list[Strip]:
    listed = [(each.usage, each.summary) for each in commands]
    takers = {"/subagent, /subtask": SPAWN_OPTIONS, "/race": RACE_OPTIONS}
    options = [(name, f"--{', --'.join(known)}") for name, known in takers.items()]
    rows = []
    for title, entries in (("Keys", [SIGNS, *KEYS]), ("Commands", listed), ("Options", options)):
        rows += [BLANK, line((title, BOLD))]
        for name, meaning in entries:
            rows += hang((f"{name:{COLUMN - 1}} ", palette.accent), [(meaning, PLAIN)], width)
    return rows[1:]
