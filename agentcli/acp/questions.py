"""A session's questions, and the question of trust, as the editor can put them."""

import asyncio
from collections.abc import Iterator, Sequence
from typing import Any

from acp import schema

from agentcli.acp.content import shown
from agentcli.acp.editor import Editor
from agentcli.acp.updates import Updates
from agentcli.events import ROOT, Answer, Question, QuestionKind, SpawnRow
from agentcli.text import money, one_line

_ANSWERS = {
    "allow": Answer(approved=True),
    "allow_edits": Answer(approved=True, allow_edits=True),
    "always": Answer(approved=True, save_rules=True),
}


class Questions:
    def __init__(self, editor: Editor) -> None:
        self.in_thread = asyncio.Event()  # set while a question waits for the next prompt
        self._editor = editor
        self._reply: asyncio.Future[str] | None = None
        self._one_in_thread = asyncio.Lock()

    def take_reply(self, text: str) -> bool:
        """Whether a question in the thread was waiting for this prompt."""
        if not self._reply or self._reply.done():
            return False
        self._reply.set_result(text)
        self.in_thread.clear()
        return True

    async def ask(self, updates: Updates, question: Question) -> Answer:
        who = "The agent" if question.run == ROOT else question.run
        if question.kind is QuestionKind.TEXT:
            ask = self._in_form if self._editor.has_forms else self._in_thread
            text = await ask(f"{who} asks: {question.subject}", question.options)
            return Answer(approved=True, text=text)
        if question.kind is QuestionKind.LIMIT:
            text = f"{who} {question.title}. {question.reason} {question.subject}"
            return Answer(approved=await self._confirm(" ".join(text.split())))
        # All of the subject is in the content, where no editor shortens it.
        details = filter(None, (question.subject, *map(_row, question.rows), question.reason))
        fields = updates.changes(question.run, question.diff)
        fields["content"] = [shown("\n\n".join(details)), *fields.get("content", ())]
        heading = one_line(f"{who} {question.title} {question.subject}", 200)
        options = list(_options(question))
        if question.kind is QuestionKind.TOOL and (call_id := updates.call_at_work(question.run)):
            self._editor.post(schema.ToolCallProgress(tool_call_id=call_id, status="pending"))
            call = schema.ToolCallUpdate(tool_call_id=call_id, title=heading, **fields)
            chosen = await self._editor.permission(call, options)
            if chosen in _ANSWERS:
                self._editor.post(
                    schema.ToolCallProgress(tool_call_id=call_id, status="in_progress")
                )
        else:
            chosen = await self._on_its_own(heading, fields, options)
        offered = {option.option_id for option in options} & _ANSWERS.keys()
        return _ANSWERS[chosen] if chosen in offered else Answer(approved=False)

    async def trust(self, held_back: Sequence[str]) -> bool | None:
        """None if the turn was cancelled instead."""
        text = "\n".join(["Its settings would loosen or run these:", *held_back])
        if self._editor.has_forms:
            return await self._confirm(f"Trust this folder? {text}")
        options = [
            schema.PermissionOption(option_id="always", name="Trust it", kind="allow_always"),
            schema.PermissionOption(option_id="refuse", name="Go on without", kind="reject_once"),
        ]
        chosen = await self._on_its_own("Trust this folder?", {"content": [shown(text)]}, options)
        return None if chosen is None else chosen == "always"

    async def _confirm(self, text: str) -> bool:
        """Not as a permission, which an editor may be set to grant by itself, without end."""
        if self._editor.has_forms:
            field = schema.ElicitationStringPropertySchema(title="Choose", enum=["Yes", "No"])
            return (await self._editor.form(text, {"choice": field})).get("choice") == "Yes"
        reply = await self._in_thread(f"{text} Reply yes to go on. Anything else stops here.", ())
        return reply.strip(" .!").lower() in ("yes", "y")

    async def _on_its_own(
        self, title: str, fields: dict[str, Any], options: Sequence[schema.PermissionOption]
    ) -> str | None:
        """The protocol asks only about tool calls, so the question becomes one."""
        call_id, chosen = self._editor.new_id(), None
        fields |= {"tool_call_id": call_id, "title": title, "kind": "other", "status": "pending"}
        self._editor.post(schema.ToolCallStart(**fields))
        try:
            chosen = await self._editor.permission(schema.ToolCallUpdate(**fields), options)
            return chosen
        finally:
            status: schema.ToolCallStatus = "completed" if chosen in _ANSWERS else "failed"
            self._editor.post(schema.ToolCallProgress(tool_call_id=call_id, status=status))

    async def _in_form(self, text: str, options: Sequence[str]) -> str:
        field = schema.ElicitationStringPropertySchema
        fields = {"answer": field(title="In your own words" if options else "Answer")}
        if options:
            fields = {"choice": field(title="Choose", enum=list(options))} | fields
        filled = await self._editor.form(text, fields)
        return ". ".join(str(filled[name]) for name in fields if filled.get(name))

    async def _in_thread(self, text: str, options: Sequence[str]) -> str:
        """An editor without forms takes words only as a prompt, so the turn ends for one."""
        async with self._one_in_thread:
            self._editor.say("\n".join([text, *(f"- {option}" for option in options)]))
            self._reply = asyncio.get_running_loop().create_future()
            self.in_thread.set()
            try:
                return await self._reply
            finally:
                self.in_thread.clear()


def _options(question: Question) -> Iterator[schema.PermissionOption]:
    yield schema.PermissionOption(option_id="allow", name="Allow", kind="allow_once")
    if any({"edit_file", "write_file"} & set(row.tools) for row in question.rows):
        name = "Allow, and let them edit"
        yield schema.PermissionOption(option_id="allow_edits", name=name, kind="allow_once")
    if question.rules:
        name = f"Always allow {', '.join(question.rules)}"
        yield schema.PermissionOption(option_id="always", name=name, kind="allow_always")
    yield schema.PermissionOption(option_id="refuse", name="Refuse", kind="reject_once")


def _row(row: SpawnRow) -> str:
    where = ", in a worktree" if row.worktree else ""
    lines = (
        f"{row.agent} on {row.model}, up to {money(row.max_cost)}{where}",
        *row.members,
        f"Goal: {row.goal}",
        row.context and f"Context: {row.context}",
        row.verify and f"Then runs: {row.verify}",
        f"Tools: {', '.join(row.tools) or 'none'}",
    )
    return "\n".join(filter(None, lines))
