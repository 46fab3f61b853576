"""Write the manual's reference tables from the code: python -m docs.reference

Each stands in its page between `<!-- generated: NAME -->` and `<!-- end -->`.
"""

import re
from pathlib import Path

import typer

from agentcli.cli.app import app
from agentcli.tui.commands import built_in

DOCS = Path(__file__).parent
REGION = re.compile(r"(<!-- generated: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)


def table(heads, rows):
    def line(cells):
        return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |\n"

    return line(heads) + "|---" * len(heads) + "|\n" + "".join(map(line, rows))


def spelt(parameter):
    """As it is typed."""
    if parameter.param_type_name == "argument":
        name = parameter.metavar or parameter.name.upper()
        return name if parameter.required or name.startswith("[") else f"[{name}]"
    value = "|".join(getattr(parameter.type, "choices", ())) or parameter.metavar or ""
    names = ", ".join(sorted(parameter.opts, key=len) + parameter.secondary_opts)
    return f"{names} {value}".strip()


def commands(group=None, path="agentcli"):
    for name, command in (group or typer.main.get_command(app)).commands.items():
        if hasattr(command, "commands"):
            yield from commands(command, f"{path} {name}")
        else:
            yield f"{path} {name}", command


def cli_commands():
    shared = {each.name for each in typer.main.get_command(app).params}
    rows = []
    for path, command in commands():
        arguments = [spelt(p) for p in command.params if p.param_type_name == "argument"]
        own = [p for p in command.params if p.param_type_name == "option" and p.name not in shared]
        summary = " ".join(command.help.partition("\n\n")[0].split())
        options = "<br>".join(f"`{spelt(each)}` {each.help}" for each in own)
        rows.append((f"`{' '.join([path, *arguments])}`", summary, options))
    return table(("Command", "What it does", "Its own options"), rows)


def cli_options():
    rows = (
        (f"`{spelt(each)}`", each.help + " Repeatable." * each.multiple)
        for each in typer.main.get_command(app).params
    )
    return table(("Option", "Meaning"), rows)


def slash_commands():
    rows = sorted((f"`{each.usage}`", f"{each.summary}.") for each in built_in().values())
    return table(("Command", "What it does"), rows)


TABLES = {each.__name__: each for each in (cli_commands, cli_options, slash_commands)}


def renewed(text):
    return REGION.sub(lambda found: f"{found[1]}\n{TABLES[found[2]]()}\n{found[3]}", text)


if __name__ == "__main__":
    for page in DOCS.glob("*.md"):
        page.write_text(renewed(page.read_text("utf-8")), "utf-8")
