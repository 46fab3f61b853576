"""Running a subagent's `verify` command when it says that it is done."""

import json

from agentcli.errors import ToolError
from agentcli.events import Status, Verification
from agentcli.messages import Role, ToolCall
from agentcli.runtime import hooks, lifecycle
from agentcli.runtime.call import Call
from agentcli.runtime.changes.worktree_state import leaving_nothing
from agentcli.runtime.commands import Check
from agentcli.runtime.context.summary import clip
from agentcli.runtime.inbox import Letter
from agentcli.runtime.record import Ending
from agentcli.runtime.run import Run

MAX_RETRIES = 2
SHOWN_CHARS = 8_000  # of a failure's output, for the run that must mend it
KEPT_CHARS = 1_500  # and on the receipt


async def verified(run: Run) -> bool:
    """False when the failure has gone back to the run, which has another try."""
    command, record = run.plan.verify, run.record
    if not command:
        return True
    run.doing(f"verifying: {command}")
    tries = record.verified.tries + 1 if record.verified else 1
    try:
        # A model may have chosen it, so it must not be a way round the user's guard on bash.
        as_call = ToolCall("", "bash", json.dumps({"command": command}))
        await hooks.before_tool(Call(run, as_call), changes=True)
        async with leaving_nothing(run):
            result = await Check(run, approved=run.plan.verify_approved).execute(command)
    except ToolError as error:
        raise Ending(
            Status.FAILED, f"Its verify command could not run. {error}", answered=True
        ) from None
    output = run.tree.clean(result.text)
    record.verified = Verification(command, not result.failed, tries, output[-KEPT_CHARS:])
    if not result.failed:
        return True
    if tries > MAX_RETRIES:
        why = f"Its verify command still failed after {MAX_RETRIES} more tries."
        raise Ending(Status.FAILED, why, answered=True)
    text = (
        f"[agentcli] You are not done: `{command}` must pass, and it failed. Mend the cause "
        f"without weakening any test, then report again.\n"
        f"<output>\n{clip(output, SHOWN_CHARS)}\n</output>"
    )
    lifecycle.send(run, Letter(role=Role.NOTE, text=text))
    return False
