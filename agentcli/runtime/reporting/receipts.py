"""Drawing up the receipt of a run from what the runtime saw it do."""

from __future__ import annotations

import re
from contextlib import suppress
from typing import TYPE_CHECKING

from msgspec.structs import replace

from agentcli.errors import ToolError
from agentcli.events import Receipt, RunKind
from agentcli.runtime.changes import worktree_state
from agentcli.runtime.reporting import citations
from agentcli.runtime.reporting.reports import output, relative
from agentcli.workspace.git import GitError

if TYPE_CHECKING:
    from agentcli.runtime.run import Run

HIDDEN_CODE = "[System: Code Block Hidden for Brevity. It is saved in {path}; do not ask for it.]"
WRITTEN_SHARE = 0.9  # of a block's lines, for it to count as saved in a file

CODE_BLOCK = re.compile(r"^(`{3,})[^`\n]*\n(.*?)^\1[ \t]*$", re.MULTILINE | re.DOTALL)
_TEST_FILE = re.compile(
    r"(?:^|/)(?:tests?|specs?|__tests__|__snapshots__|testdata)/|(?:^|/)(?:test_|conftest\.py$)"
    r"|[._-](?:test|spec)s?\.\w+$|[a-z]Tests?\.\w+$|(?:^|/)(?:pytest\.ini|(?:jest|vitest)\.config)"
)


async def make_receipt(run: Run) -> str:
    """Fill in the receipt of a run that is ending, and return the text for its parent."""
    await run.recorder.settled()
    try:
        await worktree_state.leave(run)
    except (GitError, OSError) as error:
        run.recorder.blind = (
            f"Its diff could not be taken, and its work stays in {run.folder}: {error}"
        )
    refresh(run)
    record = run.record
    if not run.parent:
        return record.result
    if run.plan.kind is RunKind.TEAM:
        cited = tuple(c for member in run.children for c in member.record.receipt.citations)
    else:
        checked = await citations.check(run, record.result)
        record.result, cited = checked.text, checked.citations
        run.cited = checked.lines if run.plan.kind is RunKind.WRAPPER else {}
    record.receipt = replace(record.receipt, citations=cited)
    return record.result if run.tree.config.show_full_code_output else await _hide_saved_code(run)


def refresh(run: Run) -> None:
    record = run.record
    trails = [other.record.trail for other in (run, *run.descendants())]
    here = [other.record.trail for other in run.sharing_folder()]
    changed = [path for trail in here for path in trail.changed]
    if record.worktree:
        changed = [str(run.recorder.top / name) for name in record.worktree.files]
    files = dict.fromkeys(relative(run, path) for path in changed)
    unpinned = dict.fromkeys(relative(run, path) for trail in here for path in trail.unpinned)
    tests = [name for name in files | unpinned if run.plan.verify and _TEST_FILE.search(name)]
    record.receipt = Receipt(
        tool_calls=sum(trail.tool_calls for trail in trails),
        files_changed=tuple(files),
        commands=tuple(command for trail in trails for command in trail.commands),
        files_unpinned=tuple(name for name in unpinned if name not in files),
        verify=record.verified,
        tests_changed=tuple(tests),
    )
    if run.plan.kind is RunKind.TEAM:
        run.record.result = output(run)


async def _hide_saved_code(run: Run) -> str:
    """A block that is in no file stays: hiding it would lose it."""
    text = run.record.result
    if "```" not in text:
        return text
    written = {}
    for path in run.record.receipt.files_changed:
        with suppress(OSError, ToolError):
            content = await run.workspace.read(run.workspace.resolve(path))
            written[path] = set(_lines(content.decode(errors="replace")))

    def hide(block: re.Match[str]) -> str:
        lines = _lines(block[2])
        for path, saved in written.items():
            if lines and sum(line in saved for line in lines) >= WRITTEN_SHARE * len(lines):
                return HIDDEN_CODE.format(path=path)
        return block[0]

    return CODE_BLOCK.sub(hide, text) if written else text


def _lines(text: str) -> list[str]:
    return [stripped for line in text.splitlines() if (stripped := line.strip())]
