"""The live tree of runs. What has finished folds away, and leaves the room to what has not."""

from textual.strip import Strip

from agentcli.events import ROOT, RunInfo, RunKind, Status
from agentcli.text import count, money, one_line
from agentcli.tui import labels
from agentcli.tui.actions import offer_actions
from agentcli.tui.board import branches
from agentcli.tui.buttons import clickable
from agentcli.tui.lines import BOLD, PLAIN, Span, fit
from agentcli.tui.listing import Listing
from agentcli.tui.themes import Palette

RECENT = 5  # finished children of one run that keep a row of their own
EARLIER = "earlier "  # with a parent's id, the key of the row that stands for the others
NEAR_CAP = 0.8


class RunTree(Listing[str]):
    TITLE = "Agents"
    HINT = "Enter open · Space actions · ←→ fold"

    def __init__(self) -> None:
        super().__init__()
        self._branches: dict[str, str] = {}  # the lines that lead to each row, in drawing order
        self._below: dict[str, list[str]] = {}  # the rows under each, folded or not
        self._active: set[str] = set()
        self._chosen: dict[str, bool] = {}  # what the person has unfolded or folded

    def keys(self) -> list[str]:
        board = self.chat.board
        open_ = (run for run in board.runs.values() if run.status.live or labels.unapplied(run))
        watched = (*(run.id for run in open_), board.thread.run_id)
        self._active = {run.id for each in watched for run in board.lineage(each)}
        self._below = {}
        self._branches = branches(self._shown_below) if board.runs else {}
        return list(self._branches)

    def _shown_below(self, key: str) -> list[str]:
        board = self.chat.board
        if not key.startswith(EARLIER):
            children = board.children.get(key, [])
            quiet = (Status.COMPLETED, Status.CANCELLED)
            done = [c for c in children if board.runs[c].status in quiet and c not in self._active]
            if len(earlier := done[:-RECENT]) > 1:
                self._below[EARLIER + key], hidden = earlier, set(earlier)
                children = [EARLIER + key, *(each for each in children if each not in hidden)]
            self._below[key] = children
        return self._below[key] if self._unfolded(key) else []

    def _unfolded(self, key: str) -> bool:
        return self._chosen.get(key, key in self._active)

    def tally(self, palette: Palette) -> list[Span]:
        board = self.chat.board
        if (root := board.runs.get(ROOT)) is None:
            return []
        live = len(board.live_subagents())
        cap = money(root.max_cost).removesuffix(".00")
        spent = money(root.tree) if root.tree.unpriced else f"{money(root.tree)} of {cap}"
        return [(f"{live} running · {spent}" if live else spent, palette.muted)]

    def lines(self, key: str, width: int, palette: Palette, roomy: bool) -> list[Strip]:
        board, branch = self.chat.board, (self._branches[key], palette.border)
        folded = bool(self._below[key]) and not self._unfolded(key)
        fold = palette.muted + clickable(f"fold {key}")
        if key.startswith(EARLIER):
            words = f"{'▸' if folded else '▾'} {count(len(self._below[key]), 'earlier run')}"
            return [fit(width, [branch, (words, fold)])]
        run = board.runs[key]
        mark, figures = labels.mark(run, palette), _figures(run, palette)
        working = run.status in (Status.RUNNING, Status.WAITING)
        doing = labels.state(run) or (run.activity if working else "")
        doing = doing or ("not applied" if labels.unapplied(run) else "")
        if key == ROOT and run.status is Status.COMPLETED:
            mark = "○ ", palette.muted
        if board.asks(key):
            mark, figures = ("? ", palette.warning + BOLD), [("needs you", palette.warning)]
            doing = ""
        viewed = key == board.thread.run_id and len(board.runs) > 1
        left = [branch, mark, (labels.name(run), BOLD + palette.accent if viewed else PLAIN)]
        left += [(f" ▸{len(self._below[key])}", fold)] if folded else []
        title = "" if key == ROOT else run.title
        if not (roomy and title and run.status.live):
            about = f" {one_line(doing or title, width)}", palette.muted
            return [fit(width, [*left, about], figures)]
        stem = branch[0].replace("├─", "│ ").replace("└─", "  ")
        stem += "│ " if self._below[key] and not folded else "  "
        state = "" if working else doing
        detail = title if state or not doing else f"{one_line(title, width // 3)} · {doing}"
        return [
            fit(width, [*left, (f" {state}", palette.muted)], figures),
            fit(width, [(stem, palette.border), (one_line(detail, width), palette.muted)]),
        ]

    def choose(self, key: str) -> None:
        if key.startswith(EARLIER):
            self.act(f"fold {key}")
        else:
            self.chat.views.open(key)

    def act(self, action: str) -> None:
        key = action.removeprefix("fold ")
        self._chosen[key] = not self._unfolded(key)
        self.redraw()

    def press_on(self, key: str, name: str) -> bool:
        run = self.chat.board.runs.get(key)
        if name in ("left", "right"):
            self._chosen[key] = name == "right"
            self.redraw()
        elif name == "delete" and run and run.status.live:
            self.chat.submit(f"/stop {key}")
        elif name == "space" and run:
            offer_actions(self.chat, run)
        return name in ("left", "right", "delete", "space")


def _figures(run: RunInfo, palette: Palette) -> list[Span]:
    if run.status is Status.SLEEPING and run.cost_per_day is not None:
        return [(f"{money(run.cost_per_day)}/day", palette.muted)]
    cost = labels.cost(run.tree)
    if run.id == ROOT:
        return [(cost, palette.muted)]
    if run.status.live and not run.tree.unpriced and run.kind is not RunKind.WRAPPER:
        cost += f"/{money(run.max_cost).removesuffix('.00')}"
    near = run.status.live and run.tree.cost_usd >= NEAR_CAP * run.max_cost
    return [
        (f"{labels.elapsed(run)} ", palette.muted),
        (cost, palette.warning if near else palette.muted),
    ]
