"""The live tree of runs."""

from textual.strip import Strip

from agentcli.events import ROOT, RunInfo, Status
from agentcli.text import money, one_line
from agentcli.tui import labels
from agentcli.tui.lines import BOLD, PLAIN, Span, fit
from agentcli.tui.listing import Listing
from agentcli.tui.themes import Palette


class RunTree(Listing[str]):
    TITLE = "Agents"
    HINT = "Enter open · Del stop · Esc back"

    def __init__(self) -> None:
        super().__init__()
        self._branches: dict[str, str] = {}  # the lines that lead to each run, in drawing order

    def keys(self) -> list[str]:
        board = self.chat.board
        if len(self._branches) != len(board.runs):
            self._branches = {}
            pending = [(run_id, "", "") for run_id in board.children.get(None, ())]
            while pending:
                run_id, branch, stem = pending.pop()
                self._branches[run_id] = branch
                for number, child in enumerate(reversed(board.children.get(run_id, ()))):
                    fork, onward = ("├─", "│ ") if number else ("└─", "  ")
                    pending.append((child, stem + fork, stem + onward))
        return list(self._branches)

    def tally(self, palette: Palette) -> list[Span]:
        board = self.chat.board
        if (root := board.runs.get(ROOT)) is None:
            return []
        live = len(board.live_subagents())
        cap = money(root.max_cost).removesuffix(".00")
        spent = money(root.tree) if root.tree.unpriced else f"{money(root.tree)} of {cap}"
        return [(f"{live} running · {spent}" if live else spent, palette.muted)]

    def row(self, key: str, width: int, palette: Palette) -> Strip:
        board = self.chat.board
        run = board.runs[key]
        viewed = key == board.thread.run_id and len(board.runs) > 1
        mark, figures = labels.mark(run, palette), (_figures(run), palette.muted)
        working = run.status in (Status.RUNNING, Status.WAITING)
        doing = labels.state(run) or (labels.doing(run) if working else "")
        if key != ROOT:
            doing = doing or run.title
        elif run.status is Status.COMPLETED:
            mark = "○ ", palette.muted
        if any(question.run == key for question in board.questions.values()):
            mark, figures = ("? ", palette.warning + BOLD), ("needs you", palette.warning)
            doing = "" if key == ROOT else run.title
        name = labels.name(run), BOLD + palette.accent if viewed else PLAIN
        left = [(self._branches[key], palette.border), mark, name]
        return fit(width, [*left, (f" {one_line(doing, width)}", palette.muted)], [figures])

    def choose(self, key: str) -> None:
        self.chat.view(key)

    def press(self, key: str) -> bool:
        if key == "delete" and self.cursor is not None:
            self.chat.stop(self.cursor)
        return super().press(key) or key == "delete"


def _figures(run: RunInfo) -> str:
    cost = "$?" if run.tree.unpriced else money(run.tree)
    if run.status is Status.SLEEPING:
        return f"{money(run.cost_per_day)}/day" if run.cost_per_day else cost
    return cost if run.id == ROOT else f"{labels.elapsed(run)} {cost:>5}"
