"""The commands. Each imports what it needs when it runs, so that none pays for another."""

from typing import Annotated, Literal

import typer
from typer import Argument, Context, Option

from agentcli.cli.chat import open_chat
from agentcli.cli.flags import options_of, with_flags
from agentcli.cli.session_commands import AsJson, sessions
from agentcli.cli.streams import argument_text, out

app = typer.Typer(
    context_settings={"help_option_names": ["--help", "-h"], "max_content_width": 100},
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.add_typer(sessions, name="sessions")

Prompt = Annotated[str | None, Argument(help="The first message.")]


@app.callback(invoke_without_command=True)
@with_flags
def start(
    context: Context,
    version: Annotated[bool, Option("--version", help="Print the version and exit.")] = False,
) -> None:
    """A terminal coding agent built around subagents. With no command, it opens the chat."""
    if version:
        from importlib import metadata

        out(f"agentcli {metadata.version('agentcli')}")
        raise typer.Exit
    if context.invoked_subcommand is None:
        open_chat(options_of(context), None)


@app.command()
@with_flags
def chat(context: Context, prompt: Prompt = None) -> None:
    """Open the chat."""
    open_chat(options_of(context), argument_text(prompt) or None)


@app.command()
@with_flags
def run(
    context: Context,
    prompt: Prompt = None,
    output: Annotated[
        Literal["text", "json", "events"],
        Option("--output", "-o", help="The answer alone, one JSON object, or JSON Lines."),
    ] = "text",
    stdin: Annotated[
        bool, Option("--stdin", help="Wait for piped input, however late it starts.")
    ] = False,
    go_on: Annotated[
        bool,
        Option("--continue-interrupted", help="Let the runs that were cut short go on."),
    ] = False,
) -> None:
    """Work without the screen. Piped input is added to the prompt.

    Exit codes: 0 completed, 1 failed, 2 bad usage or config, 3 stopped by a limit,
    130 interrupted.
    """
    from agentcli.cli.headless import run_headless
    from agentcli.cli.prompt import whole_prompt

    if go_on and "resume" not in context.obj:
        context.obj["continue_last"] = True
    options = options_of(context)
    resuming = options.continue_last or options.resume is not None
    typed, piped = whole_prompt(argument_text(prompt), resuming=resuming, wait=stdin)
    raise typer.Exit(run_headless(options, typed, piped, output, go_on=go_on))


@app.command()
def agents(
    context: Context,
    as_json: AsJson = False,
    trust: Annotated[bool, Option("--trust", help="Trust this folder's config.")] = False,
) -> None:
    """List every profile and team, where it came from, and any fault in its file."""
    from agentcli.cli.agents import list_agents

    if trust:
        context.obj["trust"] = True
    list_agents(options_of(context), as_json=as_json)


@app.command()
def init(
    context: Context,
    user: Annotated[bool, Option("--user", help="Write your own config, for all folders.")] = False,
) -> None:
    """Write a starting config for this project. Nothing that exists is overwritten."""
    from agentcli.cli.init import write_starter

    write_starter(options_of(context).folder, user=user)


@app.command()
@with_flags
def doctor(
    context: Context,
    offline: Annotated[bool, Option("--offline", help="Call no model.")] = False,
    as_json: AsJson = False,
) -> None:
    """Check the config, keys, endpoints, tool calling, ripgrep, git and the sandbox.

    Each model that is set up gets two small requests. Exit code 1 means that a check failed.
    """
    from agentcli.cli.doctor import run_doctor

    raise typer.Exit(run_doctor(options_of(context), offline=offline, as_json=as_json))


@app.command()
@with_flags
def acp(context: Context) -> None:
    """Serve an editor over the Agent Client Protocol, on stdin and stdout."""
    from agentcli.acp.serve import serve

    serve(options_of(context))
