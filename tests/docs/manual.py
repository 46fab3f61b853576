"""The manual's fenced blocks, and which of them a test plays.

A block is named by its page, its heading and its language, as in `mcp.md#mcp-servers yaml`.
A second one of that name ends in ` 2`, and one without a language is `text`.
"""

import ast
import re
import textwrap
from collections import Counter
from pathlib import Path

import pytest

from tests.endpoint import call

ROOT = Path(__file__).parents[2]
PAGES = [*ROOT.glob("*.md"), ROOT / "AGENTS.md.example", *sorted(ROOT.glob("docs/**/*.md"))]
PLAYED = set()

_PART = re.compile(
    r"^#+ (?P<heading>[^\n]*)"
    r"|^[ >]*(?P<fence>```+|~~~+) *(?P<language>\w*)[^\n]*\n(?P<body>.*?)^[ >]*(?P=fence)",
    re.MULTILINE | re.DOTALL,
)


def slug(heading):
    return re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")


def blocks_of(page, text):
    heading, seen = "", Counter()
    for part in _PART.finditer(text):
        if part["heading"]:
            heading = slug(part["heading"])
            continue
        name = f"{page}#{heading} {part['language'] or 'text'}"
        seen[name] += 1
        yield name if seen[name] == 1 else f"{name} {seen[name]}", textwrap.dedent(part["body"])


BLOCKS = dict(block for page in PAGES for block in blocks_of(page.name, page.read_text("utf-8")))


def played(*names):
    PLAYED.update(names)
    return names


def plays(*names):
    """The test's `example` is the text of the block, or a list of those of several."""
    return pytest.mark.parametrize("example", [played(*names)], indirect=True, ids=names[:1])


def calls(text, caller):
    """From lines such as `chat: list_agents()`."""
    written = re.findall(rf"^{caller}: (.*)", text, re.MULTILINE)
    nodes = [ast.parse(line, mode="eval").body for line in written]
    return [
        call(node.func.id, **{word.arg: ast.literal_eval(word.value) for word in node.keywords})
        for node in nodes
    ]


def pointed(text, address, stand_in):
    """An example must never reach the host or the port that it names."""
    assert set(re.findall(r"https?://[^\s\"']+", text)) == {address}
    return text.replace(address, str(stand_in))


def errors(endpoint):
    return [text for request in endpoint.requests for text in request.results if "Error" in text]
