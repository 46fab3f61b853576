"""bash runs a command, and job looks after one that runs in the background."""

from typing import Annotated

from msgspec import Meta

from agentcli.errors import ToolError
from agentcli.tools.jobs import MAX_OUTPUT_BYTES
from agentcli.tools.output import Output
from agentcli.tools.tool import NOTE_BYTES, Context, Effect, Result, tool

DEFAULT_SECONDS = 120
MAX_SECONDS = 3600
MAX_COMMAND_BYTES = 120_000  # Linux takes 128 KiB in one argument


@tool(Effect.CHANGE)
async def bash(
    ctx: Context,
    command: str,
    timeout_seconds: Annotated[float, Meta(gt=0, description=f"Default {DEFAULT_SECONDS}")]
    | None = None,
    background: Annotated[bool, Meta(description="For servers and long work")] = False,
    leave_sandbox: Annotated[bool, Meta(description="Only once it has blocked this")] = False,
) -> Result:
    """Run a command in a new shell in the project folder, without stdin or a terminal.
    To read, search or edit files, use the tools for that."""
    if not command.strip():
        raise ToolError("`command` is empty.")
    if len(command.encode()) > MAX_COMMAND_BYTES:
        raise ToolError(f"The command is over {MAX_COMMAND_BYTES:,} bytes. Put it in a script.")
    enclosure = await ctx.permit_command(command, leave_sandbox)
    cell = enclosure.sandbox.cell(enclosure.walls) if enclosure else None
    room = ctx.max_bytes - NOTE_BYTES * (3 if enclosure else 1)
    if background:
        seconds, output = timeout_seconds, Output(min(room, MAX_OUTPUT_BYTES), lambda _: None)
    else:
        seconds = min(timeout_seconds or DEFAULT_SECONDS, MAX_SECONDS)
        output = Output(room, ctx.progress)

    async def run() -> Result:
        code = None
        try:
            code = await ctx.workspace.execute(command, seconds, output.add, cell)
        finally:
            output.show()
            ctx.trail.ran(command, code)
            blocked = enclosure.set_aside(brief=not background) if enclosure else ""
        text = output.take()
        if enclosure:
            blocked = blocked or enclosure.explain(command, text, failed=code != 0)
        summary, note = _ending(code, seconds)
        return Result("\n".join(filter(None, [text, blocked, note])), summary, failed=code != 0)

    if not background:
        return await run()
    started = ctx.jobs.start(command, output, run)
    then = (
        "You will be sent its output when it ends, so do not poll."
        if ctx.lasting
        else "Your final answer ends it: if you need its result, wait for it with `job` first."
    )
    return Result(f"Started job {started.id}. {then}", f"job {started.id}")


@tool(Effect.CHANGE)
async def job(
    ctx: Context, id: str, wait_seconds: Annotated[float, Meta(ge=0)] = 0, stop: bool = False
) -> Result:
    """Get a background job's new output, wait for its end, or stop it."""
    found = ctx.jobs.find(id)
    if stop:
        found.stop("Stopped")
    ctx.waited = wait_seconds >= 1 and not found.task.done()
    return await ctx.jobs.watch(found, None if stop else min(wait_seconds, MAX_SECONDS))


def _ending(code: int | None, seconds: float | None) -> tuple[str, str]:
    if code is not None:
        return f"exit {code}", f"[Exit code {code}]"
    advice = "Raise timeout_seconds, or set background."
    return "timed out", f"[Timed out after {seconds:g} s, and was ended. {advice}]"
