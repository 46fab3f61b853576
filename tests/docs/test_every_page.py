"""Every example on every page is at least well formed: a new page is checked without an edit."""

import ast
import re
import shlex
import textwrap
from pathlib import Path

import pytest
import typer

from agentcli.cli.app import app
from agentcli.config.load import load_config
from agentcli.config.options import Options
from agentcli.models.resolve import resolve
from agentcli.profiles.catalog import load_catalog
from agentcli.tui import commands
from agentcli.tui.commands.arguments import RACE_OPTIONS, goal_and_options

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "AGENTS.md.example", *sorted(ROOT.glob("docs/**/*.md"))]
FENCE = re.compile(r"^( *)```(\w*)\n(.*?)^\1```", re.MULTILINE | re.DOTALL)


def blocks(*languages):
    for page in PAGES:
        text = page.read_text()
        for found in FENCE.finditer(text):
            if found[2] in languages:
                line = text.count("\n", 0, found.start()) + 1
                yield pytest.param(textwrap.dedent(found[3]), id=f"{page.name}:{line}")


def lines(start, *languages):
    """As (page, line)."""
    found = [
        (block.id, line)
        for block in blocks(*languages)
        for line in block.values[0].replace("\\\n", "").splitlines()
        if re.search(start, line)
    ]
    assert found
    return found


def parse(command, words, parent=None):
    """As far as running it. Raises what a person who typed it would be shown."""
    context = command.make_context(command.name, words, parent)
    rest = [*context._protected_args, *context.args]
    if rest:
        _, inner, words = command.resolve_command(context, rest)
        parse(inner, words, context)


@pytest.mark.parametrize("text", list(blocks("yaml")))
def test_yaml_loads_as_a_config(text, home, project):
    (home / "config.yaml").write_text(text)
    for folder in re.findall(r"workspace: (\S+)", text):
        (project / folder).mkdir(parents=True)
        (project / folder / "AGENTS.md").write_text("Be brief.")
    (home / "agents").mkdir()
    (home / "agents" / "auditor.md").write_text("Audit.")  # docs/profiles.md defines it earlier
    config = load_config(Options(folder=project))
    catalog = load_catalog(config, project)
    assert not [
        each.problems for each in (catalog.profiles | catalog.teams).values() if each.broken
    ]
    for name in config.models:
        resolve(name, config)


def test_command_lines_parse():
    program = typer.main.get_command(app)
    for page, line in lines(r"(^|[|;&*] +)agentcli( |$)", "sh", "text", "crontab", ""):
        reader = shlex.shlex(line, posix=True, punctuation_chars=True)
        reader.whitespace_split = True
        words = list(reader)
        words = words[words.index("agentcli") + 1 :]
        end = next((i for i, word in enumerate(words) if word[:1] in "|&;<>"), None)
        try:
            parse(program, words[:end])
        except Exception as error:
            pytest.fail(f"{page}: {line}: {error!r}")


def test_make_targets_exist():
    targets = re.findall(r"^([\w-]+):", (ROOT / "Makefile").read_text(), re.MULTILINE)
    assert not [
        (page, line) for page, line in lines("^make ", "sh") if line.split()[1] not in targets
    ]


def test_slash_commands_exist_and_take_their_options():
    for page, line in lines(r"^/[a-z]+( |$)", "text", "sh", ""):
        name, _, rest = line[1:].partition(" ")
        assert name in commands.built_in(), page
        if name == "subagent":
            goal_and_options(name, rest)
        elif name == "race":
            goal_and_options(name, rest.partition(" ")[2], RACE_OPTIONS)


def test_python_compiles():
    for block in blocks("python"):
        compile(block.values[0], block.id, "exec", flags=ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)


def test_links_lead_somewhere():
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), f"{page.name}: {path}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
                slugs = [re.sub(r"[^\w -]", "", title).replace(" ", "-") for title in headings]
                assert anchor in slugs, f"{page.name}: {path}#{anchor}"
