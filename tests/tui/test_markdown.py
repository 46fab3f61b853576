import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agentcli.text import plain
from agentcli.tui import markdown
from agentcli.tui.code import diff_lines
from agentcli.tui.lines import PLAIN, fit, wrap
from agentcli.tui.markdown import Markdown
from agentcli.tui.themes import load_palette

PIECES = [
    *("# Title\n", "words and **bold** ", "`code`", "\n", "\n\n", "- item\n", "  - inner\n"),
    *("1. one\n", "2", "> quote\n", "```python\n", "x = '한글'\n", "```\n", "---\n", "    deep\n"),
    *("| a | b |\n", "|---|--:|\n", "\x1b[2J", "[b", "[x](http://y)", "\r\n"),
]


def texts(rows):
    return [row.text.rstrip() for row in rows]


def drawn(source, palette, width=40):
    return texts(Markdown(width, palette).lines(source))


@settings(max_examples=80)
@given(st.lists(st.sampled_from(PIECES), max_size=14).map("".join), st.integers(1, 9))
def test_streamed_text_ends_up_as_if_it_had_come_whole(source, step):
    palette = load_palette("dark")
    layout = Markdown(30, palette)
    for end in range(0, len(source), step):
        layout.lines(source[:end], streaming=True)
    assert layout.lines(source) == Markdown(30, palette).lines(source)


def test_streaming_parses_only_the_last_block(palette, monkeypatch):
    layout, source = Markdown(40, palette), "A paragraph.\n\n" * 200 + "The last\n"
    layout.lines(source, streaming=True)
    parsed, parse = [], markdown._PARSER.parse
    monkeypatch.setattr(markdown._PARSER, "parse", lambda text: parsed.append(text) or parse(text))
    assert len(layout.lines(source + "one", streaming=True)) == 402
    assert parsed == ["The last\none"]


@given(st.text("ab 한🙂\t\n\x1b[", max_size=60), st.integers(2, 20), st.booleans())
def test_wrapping_keeps_every_character_within_the_width(text, width, words):
    rows = wrap([(text, PLAIN)], width, words=words)
    assert all(row.cell_length <= width for row in rows)
    assert "".join("".join(row.text for row in rows).split()) == "".join(plain(text).split())
    assert fit(width, [(text, PLAIN)], [("$1", PLAIN)]).cell_length == width


def test_blocks_have_their_shapes(palette):
    source = "## Plan\n\n3. one\n   - inner\n\n> said\n\n| name | n |\n|---|--:|\n| a | 100 |"
    assert drawn(source, palette) == [
        *("Plan", "", "3. one", "   • inner", "", "│ said", ""),
        *("name    n", "────  ───", "a     100"),
    ]


@pytest.mark.parametrize("source", ["<!-- hidden -->", "<b>x</b>", "[1]: http://a.example"])
def test_nothing_that_the_model_wrote_is_hidden(source, palette):
    assert drawn(source, palette) == [source]


@pytest.mark.parametrize("source", [">" * 900 + " deep", "*" * 2000 + "deep" + "*" * 2000])
def test_absurd_nesting_shows_as_text(source, palette):
    assert "".join(drawn(source, palette)).replace(" ", "") == source.replace(" ", "")


def test_a_link_shows_where_it_leads(palette):
    assert drawn("[docs](http://a.example)", palette) == ["docs (http://a.example)"]


def test_entities_cannot_smuggle_control_codes(palette):
    assert drawn("a&#13;b&#x202e;c", palette) == ["abc"]


def test_a_table_too_wide_for_the_screen_keeps_its_cells(palette):
    source = "|" + "heading|" * 6 + "\n|" + "-|" * 6 + "\n|" + "".join(f"v{n}|" for n in range(6))
    assert drawn(source, palette, 30) == [f"heading: v{n}" for n in range(6)]


def test_code_is_highlighted(palette):
    [row] = Markdown(40, palette).lines("```python\nreturn 1\n```")
    colors = {segment.text: segment.style.color for segment in row}
    assert colors["return"] == palette.syntax["keyword"].color


def test_a_diff_keeps_lines_that_look_like_its_headers(palette):
    diff = "--- a/q.sql\n+++ b/q.sql\n@@ -7,2 +7,2 @@\n select 1\n--- old\n+++ new\n"
    assert texts(diff_lines(diff, 40, palette)) == [
        "    7   select 1",
        "    8 - -- old",
        "    8 + ++ new",
    ]
