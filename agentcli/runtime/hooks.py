"""Hooks: the user's own commands before and after a tool call, and when a run ends."""

from __future__ import annotations

import json
import shlex
import tempfile
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from agentcli.errors import ToolError
from agentcli.events import Announced, RunKind, Status
from agentcli.policy.rules import names_tool
from agentcli.text import one_line
from agentcli.tools.content import compute, digest
from agentcli.tools.output import Output
from agentcli.tools.review import review

if TYPE_CHECKING:
    from agentcli.config.schema import Hook, ToolHook
    from agentcli.runtime.call import Call
    from agentcli.runtime.run import Run
    from agentcli.tools.tool import Result

EDITS = ("edit_file", "write_file")
SEND_BACK = 2  # the exit code with which a run_end hook has the run go on
MAX_SENT_BACK = 2
MAX_FEEDBACK_BYTES = 8_000  # of one hook's output, or one file's diff
MAX_WATCHED = 50  # of the files that a run has changed, the latest


class _Failure(msgspec.Struct, frozen=True):
    code: int | None
    text: str


async def before_tool(call: Call, *, changes: bool) -> str:
    """Raises ToolError to block the call. A guard that is broken or too slow blocks it too."""
    hooks = _matching(call.run.tree.config.hooks.before_tool, call)
    if not hooks:
        return ""
    async with _watching(call.run, on=changes) as diffs:
        for hook in hooks:
            if failure := await _run(call.run, hook, _about(call, "before_tool")):
                raise ToolError(f"The user's hook blocked this call. {failure.text}")
    return "\n\n".join(diffs)


async def after_tools(done: Sequence[tuple[Call, Result]], *, changes: bool) -> str:
    """What the model is to know: the output of hooks that failed, and what hooks changed."""
    run = done[0][0].run
    due: list[tuple[ToolHook, dict[str, Any]]] = [
        (hook, _about(call, "after_tool") | {"result": result.text, "failed": result.failed})
        for call, result in done
        for hook in _matching(run.tree.config.hooks.after_tool, call)
    ]
    if not due:
        return ""
    edited = [Path(facts["file"]) for _, facts in due if facts["tool"] in EDITS and facts["file"]]
    async with _watching(run, edited, on=changes) as diffs:
        failures = [await _run(run, hook, facts) for hook, facts in due]
    return "\n\n".join([*diffs, *dict.fromkeys(each.text for each in failures if each)])


async def run_end(run: Run, status: Status, sent_back: int = 0) -> str:
    """Returns what to send the run back to work with, if a hook asks for that and may."""
    hooks = [h for h in run.tree.config.hooks.run_end if not h.agents or run.plan.agent in h.agents]
    if not hooks or run.plan.kind in (RunKind.WRAPPER, RunKind.TEAM):
        return ""
    facts = {"event": "run_end", "status": status.value, "result": run.record.result}
    facts_of_work = {"changed": run.record.trail.changed, "sent_back": sent_back}
    async with _watching(run, on=not run.plan.read_only) as diffs:
        failures = [await _run(run, hook, facts | facts_of_work) for hook in hooks]
    may_go_on = status is Status.COMPLETED and sent_back < MAX_SENT_BACK
    objections = []
    for failure in filter(None, failures):
        if failure.code == SEND_BACK and may_go_on:
            objections.append(failure.text)
        else:
            text = run.tree.clean(f"At the end of {run.id}: {one_line(failure.text, 500)}")
            run.tree.emit(Announced(text, problem=True))
    if objections:
        return run.tree.clean("\n\n".join(["[agentcli] You are not done.", *objections, *diffs]))
    if diffs and not run.parent:  # the chat goes on editing at the next prompt
        run.history.note(run.tree.clean("\n\n".join(diffs)))
    return ""


