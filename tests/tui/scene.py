"""The main screens, from fixed events at a fixed moment, for snapshots and for looking at."""

import time

from msgspec.structs import replace

from agentcli import events
from agentcli.events import Notice, NoticeKind, Question, QuestionKind, RunKind, Spend, Status
from agentcli.messages import Message, Role, ToolCall

NOW = 1_800_000_000.0
DIFF = """--- a/cart.py
+++ b/cart.py
@@ -2,2 +2,2 @@
     subtotal = sum(item.price for item in items)
-    return subtotal * (1 - discount)
+    return round(subtotal * (1 - discount), 2)
"""
TOOLS = ("read_file", "edit_file", "grep", "bash")


def _runs(root):
    def run(run_id, agent, title, status, start, seconds, cost, parent="root", **others):
        spend = Spend(3, 41_000, 30_000, 900, cost)
        fields = {"agent": agent, "title": title, "goal": title, "status": status, "own": spend}
        fields |= {"tree": spend, "started_at": NOW - start, "seconds": seconds, "max_cost": 3.0}
        fields |= {"ended_at": None if status.live else NOW - start + seconds, "parent": parent}
        return replace(root, id=run_id, **fields | {"kind": RunKind.SUBAGENT} | others)

    cited = events.Receipt(4, citations=(events.Citation("auth.py", 88, True),))
    todo = events.Todo("Round the total", "done"), events.Todo("Sum up reviews", "in_progress")
    total = Spend(9, 160_000, 90_000, 4_000, 0.31)
    waiting = {"status": Status.WAITING, "activity": "waiting for subagents", "resting": True}
    return [
        replace(root, started_at=NOW - 120, tree=total, todo=todo, context_used=0.18, **waiting),
        run("a1", "reviewer", "auth", Status.COMPLETED, 100, 41, 0.04, receipt=cited,
            result="Token refresh races with **logout** (`auth.py:88`)."),
        run("a2", "reviewer", "장바구니 🛒", Status.RUNNING, 100, 52, 0.06, activity="bash pytest"),
        run("a3", "agentic_grep", "who calls total?", Status.RUNNING, 9, 9, 0.002, "a2",
            kind=RunKind.WRAPPER),
        run("a4", "general", "watch the queue", Status.SLEEPING, 70, 6, 0.01, wake_at=NOW + 240,
            cost_per_day=2.88, resting=True),
        run("a5", "coder", "migrate", Status.BUDGET_EXCEEDED, 60, 35, 0.2,
            activity="Another call could pass its cap ($0.25)."),
    ]  # fmt: skip


async def set_scene(person, monkeypatch):
    await person.sees("agent · big")
    monkeypatch.setattr(time, "time", lambda: NOW)
    app = person.app
    models = {"big": Spend(9, 160_000, 90_000, 4_000, 0.31)}
    monkeypatch.setattr(app.session, "stats", lambda: events.Stats(models["big"], models, 0.12))
    edit = ToolCall("1", "edit_file", '{"path": "cart.py"}')
    for run in _runs(app.board.runs["root"]):
        app.receive(events.RunChanged(run))
    for message in (
        Message(Role.USER, "Round the cart's total, then review the open branches."),
        Message(Role.ASSISTANT, "`total` never rounds.", calls=(edit,)),
        Message(Role.TOOL, call_id="1", summary="+1 -1", diff=DIFF),
        Message(Role.REPORT, reports=("a1",)),
    ):
        app.receive(events.MessageAdded("root", message))
    alert = "The deploy queue has not moved for ten minutes"
    for notice in (
        Notice(1, NoticeKind.RESULT, "a1", "Token refresh races with logout", 1),
        Notice(2, NoticeKind.CAP, "a5", "At its cap", 2),
        Notice(3, NoticeKind.ALERT, "a4", alert, 3, "warning", count=3),
    ):
        app.receive(events.NoticePosted(notice))


def _ask(person, *arguments, **fields):
    person.app.receive(events.QuestionAsked(Question(1, *arguments, **fields)))


def _spawns(person):
    rows = (
        events.SpawnRow(0, "coder", "Round invoices too", "big", TOOLS, 3, verify="pytest -q"),
        events.SpawnRow(1, "tester", "Cover discounts", "small", TOOLS, 0.5, context="See cart.py"),
    )
    _ask(person, "root", QuestionKind.SPAWN, "wants to start 2 subagents", rows=rows)


def _edit(person):
    _ask(person, "a2", QuestionKind.TOOL, "wants to change", "cart.py", diff=DIFF, rules=("x",))


# How to get to each, and the text that shows it has settled.
SCREENS = {
    "chat": (lambda person: None, "Sum up reviews"),
    "tree": (lambda person: person.press("tab", "down"), "Enter open"),
    "approval": (_edit, "y approve"),
    "spawns": (_spawns, "y approve"),
    "timeline": (lambda person: person.press("ctrl+t"), "Timeline"),
    "cost": (lambda person: person.say("/cost"), "By run"),
    "models": (lambda person: person.say("/model"), "128k context"),
}
