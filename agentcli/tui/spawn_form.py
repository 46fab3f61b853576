"""The approval of subagents, in which the person can drop or edit each one."""

from collections.abc import Callable

from msgspec.structs import replace
from textual.strip import Strip

from agentcli.config.schema import Config
from agentcli.errors import UsageError
from agentcli.events import Answer, Question, SpawnRow
from agentcli.models.resolve import resolve
from agentcli.text import count, dollars, money
from agentcli.tui.buttons import Button, button_lines, clickable, key
from agentcli.tui.field import Field
from agentcli.tui.forms import Approval, whole
from agentcli.tui.lazy import Lines
from agentcli.tui.lines import BLANK, BOLD, PLAIN, STRUCK, Span, hang, indent, line, wrap
from agentcli.tui.themes import Palette

EDITS = -1  # the cursor's place on the line that lets the agents edit
LABELS = ("Goal:  ", "Model: ", "Cap:   ")


class SpawnApproval(Approval):
    def __init__(
        self, question: Question, finish: Callable[[Answer], None], config: Config
    ) -> None:
        super().__init__(question, finish)
        self._config = config
        self._rows = list(question.rows)
        writers = any({"edit_file", "write_file"} & set(row.tools) for row in self._rows)
        self._ticked = dict.fromkeys(range(len(self._rows)), True)
        self._ticked |= {EDITS: False} if writers else {}
        self._cursor, self._moved = 0, False
        self._fields: list[Field] = []  # of the row that is being edited
        self._field, self._problem = 0, ""

    @property
    def choosing(self) -> bool:
        return super().choosing and not self._fields

    @property
    def _kept(self) -> tuple[SpawnRow, ...]:
        return tuple(row for number, row in enumerate(self._rows) if self._ticked[number])

    def approval(self, *, save_rules: bool = False) -> Answer:
        kept, edits = self._kept, self._ticked.get(EDITS, False)
        return Answer(bool(kept), save_rules=save_rules, rows=kept, allow_edits=edits)

    def buttons(self) -> list[Button]:
        edit = [] if self._cursor == EDITS else [key("Enter", "edit")]
        move = [("↑↓", "move", "down")] if len(self._ticked) > 1 else []
        return [*super().buttons(), *move, key("Space", "tick"), *edit]

    def press(self, name: str, text: str) -> bool:
        if self._fields:
            return self._edit(name, text)
        if not self.choosing:
            return super().press(name, text)
        match name.split():
            case ["tick" | "edit" as verb, number]:
                self._cursor = int(number)
                return self.press("space" if verb == "tick" else "enter", "")
            case ["up" | "down"]:
                places = sorted(self._ticked)
                step = 1 if name == "down" else -1
                self._cursor = places[(places.index(self._cursor) + step) % len(places)]
                self._moved = True
            case ["enter"] if self._cursor != EDITS:
                row = self._rows[self._cursor]
                self._fields = [Field(row.goal), Field(row.model), Field(f"{row.max_cost:g}")]
                self._field, self._problem = 0, ""
            case ["space" | "enter" | "delete"]:
                self._ticked[self._cursor] ^= True
            case _:
                return super().press(name, text)
        self.changed()
        return True

    def _edit(self, name: str, text: str) -> bool:
        match name.split():
            case ["tab" | "down" | "up" | "shift+tab"]:
                self._field = (self._field + (1 if name in ("tab", "down") else -1)) % len(LABELS)
            case ["field", number]:
                self._field = int(number)
            case ["escape"]:
                self._fields = []
            case ["enter"]:
                try:
                    self._rows[self._cursor] = self._edited(self._rows[self._cursor])
                    self._fields, self._ticked[self._cursor] = [], True
                    self.changed()
                except UsageError as error:
                    self._problem = str(error)
            case _:
                return self._fields[self._field].press(name, text)
        return True

    def _edited(self, row: SpawnRow) -> SpawnRow:
        goal, model, cap = (field.text.strip() for field in self._fields)
        if not (goal and model):
            raise UsageError("It needs a goal and a model.")
        if model not in (row.model, "main", "small"):
            resolve(model, self._config)
        try:
            cost = row.max_cost if cap == f"{row.max_cost:g}" else dollars(cap)
        except ValueError:
            raise UsageError("The cap is dollars above zero, such as 0.50.") from None
        goal = row.goal if goal == row.goal.strip() else goal  # so that it counts as unchanged
        return replace(row, goal=goal, model=model, max_cost=cost)

    def foot(self, width: int, palette: Palette) -> list[Strip]:
        if not self._fields:
            return super().foot(width, palette)
        rows = []
        for number, (label, field) in enumerate(zip(LABELS, self._fields, strict=True)):
            lines = field.lines(label, width, palette, active=number == self._field)
            rows += [each.apply_style(clickable(f"field {number}")) for each in lines]
        rows += wrap([(self._problem, palette.error)], width)[:3] if self._problem else []
        keys = [key("Enter", "keep"), key("Tab", "next field"), key("Esc", "back")]
        return rows + button_lines(keys, width, palette)

    def lay_out(self, width: int, palette: Palette) -> Lines:
        kept, dropped = self._kept, len(self._rows) - len(self._kept)
        total = [(money(sum(row.max_cost for row in kept)), BOLD), (" in all, at worst", PLAIN)]
        note = f" · {count(dropped, 'row')} dropped" if dropped else ""
        rows = wrap([*total, (note, palette.warning)], width)
        for number in sorted(self._ticked):
            if number == EDITS:
                words = "Let them edit files without asking again", clickable(f"tick {EDITS}")
                lines = wrap([words], width - 6)
            else:
                rows += [BLANK] * (number == 0)
                lines = self._row_lines(number, width - 6, palette)
            if number == self._cursor and self._moved:
                self.wanted = range(len(rows) if number > 0 else 0, len(rows) + len(lines))
                self._moved = False
            cursor = "›" if number == self._cursor else " "
            box = f"{cursor} [x] " if self._ticked[number] else f"{cursor} [ ] "
            rows += indent(lines, (box, palette.accent + clickable(f"tick {number}")))
        return rows

    def _row_lines(self, number: int, width: int, palette: Palette) -> list[Strip]:
        row, edit = self._rows[number], clickable(f"edit {number}")
        if not self._ticked[number]:
            return [
                line((f"{row.agent} {row.goal[:width]}", palette.muted + STRUCK)).crop(0, width)
            ]
        terms = f" · {row.model} · up to {money(row.max_cost)}"
        terms += " · edits unasked in its own worktree" if row.worktree else ""
        head: list[Span] = whole(row.agent, BOLD + edit, palette) + whole(terms, edit, palette)
        rows = wrap(head, width) + wrap(whole(row.goal, edit, palette), width)
        same = number and self._ticked[number - 1] and self._rows[number - 1].tools == row.tools
        for label, text in (
            ("context", row.context),
            ("members", "\n".join(row.members)),
            ("verify", row.verify),
            ("tools", "as above" if same else ", ".join(row.tools) or "none"),
        ):
            if text:
                spans = whole(text, PLAIN if label == "verify" else palette.muted, palette)
                rows += hang((f"{label}: ", palette.muted), spans, width)
        return rows
