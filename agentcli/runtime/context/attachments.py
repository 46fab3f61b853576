"""What the person adds to a history besides words: `@path` mentions and `!command` output."""

import re
from collections.abc import Callable, Sequence

from agentcli.errors import AgentError
from agentcli.messages import Message, Role, ToolCall
from agentcli.runtime.call import Call
from agentcli.runtime.commands import OwnCommand
from agentcli.runtime.inbox import Letter
from agentcli.runtime.run import Run
from agentcli.tools.read import read_file
from agentcli.tools.search import glob
from agentcli.tools.tool import Result

MAX_MENTIONS = 20  # in one message

_MENTION = re.compile(r"""(?<![^\s(])@(?:"([^"\n]{1,500})"|([^\s"'`]{1,500}))""")


async def attach_mentions(run: Run, letters: Sequence[Letter]) -> None:
    """Each passes the gate as a read would: a message may hold pasted text from anywhere."""
    found = (m for letter in letters for m in _MENTION.finditer(letter.persons_words))
    paths = dict.fromkeys(m[1] or m[2].rstrip(".,;:!?)") for m in found)
    folders = {path: kind for path in paths if (kind := _is_folder(run, path)) is not None}
    for path, is_folder in list(folders.items())[:MAX_MENTIONS]:
        call = Call(run, ToolCall("", "read_file", ""), min(len(folders), MAX_MENTIONS))
        try:
            if is_folder:
                result = await glob.function(call, "*", path)
            else:
                result = await read_file.function(call, path)
        except (AgentError, OSError) as error:
            result = Result(f"It could not be read. {error}")
        text = f"[agentcli] The user mentioned {path}.\n<file>\n{result.text}\n</file>"
        run.history.add(
            Message(Role.NOTE, run.tree.clean(text), result.images, summary=f"attached {path}")
        )


def _is_folder(run: Run, path: str) -> bool | None:
    """None where nothing is there, as with a decorator or a person's handle."""
    try:
        return run.workspace.is_folder(run.workspace.resolve(path)) if path else None
    except (AgentError, OSError):
        return None


async def run_own_command(run: Run, command: str, on_output: Callable[[str], None]) -> Result:
    """The model sees the output at its next step, and is not woken for it."""
    result = await OwnCommand(run, on_output).execute(command)
    text = f"[agentcli] The user ran a command.\n$ {command}\n<output>\n{result.text}\n</output>"
    run.inbox.post(Letter(role=Role.NOTE, text=run.tree.clean(text), quiet=True))
    return result
