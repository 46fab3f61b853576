"""The pieces of a transcript. Each is laid out when it first comes into view, then cached."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from textual.strip import Strip

from agentcli.events import RunInfo, Status
from agentcli.messages import Message, ToolCall
from agentcli.text import count, plain
from agentcli.tui import labels
from agentcli.tui.buttons import clickable
from agentcli.tui.lazy import Lazy, Lines, joined
from agentcli.tui.lines import BLANK, BOLD, ITALIC, PLAIN, fit, hang, indent, line, shade, wrap
from agentcli.tui.themes import Palette

if TYPE_CHECKING:
    from agentcli.tui.markdown import Markdown

LIVE_OUTPUT = 4_000  # characters of a running command's output that are kept for the screen
MEASURE = 132  # columns of a reply; the eye loses a longer line
DIFF_LINES = 16  # of a folded diff
SEARCHED = 5_000  # lines of one block in which a match is looked for
FOLDED_TEXT = 10_000  # characters that are laid out for a folded block


class Block:
    text = ""

    def __init__(self) -> None:
        self.unfolded = False
        self.gap = True  # a blank line above
        self._key: tuple[int, Palette, bool] | None = None
        self._rows: Lines = []

    @property
    def words(self) -> str:
        """What a search looks through."""
        return self.text

    def lay_out(self, width: int, palette: Palette) -> Lines:
        raise NotImplementedError

    def lines(self, width: int, palette: Palette) -> Lines:
        if self._key != (width, palette, self.unfolded):
            self._key = width, palette, self.unfolded
            rows = self.lay_out(width, palette)
            self._rows = joined([BLANK], rows) if rows and self.gap else rows
        return self._rows

    def changed(self) -> None:
        self._key = None

    def forget(self) -> None:
        self._key, self._rows = None, []

    def fold(
        self, text: str, draw: Callable[[str], list[Strip]], keep: int, palette: Palette
    ) -> list[Strip]:
        """The first lines of a text, without laying out a long rest."""
        rows = draw(text if self.unfolded else text[:FOLDED_TEXT])
        if self.unfolded or (len(rows) <= keep + 1 and len(text) <= FOLDED_TEXT):
            return rows
        hidden = max(1, len(rows) - keep + text.count("\n", FOLDED_TEXT))
        return [*rows[:keep], _more(hidden, "more", palette)]


class Drawn(Block):
    """Lines from a function, for what a command shows."""

    def __init__(self, draw: Callable[[int, Palette], Lines], text: str = "") -> None:
        super().__init__()
        self._draw, self.text = draw, text

    @property
    def words(self) -> str:
        return self.text or "\n".join(row.text for row in self._rows[:SEARCHED])

    def lay_out(self, width: int, palette: Palette) -> Lines:
        return self._draw(width, palette)


class Said(Block):
    """What the person wrote, or the goal that a parent set."""

    def __init__(self, text: str) -> None:
        super().__init__()
        self.text = text

    def lay_out(self, width: int, palette: Palette) -> list[Strip]:
        rows = self.fold(self.text, lambda text: wrap([(text, PLAIN)], width - 2), 12, palette)
        return shade(indent(rows, ("› ", palette.accent + BOLD)), width, palette.surface)


class Note(Block):
    """The program's own words."""

    def __init__(
        self, text: str, *, problem: bool = False, alert: bool = False, keep: int = 12
    ) -> None:
        super().__init__()
        self.text, self.problem, self.alert, self.keep = text, problem, alert, keep

    def lay_out(self, width: int, palette: Palette) -> list[Strip]:
        marker, style = ("✗ ", palette.error) if self.problem else ("· ", palette.muted)
        if self.alert:
            marker, style = "! ", palette.warning
        text = self.text.strip()
        rows = self.fold(text, lambda text: wrap([(text, style)], width - 2), self.keep, palette)
        return indent(rows, (marker, style))


class Reply(Block):
    def __init__(self, text: str = "", *, streaming: bool = False) -> None:
        super().__init__()
        self.text, self.streaming = text, streaming
        self._layout: Markdown | None = None

    def write(self, text: str) -> None:
        self.text += text
        self.changed()

    def finish(self, text: str) -> None:
        if not text.startswith(self.text):
            self._layout = None
        self.text, self.streaming = text, False
        self.changed()

    def forget(self) -> None:
        super().forget()
        self._layout = None

    def lay_out(self, width: int, palette: Palette) -> list[Strip]:
        layout = self._layout
        if layout is None or (layout.width, layout.palette) != (min(width, MEASURE), palette):
            layout = self._layout = _markdown(width, palette)
        return layout.lines(self.text, streaming=self.streaming)


