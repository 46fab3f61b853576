"""What Enter does with a text, and taking back a message that has not been read."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING

from agentcli.errors import AgentError
from agentcli.messages import Message, Role, ToolCall
from agentcli.tui.blocks import OwnCommand
from agentcli.tui.commands import run_command

if TYPE_CHECKING:
    from agentcli.tui.app import ChatApp

SHELL = "shell"  # the group of the workers that Esc ends


def submit(app: ChatApp, text: str) -> None:
    """Run a `/command` or a `!command`, or else send it. What is refused returns as the draft."""
    if not app.ready and text.strip() not in ("/quit", "/exit"):
        app.early.append(text)
        app.changed()
        return
    try:
        if text.startswith("!") and (command := text[1:].strip()):
            app.attempt(lambda: _run(app, command), SHELL)
        elif not run_command(app, text):
            send(app, text)
    except AgentError as error:
        app.say(str(error), problem=True)
        if not app.composer.text:
            app.composer.write(text)


def send(app: ChatApp, text: str) -> None:
    """To the run in view."""
    app.views.close_page()
    app.transcript.jump(None)
    app.session.send(text, app.board.thread.run_id, app.composer.images_in(text))


def take_back(app: ChatApp) -> bool:
    """Move what the run in view has not read into the composer. Whether there was any."""
    run_id = app.board.thread.run_id
    if app.ready:
        messages = app.session.take_back(run_id)
    else:
        messages, app.early = [Message(Role.USER, text) for text in app.early], []
    if messages:
        for message in messages:
            app.board.unqueue(run_id, message.text)
        app.composer.restore(messages)
        app.changed()
    return bool(messages)


def return_stranded(app: ChatApp) -> None:
    """A run that has ended reads nothing more. A draft is not disturbed for it."""
    run = app.board.viewed
    if app.ready and run and not run.status.live and app.board.queued and not app.composer.text:
        take_back(app)


async def _run(app: ChatApp, command: str) -> None:
    block = OwnCommand(ToolCall("", "bash", json.dumps({"command": command})))
    thread = app.board.thread
    app.views.add(block)

    def show(text: str) -> None:
        block.progress(text)
        app.pace.soon()

    try:
        result = await app.session.shell(command, show)
        if thread is app.board.main:  # which would otherwise show it again as the model reads it
            thread.own_commands.append(command)
        block.finish(Message(Role.TOOL, result.text, failed=result.failed, summary=result.summary))
    finally:
        if block.result is None:
            block.finish(Message(Role.TOOL, block.output, failed=True, summary="stopped"))
        app.changed()
