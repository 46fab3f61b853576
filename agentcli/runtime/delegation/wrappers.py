"""Tools that have the small model read in the caller's place, so that only a digest comes back."""

import re
from contextlib import suppress

from agentcli.errors import ToolError
from agentcli.policy.action import Access, Action
from agentcli.runtime.call import Call
from agentcli.runtime.delegation.digest import FILE_TOOLS, WEB_TOOLS, Errand, Material, digest
from agentcli.text import count
from agentcli.tools import content
from agentcli.tools.search import glob, grep
from agentcli.tools.tool import NOTE_BYTES, Effect, Result, tool
from agentcli.tools.web import fetch, search

SMALL_LINES = 200  # fewer are cheaper to read than to have digested
MAX_MATERIAL = 8_000_000  # bytes
SEARCH_PAGES = 5

_CODE_WORD = re.compile(r"`([^`\n]{3,60})`|\b(\w+_\w+|[A-Za-z][a-z]+[A-Z]\w+)\b")


@tool(Effect.READ)
async def agentic_read_file(call: Call, path: str, question: str) -> Result:
    """Have a cheap model read a large file and answer, with checked lines quoted. Prefer it to
    read_file past 200 lines; do not re-read.
    """
    errand = Errand(call, "agentic_read_file", question, ("read_file",), turns=1)
    file = None
    if (served := await call.internal_file(path)) is not None:
        name, data = path, served.encode()
    else:
        file = call.workspace.resolve(path)
        name = content.shown(call, file)
        await call.permit(Action("read_file", Access.READ, str(file)))
        try:
            data = await call.workspace.read(file)
        except (FileNotFoundError, NotADirectoryError):
            raise content.missing(name) from None
        content.require_text(name, data)
    if len(data) > MAX_MATERIAL:
        raise ToolError(f"{name} is over {MAX_MATERIAL:,} bytes. Search it with agentic_grep.")
    lines = data.decode("utf-8-sig", "replace").removesuffix("\n").split("\n")
    text = "\n".join(f"{n}\t{line.rstrip(chr(13))}" for n, line in enumerate(lines, 1))
    small = _is_small(call, text)
    if file:
        (call if small else errand).trail.saw(str(file), 1, len(lines))
    if small:
        if file:
            call.trail.versions[str(file)] = content.digest(data)
        return Result(text, count(len(lines), "line"))
    result = await digest(errand, Material(f"the file {name}, with line numbers", text))
    if file and not result.failed:
        call.run.just_read.add(file)
        call.run.digested[file] = content.digest(data)
    return result


@tool(Effect.READ)
async def agentic_fetch_url(call: Call, url: str, question: str) -> Result:
    """Have a cheap model read a web page and answer. Prefer it to fetch_url."""
    errand = Errand(call, "agentic_fetch_url", question, ("fetch_url",), turns=1)
    document = await fetch.fetch(errand, url)
    if _is_small(call, document.text, reserved=NOTE_BYTES + len(fetch.source(url, document))):
        return fetch.page(url, document, 0, call.max_bytes)
    if len(document.text.encode()) > MAX_MATERIAL:
        raise ToolError(f"{url} is over {MAX_MATERIAL:,} bytes. Find a smaller page.")
    return await digest(errand, Material(f"the web page {document.url}", document.text))


@tool(Effect.READ)
async def agentic_grep(call: Call, pattern: str, question: str, path: str = ".") -> Result:
    """Have a cheap model search, read around the matches and answer, with checked lines quoted."""
    tools = ("grep",) if "read_file" in call.run.profile.denied_tools else ("grep", "read_file")
    errand = Errand(call, "agentic_grep", question, tools, turns=3)
    found = await _search(errand, pattern, path)
    return await digest(errand, Material(f"what grep finds for {pattern!r} in {path}", found))


@tool(Effect.READ)
async def agentic_research(call: Call, question: str) -> Result:
    """Have a cheap model look into one question in the project or on the web."""
    own = {name.removeprefix("agentic_") for name in call.tools}
    kinds = [kind for kind in (FILE_TOOLS, WEB_TOOLS) if own.intersection(kind)]
    tools = tuple(name for kind in kinds or (FILE_TOOLS, WEB_TOOLS) for name in kind)
    tools = tuple(name for name in tools if name not in call.run.profile.denied_tools)
    if "grep" in tools:
        tools += ("find_symbol",)
    errand = Errand(call, "agentic_research", question, tools, turns=5)
    start = Material("nothing yet", "")
    if "grep" in tools:
        names = "|".join(re.escape(a or b) for a, b in _CODE_WORD.findall(question)[:8])
        with suppress(ToolError):  # it can still look for itself
            if names:
                found = await grep.function(errand, names)
                start = Material("what grep finds for the names in the question", found.text)
            else:
                start = Material("the project's files", (await glob.function(errand, "*")).text)
    elif "web_search" in tools:
        with suppress(ToolError):
            found = await search.web_search.function(errand, question)
            start = Material("what a web search finds for the question", found.text)
    return await digest(errand, start)


async def _search(errand: Errand, pattern: str, path: str) -> str:
    rows: list[str] = []
    for page in range(SEARCH_PAGES):
        result = await grep.function(errand, pattern, path, offset=len(rows))
        rows += result.text.split("\n")
        if "offset=" not in rows[-1] or not result.summary.endswith("and more"):
            break
        if page + 1 < SEARCH_PAGES:
            rows.pop()
    return "\n".join(rows)


def _is_small(call: Call, text: str, reserved: int = 0) -> bool:
    room = min(call.max_bytes - reserved, 20_000)
    return text.count("\n") < SMALL_LINES and len(text.encode()) <= room
