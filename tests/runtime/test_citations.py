import random
import shutil
import sysconfig
from pathlib import Path

import pytest

from tests.endpoint import call

CART = """\
class Cart:
    def total(self):
        prices = [item.price
                  for item in self.items]
        return sum(prices)  # "net"

    def clear(self):
        self.items = []
"""
FORMS = ("{}:{}: `{}`", "`{}:{}` `{}`", "({}:{}: ``{}``)", "**{}:{}**: `{}`")


@pytest.fixture
def checked(open_session, endpoint):
    """What a parent is told when its subagent makes these calls and then reports this."""

    async def run(calls, report):
        endpoint.script("go", call("spawn_agent", goal="job", wait=True), "ok")
        endpoint.script("job", *calls, report)
        session = await open_session()
        await session.ask("go")
        return session.run("a1")

    return run


@pytest.fixture
def cart(project):
    (project / "shop").mkdir()
    (project / "shop/cart.py").write_text(CART)
    (project / "shop/unread.py").write_text("secret = 1\n")
    return call("read_file", path="shop/cart.py", limit=5)


async def test_every_wrong_citation_is_caught_and_no_right_one_is_marked(checked, project):
    chance = random.Random(4)
    library = Path(sysconfig.get_path("stdlib"))
    names = ["shlex.py", "queue.py", "netrc.py", "fnmatch.py", "sched.py", "glob.py", "copy.py"]
    files = {}
    for name in names:
        files[name] = Path(shutil.copy(library / name, project)).read_text().split("\n")

    def squeezed(name, first=1, last=None):
        return "".join("".join(files[name][first - 1 : last]).split())

    def citation(fault):
        name = chance.choice(names)
        line = chance.randrange(1, len(files[name]))
        quote = files[name][line - 1].strip()
        wanted = "".join(quote.split())
        if len(wanted) < 4 or "`" in quote:
            return citation(fault)
        if fault == "file":
            name = chance.choice([*names, "missing.py", "src/missing.py"])
            if name in files and wanted in squeezed(name):
                return citation(fault)
        elif fault == "line":
            line += chance.choice([-30, -2, -1, 1, 2, 7, 5000])
            if line < 1 or wanted in squeezed(name, line, line):
                return citation(fault)
        elif fault == "quote":
            at = chance.randrange(len(quote))
            quote = f"{quote[:at]}zq{quote[at + 1 :]}"
        return chance.choice(FORMS).format(name, line, quote)

    faults = [None] * 100 + [chance.choice(["file", "line", "quote"]) for _ in range(100)]
    chance.shuffle(faults)
    written = [citation(fault) for fault in faults]
    run = await checked([[call("read_file", path=name) for name in names]], "\n".join(written))
    for fault, before, after in zip(faults, written, run.result.split("\n"), strict=True):
        marked = "[unverified]" in after or "[corrected from line" in after
        assert (marked, after == before) == (bool(fault), not fault), after
    assert len(run.receipt.citations) == 200


async def test_citations_as_models_write_them(checked, cart, project):
    right = [
        "See shop/cart.py:2.",
        f"cart.py:5 and ./shop/cart.py:1-5, or {project}/shop/cart.py:3:9",
        "`Cart.total()` (shop/cart.py:5) sums them",
        "shop/cart.py:3: `prices = [item.price for item in self.items]`",
        'shop/cart.py:5 — "return  sum(prices)"',
        "shop/cart.py:3: `prices = [...]`",
        "`shop/cart.py:2` `shop/cart.py:5`",
        "`cart.py:5`: `total()` ignores discounts, and raises `KeyError` at cart.py:5 (`KeyError`)",
        'cart.py:5 - `sum(prices) * rate` is the fix for the "missing discount" in cart.py:5',
        "cart.py:5: this forgets the discount",
        "At 12:30, localhost:8080, https://example.com/a.py:3, db.internal:5432, 10.0.0.1:80",
        "```python\nlog('made_up.py:1')\n```",
    ]
    wrong = {
        "shop/cart.py:8": "shop/cart.py:8 [unverified]",  # past what it read
        "`shop/cart.py:99`": "`shop/cart.py:99` [unverified]",
        "shop/unread.py:1": "shop/unread.py:1 [unverified]",
        "cart.py:2 contains 'eval(x)'": "cart.py:2 [unverified] contains 'eval(x)'",
        "cart.py:4: def total(self):": "cart.py:2 [corrected from line 4]: def total(self):",
        "cart.py#L900, cart.py line 90": "cart.py#L900 [unverified], cart.py line 90 [unverified]",
        "`def total(self)` (cart.py:4)": "`def total(self)` (cart.py:2 [corrected from line 4])",
        "nowhere.py:1 [unverified]": "nowhere.py:1 [unverified]",
    }
    run = await checked([cart], "\n".join([*right, *wrong]))
    assert run.result == "\n".join([*right, *wrong.values()])


async def test_lines_that_a_command_showed_or_the_run_wrote_count_as_seen(checked, cart):
    calls = [
        call("bash", command="tail -n 2 shop/cart.py"),
        call("write_file", path="new.py", content="one\ntwo\n"),
    ]
    run = await checked(calls, "shop/cart.py:8, new.py:2, shop/cart.py:2, new.py:3")
    assert [citation.holds for citation in run.receipt.citations] == [True, True, False, False]


async def test_paths_with_brackets_and_spaces_are_found(checked, project):
    names = ["app/[id]/page.tsx", "app/(shop)/page.tsx", "routes/$id.tsx", "my docs/read me.md"]
    for name in names:
        (project / name).parent.mkdir(parents=True)
        (project / name).write_text("one\ntwo\n")
    report = "; ".join(f"see `{name}:2`: `two`" for name in names)
    run = await checked([[call("read_file", path=name) for name in names]], report)
    assert (run.result, [citation.path for citation in run.receipt.citations]) == (report, names)
