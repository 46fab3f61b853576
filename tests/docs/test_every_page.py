"""What holds for every page: each block is played by a test, and each link leads somewhere."""

import re
from importlib import import_module
from pathlib import Path

from tests.docs.manual import BLOCKS, PAGES, PLAYED, blocks_of, slug

NOT_RUN = {
    "architecture.md#layers text": "A diagram.",
    "architecture.md#one-message-there-and-back text": "A diagram.",
    "architecture.md#spawning text": "A diagram.",
    "models.md#your-own-server sh": "It starts llama.cpp, on weights that the reader brings.",
}


def test_every_block_is_played_or_has_a_reason():
    for file in Path(__file__).parent.glob("test_*.py"):
        import_module(f"tests.docs.{file.stem}")
    assert sorted(BLOCKS) == sorted([*PLAYED, *NOT_RUN]), "Give a new block a test with @plays."


def test_a_block_is_found_however_it_is_fenced():
    text = "# A b\n```sh\n# c\n```\n- d\n  ~~~sh\n  e\n  ~~~\n## `F`\n````\n```\n````\n"
    found = {"p#a-b sh": "# c\n", "p#a-b sh 2": "e\n", "p#f text": "```\n"}
    assert dict(blocks_of("p", text)) == found


def test_links_lead_somewhere():
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), f"{page.name}: {path}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
                assert anchor in map(slug, headings), f"{page.name}: {path}#{anchor}"
