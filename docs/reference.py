"""Write the manual's reference tables from the code: python -m docs.reference

Each stands in its page between `<!-- generated: NAME -->` and `<!-- end -->`.
"""

import ast
import inspect
import re
from enum import Enum
from itertools import pairwise
from pathlib import Path
from typing import Literal, get_args, get_origin

import msgspec
import typer

from agentcli.cli.app import app
from agentcli.config.schema import Config, Section
from agentcli.tui.commands import built_in
from agentcli.tui.help import KEYS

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


def chat_keys():
    return table(("Key", "What it does"), ((key, f"{meaning}.") for key, meaning in KEYS))


def meanings(section):
    """The text under each key. A key without one raises KeyError where it is looked up."""
    found = meanings(section.__base__) if section is not Section else {}
    for key, text in pairwise(ast.parse(inspect.getsource(section)).body[0].body):
        if isinstance(key, ast.AnnAssign) and isinstance(text, ast.Expr):
            found[key.target.id] = " ".join(text.value.value.split())
    return found


def forms(kind):
    """The type, and each one that it is made of."""
    return [kind, *(form for inner in get_args(kind) for form in forms(inner))]


def is_a(form, base):
    return isinstance(form, type) and issubclass(form, base)


def inner_section(field):
    return next((form for form in forms(field.type) if is_a(form, Section)), None)


def key_row(field, key, meaning):
    choices = []
    for form in forms(field.type):
        choices += get_args(form) if get_origin(form) is Literal else ()
        choices += form if is_a(form, Enum) else ()
    if choices:
        meaning += f" Choices: {', '.join(f'`{choice}`' for choice in choices)}."
    default = "required" if field.required else ""
    if isinstance(field.default, str | int | float) and field.default != "":
        default = f"`{str(field.default).lower()}`"
    return f"`{key}`", default, meaning


def key_rows(section, prefix, seen):
    """A section that several keys share is spelt out under the first."""
    for field in msgspec.structs.fields(section):
        yield key_row(field, prefix + field.name, meanings(section)[field.name])
        if (inner := inner_section(field)) and inner not in seen:
            seen.add(inner)
            yield from key_rows(inner, below(field, prefix), seen)


def below(field, prefix=""):
    step = {dict: ".NAME.", tuple: "[]."}.get(get_origin(field.type), ".")
    return prefix + field.name + step


def config_keys():
    heads, plain, sections = ("Key", "Default", "Meaning"), [], []
    for field in msgspec.structs.fields(Config):
        meaning = meanings(Config)[field.name]
        if inner := inner_section(field):
            rows = table(heads, key_rows(inner, below(field), set()))
            sections.append(f"### {field.name}\n\n{meaning}\n\n{rows}")
        else:
            plain.append(key_row(field, field.name, meaning))
    return "\n".join([table(heads, plain), *sections])


TABLES = {
    each.__name__: each
    for each in (cli_commands, cli_options, slash_commands, chat_keys, config_keys)
}


def renewed(text):
    return REGION.sub(lambda found: f"{found[1]}\n{TABLES[found[2]]()}\n{found[3]}", text)


if __name__ == "__main__":
    for page in DOCS.glob("*.md"):
        page.write_text(renewed(page.read_text("utf-8")), "utf-8")
