"""The person's inbox: questions, alerts, caps reached and results, the most urgent first."""

from textual.strip import Strip

from agentcli.events import Notice, NoticeKind
from agentcli.text import money, one_line
from agentcli.tui import labels
from agentcli.tui.lines import BOLD, PLAIN, Span, fit
from agentcli.tui.listing import Listing
from agentcli.tui.themes import Palette

Entry = tuple[bool, int]  # whether it is a question, and its id

_ORDER = [NoticeKind.ALERT, NoticeKind.CAP, NoticeKind.RESULT]


class Inbox(Listing[Entry]):
    TITLE = "Inbox"
    HINT = "Enter open · Esc back"
    EMPTY = "Nothing needs you."

    def keys(self) -> list[Entry]:
        board = self.chat.board
        notices = sorted(board.notices.values(), key=_urgency)
        return [(True, number) for number in board.questions] + [(False, n.id) for n in notices]

    def tally(self, palette: Palette) -> list[Span]:
        unread = self.chat.board.unread
        return [(f"{unread} new", palette.warning + BOLD)] if unread else []

    def row(self, key: Entry, width: int, palette: Palette) -> Strip:
        board = self.chat.board
        if key[0]:
            question = board.questions[key[1]]
            text = f"{question.title}: {question.subject}" if question.subject else question.title
            asker = labels.short_name(board.runs[question.run])
            return fit(width, [("? ", palette.warning + BOLD), (f"{asker} {text[:width]}", BOLD)])
        notice = board.notices[key[1]]
        run = board.runs[notice.run]
        if notice.kind is NoticeKind.ALERT:
            mark = "! ", palette.error if notice.severity == "critical" else palette.warning
        elif notice.kind is NoticeKind.CAP:
            mark = "$ ", palette.warning
        elif notice.severity == "info":
            mark = "✓ ", palette.success
        else:
            mark = "✗ ", palette.error
        text = f"{labels.short_name(run)} {one_line(notice.text, width)}"
        right = [(f"×{notice.count} ", palette.muted)] if notice.count > 1 else []
        right += [] if notice.read else [("•", palette.accent)]
        return fit(width, [mark, (text, palette.muted if notice.read else PLAIN)], right)

    def choose(self, key: Entry) -> None:
        chat = self.chat
        if not key[0]:
            notice = chat.board.notices[key[1]]
            chat.view(notice.run)
            if notice.kind is NoticeKind.CAP and not chat.board.runs[notice.run].status.live:
                self.run_worker(self._offer_top_up(notice), exclusive=True)
        elif question := chat.board.questions.get(key[1]):
            chat.focus_pane(chat.composer)
            chat.prompt.show(question)
            chat.prompt.arm(True)

    async def _offer_top_up(self, notice: Notice) -> None:
        chat = self.chat
        run, extra = chat.board.runs[notice.run], chat.session.config.limits.max_cost
        extra = min(extra, run.max_cost)
        title = f"Let {labels.name(run)} go on with up to {money(extra)} more?"
        if await chat.prompt.confirm(title, notice.text, "", at_once=True):
            with chat.reporting():
                chat.session.continue_run(run.id, extra)


def _urgency(notice: Notice) -> tuple[bool, int, bool, float]:
    return notice.read, _ORDER.index(notice.kind), notice.severity != "critical", -notice.at
