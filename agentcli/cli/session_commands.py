"""The arguments of `agentcli sessions`. Each command imports what it needs when it runs."""

from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Context, Option

from agentcli.cli.flags import options_of
from agentcli.cli.streams import argument_text

sessions = typer.Typer(
    help="Saved sessions, and the work in their worktrees.", no_args_is_help=True
)

AsJson = Annotated[bool, Option("--json", help="Print a JSON list.")]
Everywhere = Annotated[bool, Option("--all", help="Include other folders.")]
Id = Annotated[str, Argument(metavar="ID", help="A session's id, or its start.")]
RunId = Annotated[str | None, Argument(metavar="[RUN]", help="Such as a1.")]


@sessions.command("list")
def list_(context: Context, everywhere: Everywhere = False, as_json: AsJson = False) -> None:
    """List this folder's sessions, the latest first."""
    from agentcli.cli.sessions import list_sessions

    list_sessions(None if everywhere else options_of(context).folder, as_json=as_json)


@sessions.command()
def show(session: Id, run: RunId = None) -> None:
    """Print the chat and its tree, or one run's messages and receipt."""
    from agentcli.cli.sessions import show_session

    show_session(argument_text(session), run)


@sessions.command(
    context_settings={"ignore_unknown_options": True, "help_option_names": ["--help"]}
)
def search(
    context: Context,
    words: Annotated[list[str], Argument(help='Words, and "phrases in quotes".')],
    everywhere: Everywhere = False,
    limit: Annotated[int, Option(metavar="N", min=1, help="How many sessions to show.")] = 20,
    as_json: AsJson = False,
) -> None:
    """Find this folder's sessions in which all of the words were said."""
    from agentcli.cli.sessions import search_sessions

    folder = None if everywhere else options_of(context).folder
    search_sessions(argument_text(" ".join(words)), folder, limit, as_json=as_json)


@sessions.command()
def export(
    session: Id,
    file: Annotated[Path | None, Argument(help="A new file. Without one, stdout.")] = None,
    form: Annotated[
        Literal["markdown", "json"] | None,
        Option("--format", case_sensitive=False, help="Markdown, unless FILE ends in .json."),
    ] = None,
) -> None:
    """Write out every run, with its messages and its receipt."""
    from agentcli.cli.sessions import export_session

    export_session(argument_text(session), form, file)


@sessions.command()
def delete(
    ids: Annotated[list[str], Argument(metavar="ID...")],
    discard_work: Annotated[
        bool, Option("--discard-work", help="Even if a worktree holds unapplied work.")
    ] = False,
) -> None:
    """Remove sessions for good."""
    from agentcli.cli.sessions import delete_sessions

    delete_sessions([argument_text(each) for each in ids], discard_work=discard_work)


def _add_work_command(verb: Literal["diff", "apply", "discard"], does: str) -> None:
    @sessions.command(verb, help=does)
    def command(context: Context, session: Id, run: RunId = None) -> None:
        from agentcli.cli.worktrees import settle_work

        context.obj["resume"] = argument_text(session)
        settle_work(options_of(context), verb, run)


_add_work_command("diff", "Print what a run changed.")
_add_work_command("apply", "Merge a run's worktree into the project. A conflict changes nothing.")
_add_work_command("discard", "Remove a run's worktree.")
