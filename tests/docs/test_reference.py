"""The manual keeps up with the code."""

import re

from docs.reference import DOCS, REGION, TABLES, renewed

PAGES = {page.name: page.read_text("utf-8") for page in DOCS.glob("*.md")}


def test_no_generated_table_is_stale():
    stale = [name for name, text in PAGES.items() if renewed(text) != text]
    assert not stale, "Run: python -m docs.reference"


def test_each_table_stands_in_one_page():
    placed = [found[2] for text in PAGES.values() for found in REGION.finditer(text)]
    assert sorted(placed) == sorted(TABLES)


def test_the_readme_lists_every_page():
    readme = (DOCS.parent / "README.md").read_text("utf-8")
    assert set(re.findall(r"^\| \[.*?\]\(docs/(.*?)\)", readme, re.MULTILINE)) == set(PAGES)


def test_the_architecture_names_files_that_exist():
    named = re.findall(r"`([\w/]+(?:\.py|/))`", PAGES["architecture.md"])
    roots = (DOCS.parent, DOCS.parent / "agentcli")
    assert [path for path in named if not any((root / path).exists() for root in roots)] == []
