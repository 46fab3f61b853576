"""The block that is printed as a session ends."""

from agentcli.config.command import own_command
from agentcli.events import Spend, Stats
from agentcli.text import count, money


def session_stats(session_id: str, stats: Stats) -> str:
    total = stats.total
    notes = []
    if total.cached_tokens:
        rate = total.cached_tokens / max(total.input_tokens, total.cached_tokens)
        notes.append(f"{total.cached_tokens} cached, {rate:.0%} hit rate")
    if total.estimated:
        notes.append("partly estimated")
    models = [
        f"{name} ({count(spend.turns, 'turn')}, {_tokens(spend)}, {money(spend, 4)})"
        for name, spend in sorted(stats.models.items(), key=lambda item: -item[1].cost_usd)
    ]
    lines = [
        "Session stats:",
        f"Turns: {total.turns}",
        f"Tokens: {_tokens(total)}" + (f" ({', '.join(notes)})" if notes else ""),
        f"Cost: {money(total, 4)}",
        "Models: " + ("\n+ ".join(models) or "none"),
    ]
    if stats.saved_usd >= 0.00005:
        lines.append(f"Delegation saved: about {money(stats.saved_usd, 4)} (estimate)")
    return "\n".join([*lines, f"Resume: {own_command()} --resume {session_id}"])


def _tokens(spend: Spend) -> str:
    return f"{spend.input_tokens} in / {spend.output_tokens} out"
