"""What tools saw and did for one run. Receipts are made from it."""

from msgspec import Struct

from agentcli.events import CommandRecord

MAX_COMMANDS = 200  # a monitor runs commands for days


class Trail(Struct, omit_defaults=True):
    """Paths are absolute and resolved."""

    tool_calls: int = 0
    seen: dict[str, list[tuple[int, int]]] = {}  # first and last lines, in order, merged
    versions: dict[str, str] = {}  # a digest of each file as this run last knew it
    changed: list[str] = []
    unpinned: list[str] = []  # changed while other runs had commands going too
    commands: list[CommandRecord] = []

    def saw(self, path: str, first: int, last: int) -> None:
        apart = []
        for start, end in self.seen.get(path, ()):
            if end + 1 < first or last + 1 < start:
                apart.append((start, end))
            else:
                first, last = min(first, start), max(last, end)
        self.seen[path] = sorted([*apart, (first, last)])

    def has_seen(self, path: str, line: int) -> bool:
        return any(first <= line <= last for first, last in self.seen.get(path, ()))

    def wrote(self, path: str) -> None:
        if path not in self.changed:
            self.changed.append(path)

    def ran(self, command: str, exit_code: int | None) -> None:
        self.commands.append(CommandRecord(command, exit_code))
        del self.commands[:-MAX_COMMANDS]