def _matching(hooks: Sequence[ToolHook], call: Call) -> list[ToolHook]:
    """As with rules, a tool's name covers its wrapper, and edit_file covers write_file."""
    name = call.request.name
    names = {name, name.removeprefix("agentic_"), "edit_file" if name in EDITS else name}
    return [
        hook
        for hook in hooks
        if not hook.tools or any(names_tool(p, each) for p in hook.tools for each in names)
    ]


def _about(call: Call, event: str) -> dict[str, Any]:
    given = msgspec.json.decode(call.request.arguments.strip() or "{}")
    path = given.get("path")
    file = None
    if path and isinstance(path, str):
        with suppress(ToolError):
            file = str(call.workspace.resolve(path))
    return {"event": event, "tool": call.request.name, "arguments": given, "file": file}


async def _run(run: Run, hook: Hook, facts: dict[str, Any]) -> _Failure | None:
    tree, name = run.tree, one_line(hook.command, 80)
    whose = {"session": tree.journal.id, "run": run.id, "agent": run.plan.agent}
    where = {"folder": str(run.folder), "mode": tree.gate.mode}
    variables = {"AGENTCLI_FILE": facts.get("file") or "", "AGENTCLI_PROJECT": tree.recorder.top}
    exports = " ".join(shlex.quote(f"{key}={value}") for key, value in variables.items())
    output = Output(MAX_FEEDBACK_BYTES, lambda _: None)
    run.doing(f"hook: {name}")
    with tempfile.NamedTemporaryFile("w", prefix="agentcli-hook-") as given:
        print(tree.models.redact(json.dumps(facts | whose | where)), file=given, flush=True)
        script = f"exec <{shlex.quote(given.name)}; export {exports}; {hook.command}"
        try:
            code = await run.workspace.execute(script, hook.max_seconds, output.add)
        except (OSError, ToolError) as error:
            return _Failure(None, f"The hook `{name}` could not start: {error}")
    if code == 0:
        return None
    how = f"exited with {code}" if code else f"was stopped at its limit of {hook.max_seconds:g} s"
    said = output.take()
    return _Failure(code, f"The hook `{name}` {how}" + (f":\n{said}" if said else "."))


@asynccontextmanager
async def _watching(run: Run, edited: Sequence[Path] = (), *, on: bool) -> AsyncIterator[list[str]]:
    """Make what hooks change undoable, and known to the run. The list is filled at the end."""
    diffs: list[str] = []
    if not on:
        yield diffs
        return
    await run.recorder.before_command(run)
    before: dict[Path, bytes] = {}
    try:
        before = await _contents(
            run, [*map(Path, run.record.trail.changed[-MAX_WATCHED:]), *edited]
        )
        yield diffs
    finally:
        try:
            for file, after in (await _contents(run, list(before))).items():
                if after != before[file]:
                    # Snapshots do not see a file that git ignores.
                    await run.recorder.edited(run, file, before[file], after)
                    diffs.append(await _told(run, file, before[file], after))
        finally:
            run.recorder.after_command(run)


async def _contents(run: Run, files: Sequence[Path]) -> dict[Path, bytes]:
    """Of the files that the run has read or written itself, so that a diff shows it no others."""
    found = {}
    for file in dict.fromkeys(files):
        if str(file) in run.record.trail.versions:
            with suppress(OSError, ToolError):
                found[file] = await run.workspace.read(file)
    return found


async def _told(run: Run, file: Path, before: bytes, after: bytes) -> str:
    name, versions = str(file).removeprefix(f"{run.workspace.root}/"), run.record.trail.versions
    was, now, change = await compute(
        len(before) + len(after),
        lambda: (digest(before), digest(after), review(name, before, after)),
    )
    if versions.get(str(file)) == was:
        versions[str(file)] = now
    if len(change.diff) > MAX_FEEDBACK_BYTES:
        return f"A hook has changed much of {name}. Read it again before you edit it."
    return f"A hook has changed {name}. Base your next edit on this:\n{change.diff}"
