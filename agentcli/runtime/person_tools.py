"""The tools that speak to the person: a question, and the list of what is to be done."""

from agentcli.errors import ToolError
from agentcli.events import Question, QuestionKind, Todo
from agentcli.runtime.call import Call
from agentcli.tools.tool import Effect, Result, tool

MAX_OPTIONS = 9
MAX_ITEMS = 100


@tool(Effect.CHANGE)
async def ask_user(call: Call, question: str, options: tuple[str, ...] = ()) -> Result:
    """Ask the user what only they can decide, and wait for the answer."""
    if not question.strip() or len(options) > MAX_OPTIONS:
        raise ToolError(f"Give a question, and {MAX_OPTIONS} options at most.")
    asked = Question(0, call.run.id, QuestionKind.TEXT, "asks", question, options=options)
    answer = await call.run.tree.desk.ask(call.run, asked, call_id=call.request.id)
    if answer.text.strip():
        return Result(f"The user answered: {answer.text}", "answered")
    return Result("The user chose not to answer. Decide yourself, and say so.", "no answer")


@tool(Effect.CHANGE)
async def todo(call: Call, items: tuple[Todo, ...]) -> Result:
    """Set the checklist that the user sees, for work of several steps. Send all of it each time."""
    if len(items) > MAX_ITEMS:
        raise ToolError(f"A list holds {MAX_ITEMS} items at most. Group them.")
    call.run.record.todo = items
    call.run.publish()
    done = f"{sum(item.status == 'done' for item in items)} of {len(items)} done"
    return Result(f"{done}.", done)
