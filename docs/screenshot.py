"""Make docs/screenshot.svg: the real app, on real files, against the tests' scripted model.

Run it from the repository's root: python -m docs.screenshot
"""

import asyncio
import json
import os
import re
import tempfile
from pathlib import Path

from agentcli.config.options import Options
from agentcli.tui.app import ChatApp
from agentcli.tui.themes import load_palette
from tests.endpoint import Endpoint, Reply, call
from tests.tui.conftest import Person

FILES = {
    "cart.py": "def total(items, discount=0):\n"
    "    subtotal = sum(item.price for item in items)\n"
    "    return subtotal * (1 - discount)\n",
    "invoice.py": "def amount_due(order):\n    return sum(item.price for item in order.items)\n",
}
PROMPT = "Cart totals are off by a cent. Fix that, and check the rest of the shop."


def step(text, *calls, seconds=1.0, hold=None):
    async def reply(_):
        await asyncio.sleep(seconds)
        return Reply(text, list(calls), usage=(14_000, 420), hold=hold)

    return reply


def write_scripts(endpoint):
    never = asyncio.Event()
    fix = {"old": "subtotal * (1 - discount)", "new": "round(subtotal * (1 - discount), 2)"}
    endpoint.script(
        PROMPT,
        step("", call("read_file", path="cart.py")),
        step("`total` never rounds after the discount.", call("edit_file", path="cart.py", **fix)),
        step(
            "Fixed. Three subagents will look at the rest side by side.",
            call("spawn_agent", goal="Audit invoices", agent="explore", max_cost=0.5),
            call("spawn_agent", goal="Audit refunds", agent="explore", max_cost=0.5),
            call("spawn_agent", goal="Run the tests", max_cost=1),
        ),
        step("I'll sum up as they report."),
        step("Invoices need the same fix: they should call **`cart.total`**."),
    )
    endpoint.script(
        "Audit invoices",
        step("", call("read_file", path="invoice.py"), seconds=2),
        step("`amount_due` adds prices itself and ignores the discount (invoice.py:2).", seconds=2),
    )
    endpoint.script(
        "Audit refunds", step("", call("grep", pattern="refund")), step("…", hold=never)
    )
    endpoint.script("Run the tests", step("", call("bash", command="pytest tests/cart"), seconds=7))


def set_up(home, endpoint):
    def model(name, price):
        where = {"id": f"openai/{name}", "base_url": endpoint.url, "context_tokens": 128_000}
        return where | {"price": {"input": price, "output": 5 * price}}

    models = {"big": model("big", 2.0), "small": model("small", 0.8)}
    config = {"model": "big", "small_model": "small", "models": models}
    (home / "config.yaml").write_text(json.dumps(config))
    (home / "shop").mkdir()
    for name, text in FILES.items():
        (home / "shop" / name).write_text(text)
    os.environ.update(AGENTCLI_HOME=str(home), HOME=str(home))
    write_scripts(endpoint)


async def photograph(home):
    async with Endpoint() as endpoint:
        set_up(home, endpoint)
        app = ChatApp(Options(folder=home / "shop"), load_palette("dark"), PROMPT)
        app.title = "agentcli"
        try:
            async with app.run_test(size=(124, 40)) as pilot:
                person = Person(pilot)
                for question in ("+     return round", "at worst"):
                    await person.sees(question, "y approve")
                    person.press("y")
                await person.sees("cart.total", "pytest tests/cart", "y approve")
                await pilot.pause()
                return app.export_screenshot(simplify=True)
        finally:
            await app.close_session()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        svg = asyncio.run(photograph(Path(folder).resolve()))
    # The picture should fetch nothing when it is shown.
    svg = re.sub(r"@font-face \{.*?\}", "", svg, flags=re.DOTALL)
    svg = svg.replace("<text ", '<text xml:space="preserve" ')
    # Fira Code at this size fills a cell exactly, in viewers that ignore textLength.
    svg = svg.replace("font-size: 20px", "font-size: 19.82px")
    Path(__file__).with_suffix(".svg").write_text(svg, encoding="utf-8")