class Reasoning(Reply):
    def lay_out(self, width: int, palette: Palette) -> list[Strip]:
        if not (text := self.text.strip()):
            return []
        style = palette.muted + ITALIC
        if self.unfolded:
            return hang(("▾ ", palette.muted), [(text, style)], width)
        # While it streams, the newest line shows that it is getting somewhere.
        glimpse = text.rpartition("\n")[2] if self.streaming else text
        return [fit(width, [("▸ Thinking  ", palette.muted), (glimpse[: 2 * width], style)])]


class Call(Block):
    """A tool call with its live output, and then its result or its diff."""

    TAIL = 4  # lines of a command's output

    def __init__(self, call: ToolCall) -> None:
        super().__init__()
        self.call = call
        self.output = ""
        self.result: Message | None = None

    def progress(self, text: str) -> None:
        self.output = (self.output + text)[-LIVE_OUTPUT:]
        self.changed()

    def finish(self, result: Message) -> None:
        self.result, self.output = result, ""
        self.changed()

    @property
    def words(self) -> str:
        result = self.result
        outcome = (result.diff or result.text) if result else self.output
        return f"{self.call.name} {self.call.arguments}\n{outcome}"

    def lay_out(self, width: int, palette: Palette) -> Lines:
        from agentcli.tools.titles import title

        result = self.result
        if result is None:
            marker = "○ ", palette.accent
        elif result.failed:
            marker = "✗ ", palette.error
        else:
            marker = "▾ " if self.unfolded else "▸ ", palette.muted
        tool, _, subject = title(self.call).partition(" ")
        head = [marker, (tool, BOLD), (f" {subject}", PLAIN)]
        summary = [(f" · {result.summary}", palette.muted)] if result and result.summary else []
        fits = line(*head, *summary).cell_length <= width
        first = line(*head, *summary) if fits else fit(width, head, summary)
        body, margin = self._body(width - 2, palette), line(("  ", PLAIN))
        return joined([first], Lazy(len(body), lambda y: Strip.join([margin, body[y]])))

    def _body(self, width: int, palette: Palette) -> Lines:
        from agentcli.tui.code import diff_lines

        def quoted(text: str) -> list[Strip]:
            bar = ("│ ", palette.border)
            text = plain(text.replace("\r\n", "\n").replace("\r", "\n")).strip("\n")
            return indent(wrap([(text, palette.muted)], width - 2), bar, bar) if text else []

        result = self.result
        if result is None:
            return quoted(self.output)[-self.TAIL - 1 :]
        if result.diff:
            diff = diff_lines(result.diff, width, palette)
            if self.unfolded or len(diff) <= DIFF_LINES + 1:
                return diff
            return [*diff[:DIFF_LINES], _more(len(diff) - DIFF_LINES, "more", palette)]
        if self.unfolded:
            return [*wrap([(self.call.arguments, palette.muted)], width), *quoted(result.text)]
        if self.call.name == "bash":
            # A command says how it went at its end.
            lines = result.text.split("\n")
            rows, above = quoted("\n".join(lines[-100:])), max(len(lines) - 100, 0)
            more = _more(above + len(rows) - self.TAIL, "earlier", palette)
            return rows if len(rows) <= self.TAIL + 1 else [more, *rows[-self.TAIL :]]
        telling = result.failed or self.call.name == "ask_user"
        return self.fold(result.text, quoted, 3, palette) if telling else []


class OwnCommand(Call):
    """A `!command`, which the person ran in order to read its output."""

    TAIL = 30


class Report(Block):
    """A subagent's result under its receipt."""

    def __init__(self, run: RunInfo) -> None:
        super().__init__()
        self.run, self.text = run, run.result

    def lay_out(self, width: int, palette: Palette) -> list[Strip]:
        run = self.run
        head = [
            (labels.name(run), BOLD + clickable(f"/open {run.id}")),
            (f" · {labels.summary(run)}", palette.muted),
        ]
        body = self.fold(run.result, _markdown(width - 2, palette).lines, 8, palette)
        if run.status is not Status.COMPLETED and run.activity:
            body = wrap([(run.activity, palette.warning)], width - 2) + body
        if self.unfolded:
            body += wrap([("\n".join(labels.receipt_lines(run)), palette.muted)], width - 2)
        bar = ("│ ", palette.border)
        return hang(labels.mark(run, palette), head, width) + indent(body, bar, bar)


def _more(hidden: int, which: str, palette: Palette) -> Strip:
    return line((f"… {count(hidden, f'{which} line')} (Ctrl+O)", palette.muted))


def _markdown(width: int, palette: Palette) -> Markdown:
    # The parser and Pygments are too slow to import before the first frame.
    from agentcli.tui.markdown import Markdown

    return Markdown(min(width, MEASURE), palette)
