"""How each kind of question reads. What is to be approved is shown whole, and nothing is hidden."""

from rich.style import Style
from textual.strip import Strip

from agentcli.events import Question, QuestionKind, SpawnRow
from agentcli.text import money
from agentcli.tui.lines import BLANK, BOLD, PLAIN, Span, hang, indent, revealed, shade, wrap
from agentcli.tui.themes import Palette


def question_lines(question: Question, width: int, palette: Palette) -> list[Strip]:
    from agentcli.tui.code import diff_lines

    rows: list[Strip] = []
    if question.subject and question.kind is QuestionKind.TOOL and not question.diff:
        command = wrap(_whole(question.subject, PLAIN, palette), width - 2, words=False)
        rows += shade(indent(command, (" ", PLAIN)), width, palette.surface)
    elif question.subject:
        rows += wrap(_whole(question.subject, PLAIN, palette), width)
    if question.diff:
        rows += diff_lines(question.diff, width, palette, reveal=True)
    if question.rows:
        total = money(sum(row.max_cost for row in question.rows))
        rows += [*wrap([(total, BOLD), (" in all, at worst", PLAIN)], width), BLANK]
    for number, row in enumerate(question.rows, 1):
        rows += _spawn_lines(number, row, width, palette)
    for number, option in enumerate(question.options, 1):
        rows += hang((f"{number} ", palette.accent), _whole(option, PLAIN, palette), width)
    if question.reason:
        rows += wrap(_whole(question.reason, palette.muted, palette), width)
    return rows


def rule_lines(question: Question, width: int, palette: Palette) -> list[Strip]:
    rules = _whole("\n".join(question.rules), BOLD, palette)
    return hang(("Always allow in this project: ", PLAIN), rules, width, words=False)


def _whole(text: str, style: Style, palette: Palette) -> list[Span]:
    return revealed(text, style, palette.warning + Style(reverse=True))


def _spawn_lines(number: int, row: SpawnRow, width: int, palette: Palette) -> list[Strip]:
    terms = f" · {row.model} · up to {money(row.max_cost)}"
    head = [*_whole(row.agent, BOLD, palette), *_whole(terms, palette.muted, palette)]
    rows = wrap(head, width - 3) + wrap(_whole(row.goal, PLAIN, palette), width - 3)
    for label, text in (
        ("context", row.context),
        ("members", "\n".join(row.members)),
        ("verify", row.verify),
        ("tools", ", ".join(row.tools) or "none"),
    ):
        if text:
            spans = _whole(text, palette.muted, palette)
            rows += hang((f"{label}: ", palette.muted), spans, width - 3)
    return indent(rows, (f"{number:<2} ", palette.accent))
