"""`agentcli doctor`: what works here, and what to do about whatever does not."""

import asyncio
import subprocess
import sys
from collections.abc import AsyncIterator, Iterator
from pathlib import Path

import msgspec

from agentcli.cli.checkup import Finding, check_models, fault, fine, warning
from agentcli.cli.failures import Exit
from agentcli.cli.streams import out, out_json
from agentcli.config.command import own_command
from agentcli.config.home import config_dir
from agentcli.config.layers import config_file
from agentcli.config.load import load_config
from agentcli.config.options import Options
from agentcli.config.places import settings_dir
from agentcli.config.schema import Config
from agentcli.config.trust import untrusted
from agentcli.errors import AgentError
from agentcli.policy.gate import Gate
from agentcli.profiles.catalog import load_catalog
from agentcli.profiles.instructions import project_instructions
from agentcli.runtime.roster import check_names
from agentcli.store.database import Store
from agentcli.text import count, listing
from agentcli.workspace import ripgrep
from agentcli.workspace.sandbox import sandbox_problem

_INSTALL = "brew install" if sys.platform == "darwin" else "apt install"


def run_doctor(options: Options, *, offline: bool, as_json: bool) -> Exit:
    async def gather() -> list[Finding]:
        findings = []
        async for finding in _findings(options, offline=offline):
            findings.append(finding)
            if not as_json:
                text = finding.text.replace("\n", "\n" + " " * 18)
                out(f"{finding.result:7} {finding.check:9} {text}")
        return findings

    findings = asyncio.run(gather())
    if as_json:
        out_json(msgspec.to_builtins(findings))
    return Exit.FAILED if any(each.result == "fault" for each in findings) else Exit.COMPLETED


async def _findings(options: Options, *, offline: bool) -> AsyncIterator[Finding]:
    """A fault in one check keeps none of the others from running, unless they need it."""
    config = None
    try:
        config = load_config(options)
        for finding in _settings(config, options):
            yield finding
    except AgentError as error:
        yield fault("config", str(error))
    yield await _database()
    yield _ripgrep()
    yield _git()
    problem = await sandbox_problem()
    yield (
        warning("sandbox", f"{problem}\nUntil then, auto mode asks before commands.")
        if problem
        else fine("sandbox", "It starts.")
    )
    if config is None:
        yield warning("models", "Not checked. Mend the config first.")
        return
    async for finding in check_models(config, offline=offline):
        yield finding


def _settings(config: Config, options: Options) -> Iterator[Finding]:
    folder = options.folder
    Gate(config, options)  # it parses every rule
    check_names((*config.tools.disable, *config.tools.enable), "tools")
    project_instructions(folder)
    catalog = load_catalog(config, folder)
    catalog.find(config.agent or "main")
    if config.theme:
        from agentcli.tui.themes import load_palette

        load_palette(config.theme)
    files = [config_file(home) for home in (config_dir(), settings_dir(folder)) if home]
    read = ", ".join(str(file) for file in files if file.exists())
    yield fine("config", read or "There is no file, so the defaults hold.")
    if held := untrusted(folder):
        heading = "These are held back. Read them, then pass --trust or say yes in the chat:"
        yield warning("trust", "\n".join([heading, *held]))
    agents = catalog.profiles | catalog.teams
    if faulty := [name for name, agent in agents.items() if agent.problems]:
        advice = f"`{own_command()} agents` says what is wrong with {listing(faulty)}."
        yield warning("profiles", advice)
    else:
        yield fine("profiles", f"{count(len(catalog.profiles), 'profile')} load.")


async def _database() -> Finding:
    try:
        async with Store.opened() as store:
            return fine("database", str(store.path))
    except AgentError as error:
        return fault("database", str(error))


def _ripgrep() -> Finding:
    try:
        return fine("ripgrep", _version(ripgrep.program()))
    except (AgentError, OSError, subprocess.SubprocessError):
        advice = f"Install agentcli again, which brings it, or run `{_INSTALL} ripgrep`."
        return fault("ripgrep", f"`rg` is missing or does not run, so no search works. {advice}")


def _git() -> Finding:
    try:
        return fine("git", _version("git"))
    except (OSError, subprocess.SubprocessError):
        needs = "Undo, diffs and worktrees need it."
        return fault("git", f"`git` is missing or does not run. {needs} Run `{_INSTALL} git`.")


def _version(program: str | Path) -> str:
    said = subprocess.check_output(
        [program, "--version"], stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL, timeout=10
    )
    return said.decode(errors="replace").partition("\n")[0]
