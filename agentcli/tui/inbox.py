"""The person's inbox: questions, alerts, caps reached and results, the most urgent first."""

from textual.strip import Strip

from agentcli.events import Notice, NoticeKind, RunInfo, RunKind, Status
from agentcli.text import one_line
from agentcli.tui import labels
from agentcli.tui.actions import offer_actions
from agentcli.tui.lines import BOLD, PLAIN, Span, fit, wrap
from agentcli.tui.listing import Listing
from agentcli.tui.themes import Palette

Entry = tuple[bool, int]  # whether it is a question, and its id

_ORDER = [NoticeKind.ALERT, NoticeKind.CAP, NoticeKind.RESULT]


class Inbox(Listing[Entry]):
    TITLE = "Inbox"
    HINT = "Enter open · Space actions · Del read"
    EMPTY = "Nothing needs you."

    def keys(self) -> list[Entry]:
        board = self.chat.board
        notices = sorted(board.notices.values(), key=_urgency)
        return [(True, number) for number in board.questions] + [(False, n.id) for n in notices]

    def tally(self, palette: Palette) -> list[Span]:
        unread = self.chat.board.unread
        return [(f"{unread} new", palette.warning + BOLD)] if unread else []

    def lines(self, key: Entry, width: int, palette: Palette, roomy: bool) -> list[Strip]:
        board, right = self.chat.board, []
        if key[0]:
            question = board.questions[key[1]]
            text = f"{question.title}: {question.subject}" if question.subject else question.title
            run, mark, style = question.run, ("? ", palette.warning + BOLD), BOLD
        else:
            notice = board.notices[key[1]]
            run, text, mark = (
                notice.run,
                notice.text,
                _mark(notice, board.runs[notice.run], palette),
            )
            if (team := board.runs[run]).kind is RunKind.TEAM and notice.kind is NoticeKind.RESULT:
                text = f"{team.agent}: {team.title}"  # its result is its members' reports, joined
            style = palette.muted if notice.read else PLAIN
            right += [(f"×{notice.count} ", palette.muted)] if notice.count > 1 else []
            right += [] if notice.read else [("•", palette.accent)]
            roomy = roomy and notice.kind is not NoticeKind.RESULT and not notice.read
        text = f"{labels.short_name(board.runs[run])} {one_line(text, 2 * width)}"
        room = width - 3 - sum(len(words) for words, _ in right)
        first = wrap([(text, style)], room)[0].text if roomy else text
        rest = [fit(width, [(f"  {text[len(first) :].strip()}", style)])] if first != text else []
        return [fit(width, [mark, (first, style)], right), *rest]

    def choose(self, key: Entry) -> None:
        chat = self.chat
        if not key[0]:
            notice = chat.board.notices[key[1]]
            chat.views.open(notice.run)
            capped = chat.board.runs[notice.run].status is Status.BUDGET_EXCEEDED
            if notice.kind is NoticeKind.CAP and capped:
                chat.submit(f"/topup {notice.run}")
        elif question := chat.board.questions.get(key[1]):
            chat.focus_pane(chat.composer)
            chat.prompt.show(question)
            chat.prompt.arm(True)

    def press_on(self, key: Entry, name: str) -> bool:
        board = self.chat.board
        entry = board.questions.get(key[1]) if key[0] else board.notices[key[1]]
        if name == "space" and entry:
            offer_actions(self.chat, board.runs[entry.run])
        elif name in ("delete", "backspace") and not key[0]:
            self.move(1)
            self.chat.session.mark_read(key[1])
        return name in ("space", "delete", "backspace")


def _mark(notice: Notice, run: RunInfo, palette: Palette) -> Span:
    if notice.kind is NoticeKind.ALERT:
        return ("‼ ", palette.error) if notice.severity == "critical" else ("! ", palette.warning)
    if notice.kind is NoticeKind.CAP:
        return labels.mark(run, palette)
    return ("✓ ", palette.success) if notice.severity == "info" else ("✗ ", palette.error)


def _urgency(notice: Notice) -> tuple[bool, int, bool, float]:
    return notice.read, _ORDER.index(notice.kind), notice.severity != "critical", -notice.at
