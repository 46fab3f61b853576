"""The first-run screen: paste a key, pick a local server, or take the embedded model."""

from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.screen import Screen
from textual.strip import Strip

from agentcli.errors import AgentError
from agentcli.models.discover import LocalServer, local_servers
from agentcli.models.embedded import embedded_offer
from agentcli.models.keys import save_key
from agentcli.models.providers import PROVIDERS, Provider, provider_of_key
from agentcli.tui.canvas import Canvas
from agentcli.tui.lines import BLANK, BOLD, PLAIN, fit, hang, line, shade, wrap
from agentcli.tui.themes import Palette

Settings = dict[str, Any]
Choice = tuple[str, str, Callable[[], None]]  # its name, its explanation, and what Enter does


class FirstRun(Screen[Settings | None]):
    DEFAULT_CSS = """
    FirstRun { align: center middle; }
    Chooser { width: 76; max-width: 100%; height: 22; max-height: 100%; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [Binding("ctrl+c,ctrl+d", "dismiss")]

    def compose(self) -> ComposeResult:
        yield Chooser(self.dismiss)


class Chooser(Canvas, can_focus=True):
    def __init__(self, finish: Callable[[Settings | None], object]) -> None:
        super().__init__()
        self._finish = finish
        self._servers: list[LocalServer] | None = None
        self._key = ""
        self._whose = False  # asking which provider a key of unknown shape belongs to
        self._problem = ""
        self._cursor = 0
        self._offer = embedded_offer()
        self._choice_at: list[int] = []  # for each line drawn

    def on_mount(self) -> None:
        self.focus()
        self.run_worker(self._look())

    async def _look(self) -> None:
        self._servers = await local_servers()
        self.redraw()

    def _choices(self) -> list[Choice]:
        if self._whose:
            return [(p.label, "", partial(self._save, p)) for p in PROVIDERS]
        if self._key:
            provider = provider_of_key(self._key)
            about = f"{'•' * min(len(self._key), 24)}  {provider.label if provider else ''}"
        else:
            about = f"{', '.join(p.label for p in PROVIDERS)}. It is saved for you alone to read."
        choices: list[Choice] = [
            ("Paste an API key", about, self._take_key),
            ("Use the embedded model", self._offer, lambda: self._done({"model": "local"})),
        ]
        choices += [
            (f"{server.name}: {model}", "", partial(self._done, server.settings(model)))
            for server in self._servers or ()
            for model in server.models
        ]
        if not self._servers:
            found = "Looking…" if self._servers is None else "None is running. Enter looks again."
            choices.append(("Use Ollama or LM Studio", found, self.on_mount))
        return choices

    def _done(self, settings: Settings | None) -> None:
        if self.screen.is_active:
            self._finish(settings)

    def _take_key(self) -> None:
        if not self._key:
            self._problem = "Paste the key first."
        elif not self._key.isascii() or not self._key.isprintable() or " " in self._key:
            self._key, self._problem = "", "That is not a key. Paste the key and nothing else."
        elif provider := provider_of_key(self._key):
            self._save(provider)
        else:
            self._whose = True

    def _save(self, provider: Provider) -> None:
        try:
            save_key(provider.key_variable, self._key)
        except (AgentError, OSError) as error:
            self._problem = str(error)
        else:
            self._done({"model": provider.model})

    def on_paste(self, event: events.Paste) -> None:
        self._key, self._cursor, self._whose = event.text.strip().strip("\"'"), 0, False
        self._problem = ""
        self.redraw()

    def on_key(self, event: events.Key) -> None:
        self._problem, choices = "", self._choices()
        match event.key:
            case "up" | "down":
                self._cursor = (self._cursor + (1 if event.key == "down" else -1)) % len(choices)
            case "enter":
                choices[self._cursor][2]()
            case "escape" if self._key:
                self._key, self._cursor, self._whose = "", 0, False
            case "escape":
                self._done(None)
            case "backspace" if not self._whose:
                self._key = self._key[:-1]
            case _ if event.is_printable and not self._whose:
                self._key, self._cursor = self._key + (event.character or ""), 0
            case _:
                return
        event.stop()
        self.redraw()

    def clicked(self, x: int, y: int) -> None:
        if y < len(self._choice_at) and (number := self._choice_at[y]) >= 0:
            if number == self._cursor:
                self._choices()[number][2]()
            self._cursor = number
            self.redraw()

    def draw(self, width: int, palette: Palette) -> list[Strip]:
        ask = "Whose key is this?" if self._whose else "Choose a model. The choice is remembered."
        head = [line(("Welcome to agentcli", palette.accent + BOLD)), line((ask, PLAIN)), BLANK]
        body: list[tuple[int, Strip]] = []
        end = 0
        for number, (name, about, _) in enumerate(self._choices()):
            chosen = number == self._cursor
            rows = [fit(width, [("› " if chosen else "  ", palette.accent), (name, BOLD)])]
            rows += hang(("  ", PLAIN), [(about, palette.muted)], width) if about else []
            rows = shade(rows, width, palette.surface) if chosen else rows
            body += [(number, row) for row in rows] + [(-1, BLANK)] * bool(about)
            end = len(body) if chosen else end
        keys = f"↑↓ move · Enter choose · Esc {'clear' if self._key else 'quit'}"
        foot = wrap([(self._problem, palette.error), (f"\n{keys}", palette.muted)], width)
        room = max(1, self.size.height - len(head) - len(foot))
        body = body[max(0, end - room) :][:room]
        self._choice_at = [-1] * len(head) + [number for number, _ in body]
        return head + [row for _, row in body] + foot
