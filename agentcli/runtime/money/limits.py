"""At a limit the chat pauses and asks. Anything else ends."""

from __future__ import annotations

from typing import TYPE_CHECKING

from agentcli.events import Question, QuestionKind, RunKind, Status
from agentcli.runtime.record import Ending
from agentcli.text import count, money

if TYPE_CHECKING:
    from agentcli.runtime.money.budget import Claim
    from agentcli.runtime.run import Run


async def take_turn(run: Run) -> None:
    """Count one model call against the run's turn limit."""
    # A wrapper's last turn must answer. If that comes back empty, its reading is not thrown away.
    spare = run.plan.kind is RunKind.WRAPPER
    if run.pace.turns >= run.plan.max_turns + spare:
        turns = count(run.plan.max_turns, "turn")
        question = Question(
            0, run.id, QuestionKind.LIMIT, f"has taken {turns}", f"Go on for {turns} more?"
        )
        may_ask = run.tree.interactive and not run.parent
        if not (may_ask and (await run.tree.desk.ask(run, question)).approved):
            raise Ending(Status.BUDGET_EXCEEDED, f"It reached its limit of {turns}.", limit="turns")
        run.pace.turns = 0
    run.pace.turns += 1


async def raise_session_cap(run: Run, claim: Claim) -> bool:
    """Ask once, however many runs reach the cap. True if there is more room now."""
    tree, desk = run.tree, run.tree.desk
    if not tree.interactive:
        return False
    before = tree.root.plan
    async with run.pace.waiting("at the session's cap"), desk.cap_lock:
        if tree.root.plan is not before or desk.cap_refused:
            return not desk.cap_refused
        if claim.priced:
            cap: float = round(before.max_cost + max(before.max_cost / 2, claim.worst), 2)
            old, new, spent = money(before.max_cost), money(cap), money(tree.root.account.tree)
            field, setting = "max_cost", "session_cost"
        else:
            cap = before.max_tokens + max(before.max_tokens // 2, int(claim.worst))
            old, new = f"{before.max_tokens:,} tokens", f"{cap:,} tokens"
            spent = f"{tree.root.account.unpriced_tokens:,} tokens at an unknown price"
            field, setting = "max_tokens", "session_tokens"
        question = Question(
            0,
            run.id,
            QuestionKind.LIMIT,
            "has reached the session's cap",
            f"Raise the cap from {old} to {new}?",
            f"The session has spent {spent}, and another call could pass the cap.",
        )
        desk.cap_refused = not (await desk.ask(run, question)).approved
        if not desk.cap_refused:
            tree.root.amend(**{field: cap})
            tree.keep(limits=tree.journal.settings.get("limits", {}) | {setting: cap})
        return not desk.cap_refused
