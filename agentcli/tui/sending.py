"""What Enter does with a text: run a `/command` or a `!command`, or send it to the run in view."""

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
    if not app.ready and text.strip() not in ("/quit", "/exit"):
        app.early.append(text)
        return app.changed()
    try:
        if run_command(app, text):
            return None
        app.views.close_page()
        app.transcript.jump(None)
        if text.startswith("!") and (command := text[1:].strip()):
            app.attempt(lambda: _run(app, command), SHELL)
        else:
            app.session.send(text, app.board.thread.run_id, app.composer.images_in(text))
    except AgentError as error:
        app.say(str(error), problem=True)
        if not app.composer.text:
            app.composer.write(text)


async def _run(app: ChatApp, command: str) -> None:
    block = OwnCommand(ToolCall("", "bash", json.dumps({"command": command})))
    app.views.add(block)

    def show(text: str) -> None:
        block.progress(text)
        app.pace.soon()

    try:
        result = await app.session.shell(command, show)
        app.board.main.own_commands.append(command)
        block.finish(Message(Role.TOOL, result.text, failed=result.failed, summary=result.summary))
    finally:
        if block.result is None:
            block.finish(Message(Role.TOOL, block.output, failed=True, summary="stopped"))
        app.changed()
