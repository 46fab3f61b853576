"""Using a skill or a command: the model with a tool, the person with `/name`."""

import os
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

from msgspec.structs import replace

from agentcli.config.check import suggest
from agentcli.config.home import project_root
from agentcli.config.installed import Kind
from agentcli.config.translate import Ruling, literal
from agentcli.errors import AgentError, ToolError
from agentcli.events import Status
from agentcli.messages import Message, Role
from agentcli.policy.places import is_secret
from agentcli.profiles.skills import Skill
from agentcli.profiles.template import expand
from agentcli.runtime.call import Call
from agentcli.runtime.commands import RuntimeCommand
from agentcli.runtime.context.attachments import attach_mentions
from agentcli.runtime.context.library import usable_skills
from agentcli.runtime.inbox import Letter
from agentcli.runtime.record import Ending
from agentcli.runtime.run import Run
from agentcli.text import one_line
from agentcli.tools.tool import Effect, Result, tool

MAX_COMMANDS = 50  # in one prompt
MAX_FILES = 500  # of one skill, that can be read without a question


@tool(Effect.CHANGE)
async def use_skill(call: Call, name: str, arguments: str = "") -> Result:
    """Load a skill's instructions, before a task that it fits."""
    skills = {skill.name: skill for skill in usable_skills(call.run.tree.catalog)}
    if (skill := skills.get(name.strip().lstrip("/").lower())) is None:
        raise ToolError(f"There is no skill `{name}` for you. {suggest(name, skills)}")
    text, _ = await _carry_out(call.run, skill, arguments, may_run="bash" in call.tools)
    if skill.agent:
        text = f"This skill is for a subagent. Spawn {skill.agent} with it as the goal:\n{text}"
    if len(data := text.encode()) > call.max_bytes:
        text = data[: call.max_bytes].decode(errors="ignore")
        text += f"\n[Cut here. The rest is in {skill.file.real}.]"
    return Result(text, skill.name)


async def follow_commands(run: Run, letters: Sequence[Letter], *, may_run: bool) -> None:
    """Put the prompt of each `/name` that the person wrote after their message."""
    written = [letter.persons_words for letter in letters if letter.by_person]
    if written:
        run.skill_rules = ()
    for skill, arguments in filter(None, map(run.tree.catalog.command_in, written)):
        try:
            text, prose = await _carry_out(run, skill, arguments, may_run=may_run)
        except AgentError as error:
            why = f"/{skill.name} was not carried out. {error.fact}"
            run.history.note(why)
            raise Ending(Status.FAILED, why) from None
        text = f"[agentcli] The user's /{skill.name} stands for this. Carry it out.\n{text}"
        run.history.add(Message(Role.NOTE, run.tree.clean(text), summary=f"used /{skill.name}"))
        await attach_mentions(run, [replace(letters[0], typed=prose, by_person=True)])


def preloaded(run: Run) -> list[str]:
    """The skills that a profile starts with. Their commands are not run."""
    skills = {skill.name: skill for skill in usable_skills(run.tree.catalog)}
    named = [skills[name.lower()] for name in run.profile.skills if name.lower() in skills]
    return [f"# Skill: {each.name}\n{_place(each)}{each.file.prompt()}" for each in named]


async def _carry_out(run: Run, skill: Skill, arguments: str, *, may_run: bool) -> tuple[str, str]:
    """Its whole text, and the part of that which no command printed."""
    root = project_root(run.tree.folder)
    variables = {"CLAUDE_PROJECT_DIR": str(root), "CLAUDE_SESSION_ID": run.tree.journal.id}
    pieces = expand(skill, arguments, variables)
    commands = [piece.text for piece in pieces if piece.is_command]
    if commands and not may_run:
        raise ToolError(f"It runs `{one_line(commands[0], 60)}`, and this agent has no bash.")
    if len(commands) > MAX_COMMANDS:
        raise ToolError(f"{skill.file.path} runs more than {MAX_COMMANDS} commands.")
    before = run.skill_rules
    run.skill_rules = tuple(dict.fromkeys((*before, *skill.rules)))
    texts = []
    try:
        for piece in pieces:
            texts.append(
                await _output(run, piece.text, len(commands)) if piece.is_command else piece.text
            )
    except BaseException:
        run.skill_rules = before
        raise
    run.skill_files = tuple(dict.fromkeys((*run.skill_files, *_own_files(skill, root))))
    prose = " ".join(piece.text for piece in pieces if not piece.is_command)
    return _place(skill) + "".join(texts), prose


async def _output(run: Run, command: str, siblings: int) -> str:
    call = RuntimeCommand(run)
    call.siblings = siblings
    result = await call.execute(command)
    return result.text.removesuffix("[Exit code 0]").rstrip("\n")


def _place(skill: Skill) -> str:
    is_skill = skill.file.kind is Kind.SKILL
    return f"Its files are in {Path(skill.file.real).parent}.\n" if is_skill else ""


def _own_files(skill: Skill, root: Path) -> list[Ruling]:
    """Lets the references of a skill outside the project be read, but none of its secrets."""
    folder = Path(skill.file.real).parent
    if skill.file.kind is not Kind.SKILL or folder.is_relative_to(root):
        return []
    if Path(skill.file.path).is_symlink():  # then the folder around the file is not the skill's
        return []
    paths = (f"{up}/{name}" for up, _, names in os.walk(folder) for name in names)
    return [
        ("allow", f"read_file({literal(path)})")
        for path in islice(paths, MAX_FILES)
        if not is_secret(path) and not Path(path).is_symlink()
    ]
