"""A session's events as the editor's updates.

The chat shows whole. A subagent shows as one line of progress, and by its edits and commands.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from acp import schema

from agentcli import events
from agentcli.acp.content import hunks, shown
from agentcli.acp.editor import Editor
from agentcli.config.home import project_root
from agentcli.events import ROOT, Event, RunInfo, RunKind, Status, Todo
from agentcli.messages import Message, Role, ToolCall
from agentcli.runtime.session import Session
from agentcli.text import count, listing, money, one_line
from agentcli.tools.titles import arguments, title

MAX_LIVE_CHARACTERS = 8_000  # of a command's output while it runs; the result brings the rest

_KINDS: dict[str, schema.ToolKind] = {
    "read_file": "read",
    "query_data": "read",
    "write_file": "edit",
    "edit_file": "edit",
    "bash": "execute",
    "grep": "search",
    "glob": "search",
    "find_symbol": "search",
    "research": "search",
    "fetch_url": "fetch",
    "web_search": "fetch",
    "todo": "think",
}


@dataclass
class _Call:
    id: str  # a provider's own ids need not be unique in a session
    title: str
    visible: bool
    started: bool = False
    output: str = ""


class Updates:
    def __init__(self, session: Session, editor: Editor) -> None:
        self._session = session
        self._editor = editor
        self._calls: dict[str, dict[str, _Call]] = {}  # by run, those without a result yet
        self._subagents: dict[str, str] = {}  # the tool call that stands for each live one
        self._todo: tuple[Todo, ...] = ()
        self._message_id = editor.new_id()
        self._streamed = False

    def on_event(self, event: Event) -> None:
        editor = self._editor
        match event:
            case events.TextStreamed(run, text, reasoning) if run == ROOT:
                kind = schema.AgentThoughtChunk if reasoning else schema.AgentMessageChunk
                editor.write(kind, text, self._message_id)
                self._streamed |= not reasoning
            case events.StreamDropped(run) if run == ROOT:
                if self._streamed:  # the protocol cannot take text back
                    editor.say("*That reply broke off, and is void.*")
                self._end_message()
            case events.MessageAdded(run, message):
                self._add(run, message)
            case events.ToolStarted(run, call_id, _) if call := self._open(run).get(call_id):
                call.started = True
                self._change(call, status="in_progress")
            case events.ToolProgressed(run, call_id, text) if call := self._open(run).get(call_id):
                call.output = (call.output + text)[-MAX_LIVE_CHARACTERS:]
                self._change(call, topic=call.id, content=[shown(call.output)])
            case events.RunChanged(info) if info.id == ROOT:
                self._show_plan(info.todo)
            case events.RunChanged(info) if info.kind is not RunKind.WRAPPER:
                self._show_subagent(info)
            case events.NoticePosted(notice) if notice.kind is events.NoticeKind.ALERT:
                if notice.count == 1:
                    editor.say(f"**{notice.run}, {notice.severity}:** {one_line(notice.text, 500)}")
            case events.Announced(text, problem, topic):
                chunk = schema.TextContentBlock(text=f"\n\n{text}\n\n")
                kind = schema.AgentMessageChunk if problem else schema.AgentThoughtChunk
                editor.post(kind(content=chunk, message_id=editor.new_id()), topic)

    async def replay(self) -> None:
        for message in await self._session.transcript():
            if message.role is Role.USER:
                message_id = self._editor.new_id()
                self._editor.write(schema.UserMessageChunk, message.text, message_id)
                for image in message.images:
                    block = schema.ImageContentBlock(data=image.base64, mime_type=image.media_type)
                    self._editor.post(schema.UserMessageChunk(content=block, message_id=message_id))
            elif message.reasoning:
                self._editor.write(schema.AgentThoughtChunk, message.reasoning, self._message_id)
            self._add(ROOT, message)
        for run in self._session.runs():
            if run.parent and run.kind is not RunKind.WRAPPER:
                self._announce(run)
            self.on_event(events.RunChanged(run))

    def call_at_work(self, run_id: str) -> str | None:
        """The call that a question of this run is about, where there can be no doubt."""
        started = [call for call in self._open(run_id).values() if call.started]
        return started[0].id if len(started) == 1 and started[0].visible else None

    def changes(self, run_id: str, diff: str) -> dict[str, Any]:
        """The fields of a tool call that show a diff. Empty if it has no hunk."""
        found = list(hunks(diff, self._folder(run_id))) if diff else []
        places = [schema.ToolCallLocation(path=change.path, line=line) for change, line in found]
        return {"content": [change for change, _ in found], "locations": places} if found else {}

    def _add(self, run_id: str, message: Message) -> None:
        if message.role is Role.ASSISTANT:
            if run_id == ROOT:
                if message.text and not self._streamed:
                    self._editor.write(schema.AgentMessageChunk, message.text, self._message_id)
                self._end_message()
            for request in message.calls:
                self._begin(run_id, request)
        elif message.role is Role.TOOL and (call := self._open(run_id).pop(message.call_id, None)):
            fields = self.changes(run_id, message.diff) or {"content": [shown(message.text)]}
            status = "failed" if message.failed else "completed"
            self._change(call, topic=call.id, status=status, **fields)

    def _begin(self, run_id: str, request: ToolCall) -> None:
        kind = _KINDS.get(request.name.removeprefix("agentic_"), "other")
        heading = title(request) if run_id == ROOT else f"{run_id}: {title(request)}"
        call = _Call(self._editor.new_id(), heading, run_id == ROOT or kind in ("edit", "execute"))
        self._open(run_id)[request.id] = call
        if not call.visible:
            return
        given = arguments(request)
        path = given.get("path") if kind in ("read", "edit") else None
        files = [self._folder(run_id) / path] if isinstance(path, str) else []
        self._editor.post(
            schema.ToolCallStart(
                tool_call_id=call.id,
                title=heading,
                kind=kind,
                status="pending",
                raw_input=given,
                locations=[schema.ToolCallLocation(path=str(file)) for file in files],
            )
        )

    def _change(self, call: _Call, topic: str | None = None, **fields: Any) -> None:
        if call.visible:  # with its title each time, since a question about it sets another
            update = schema.ToolCallProgress(tool_call_id=call.id, title=call.title, **fields)
            self._editor.post(update, topic)

    def _announce(self, run: RunInfo) -> None:
        if run.id not in self._subagents:
            self._subagents[run.id] = call_id = self._editor.new_id()
            self._editor.post(
                schema.ToolCallStart(tool_call_id=call_id, title=_heading(run), kind="think")
            )

    def _show_subagent(self, run: RunInfo) -> None:
        if run.status.live:
            self._announce(run)
        if not (call_id := self._subagents.get(run.id)):
            return
        facts = (run.status, count(run.own.turns, "turn"), money(run.tree), run.activity)
        lines = [" · ".join(filter(None, facts))]
        status: schema.ToolCallStatus = "pending" if run.status is Status.QUEUED else "in_progress"
        if not run.status.live:
            del self._subagents[run.id]  # if it is continued, that shows further down the thread
            status = "completed" if run.status is Status.COMPLETED else "failed"
            if files := run.receipt.files_changed:
                where = " in its worktree" if run.worktree else ""
                lines.append(f"Changed{where}: {listing(files)}")
            lines.append(f"\n{run.result}")
        content = shown("\n".join(lines).rstrip())
        self._editor.post(
            schema.ToolCallProgress(tool_call_id=call_id, status=status, content=[content]), call_id
        )

    def _show_plan(self, todo: tuple[Todo, ...]) -> None:
        if todo != self._todo:
            self._todo = todo
            entries = [
                schema.PlanEntry(
                    content=item.text,
                    priority="medium",
                    status="completed" if item.status == "done" else item.status,
                )
                for item in todo
            ]
            self._editor.post(schema.AgentPlanUpdate(entries=entries))

    def _end_message(self) -> None:
        self._message_id, self._streamed = self._editor.new_id(), False

    def _open(self, run_id: str) -> dict[str, _Call]:
        return self._calls.setdefault(run_id, {})

    def _folder(self, run_id: str) -> Path:
        run = self._session.run(run_id)
        if run.worktree:  # a copy of the whole repository, of which our folder may be a part
            folder = self._session.folder
            return run.worktree.path / folder.relative_to(project_root(folder))
        return self._folder(run.parent) if run.parent else self._session.folder


def _heading(run: RunInfo) -> str:
    under = "" if run.parent == ROOT else f" (under {run.parent})"
    return one_line(f"{run.id} {run.agent}{under}: {run.title}", 120)
