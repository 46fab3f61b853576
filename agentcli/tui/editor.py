"""Writing a message in the person's own editor, while the agents go on."""

from __future__ import annotations

import asyncio
import os
import shlex
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING

from textual.app import SuspendNotSupported

from agentcli.errors import UsageError

if TYPE_CHECKING:
    from agentcli.tui.app import ChatApp


async def edit_draft(app: ChatApp) -> None:
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi"
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "message.md")
        file.write_text(app.composer.message, "utf-8", "replace")
        try:
            with app.batch_update(), app.suspend():
                problem = await _run(editor, file)
        except SuspendNotSupported:
            problem = "this terminal cannot be lent to it"
        if problem:
            raise UsageError(f"The editor `{editor}` gave no text: {problem}. $EDITOR names it.")
        app.composer.write(file.read_text("utf-8-sig", "replace").rstrip("\n"))


async def _run(editor: str, file: Path) -> str:
    """Textual takes the terminal back only if nothing is raised meanwhile."""
    try:
        process = await asyncio.create_subprocess_exec(*shlex.split(editor), file)
    except (OSError, ValueError) as error:
        return str(error)
    if code := await process.wait():
        return f"it ended with code {code}"
    return "" if file.is_file() else "it removed the file"
