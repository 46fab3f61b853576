"""Runs, receipts and spending as JSON has them. Scripts read these keys, so they are only added."""

from typing import Any

import msgspec

from agentcli.events import Receipt, RunInfo, Spend, Status


def run(info: RunInfo) -> dict[str, Any]:
    return {
        "id": info.id,
        "parent": info.parent,
        "kind": info.kind,
        "agent": info.agent,
        "title": info.title,
        "goal": info.goal,
        "status": info.status,
        "reason": "" if info.status is Status.COMPLETED else info.activity,
        "model": info.model,
        **spend(info.own),
        "with_subagents": spend(info.tree),
        "max_cost_usd": info.max_cost,
        "started_at": info.started_at,
        "ended_at": info.ended_at,
        "seconds": round(info.seconds, 3),
        "wake_at": info.wake_at,
        **receipt(info.receipt),
        "worktree": msgspec.to_builtins(info.worktree),
        "result": info.result,
    }


def receipt(seen: Receipt) -> dict[str, Any]:
    """With every field, even an empty one."""
    return dict(msgspec.to_builtins(msgspec.structs.asdict(seen)))


def totals(total: Spend, models: dict[str, Spend]) -> dict[str, Any]:
    return spend(total) | {"models": {name: spend(each) for name, each in models.items()}}


def spend(spent: Spend) -> dict[str, Any]:
    return {
        "turns": spent.turns,
        "input_tokens": spent.input_tokens,
        "cached_tokens": spent.cached_tokens,
        "output_tokens": spent.output_tokens,
        "cost_usd": None if spent.unpriced and not spent.cost_usd else round(spent.cost_usd, 8),
        "price_unknown": spent.unpriced,
        "tokens_estimated": spent.estimated,
    }
