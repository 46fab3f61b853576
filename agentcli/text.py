"""How outside text and figures are written for a person."""

import re
from collections.abc import Sequence
from datetime import datetime

from agentcli.events import Spend

_CONTROL = re.compile(
    r"\x1b\[[0-?]*[ -/]*[@-~]"  # CSI: colours, cursor moves, clears
    r"|\x1b[\]PX^_][^\x07\x1b\n]*(?:\x07|\x1b\\)"  # strings: titles, clipboard, links
    r"|[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]"
)


def plain(text: str) -> str:
    """Drop whatever a terminal would obey. Tabs and line feeds stay."""
    return _CONTROL.sub("", text)


def one_line(text: str, width: int) -> str:
    line = " ".join(plain(text[: width * 8]).split())
    return line if len(line) <= width else line[: width - 1] + "…"


def money(amount: Spend | float, places: int = 2) -> str:
    if not isinstance(amount, Spend):
        if 0 < amount < 0.01:
            places = max(places, 4)
        return f"${amount:,.{places}f}"
    if not amount.unpriced:
        return money(amount.cost_usd, places)
    known = f"{money(amount.cost_usd, places)} + " if amount.cost_usd else ""
    return f"{known}price unknown"


def dollars(written: str) -> float:
    """An amount above zero, as a person types it. Raises ValueError."""
    if not 0 < (amount := float(written.removeprefix("$"))) < float("inf"):
        raise ValueError(written)
    return amount


def duration(seconds: float) -> str:
    minutes, second = divmod(round(seconds), 60)
    hours, minute = divmod(minutes, 60)
    if hours:
        return f"{hours}h{minute:02}m"
    return f"{minute}m{second:02}s" if minute else f"{second}s"


def local_time(moment: float) -> str:
    return datetime.fromtimestamp(moment).astimezone().isoformat(" ", "seconds")


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}" + ("" if number == 1 else "s")


def listing(names: Sequence[str], most: int = 8) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(one_line(name, 300) for name in names[:most]) + more
