"""Opening a session: finding its rows, its config and its model, and making its root run."""

import time
from pathlib import Path

from msgspec.structs import replace

from agentcli.config.installed import one_look
from agentcli.config.layers import merge
from agentcli.config.load import load_config
from agentcli.config.options import Options
from agentcli.config.schema import Config
from agentcli.errors import NoModelError, UsageError
from agentcli.events import RunKind, Status
from agentcli.profiles.profile import MAIN, Profile
from agentcli.runtime import course, roster
from agentcli.runtime.record import Plan, Record
from agentcli.runtime.run import Run
from agentcli.runtime.stored import resume
from agentcli.runtime.tree import Tree
from agentcli.store.database import Store
from agentcli.store.journal import Journal

# Options that a resumed session keeps unless they are given again. Approvals are not among them.
KEPT = ("model", "small_model", "agent", "mode", "scheduler", "limits", "wrappers")


async def open_tree(options: Options, *, interactive: bool, with_model: bool = True) -> Tree:
    """Without a model, a stored session's work can be seen and settled, but no run may start."""
    options = replace(options, folder=options.folder.resolve())
    store = await Store.open()
    try:
        journal = await _journal(store, options)
    except BaseException:
        await store.close()
        raise
    try:
        if not with_model and not journal.folder.is_dir():
            raise UsageError(
                f"The folder of session {journal.id}, {journal.folder}, is gone. Put it back, or "
                "resume the session in the folder that has taken its place."
            )
        options = _with_kept_settings(options, journal)
        with one_look():
            config = await _config(options) if with_model else load_config(options)
            tree = Tree(config, options, journal, course.work, interactive=interactive)
        chosen = "model" in options.overrides
        if journal.title:
            await resume.restore(tree)
            if with_model:
                plan = _root_plan(tree, model_chosen=chosen)
                tree.root.amend(**{name: getattr(plan, name) for name in plan.__struct_fields__})
            await resume.settle_leftovers(tree)
            journal.save_session()
        else:
            plan, now = _root_plan(tree, model_chosen=chosen), time.time()
            Run(tree, Record(number=0, parent=None, plan=plan, started_at=now))
            tree.root.record.status = Status.COMPLETED
    except BaseException:
        await journal.close()
        raise
    return tree


async def _journal(store: Store, options: Options) -> Journal:
    if options.resume:
        return await Journal.find(store, options.resume)
    if not options.continue_last:
        return Journal.new(store, options.folder, options.new_id)
    if latest := await store.sessions(options.folder, limit=1):
        return await Journal.find(store, latest[0].id)
    raise UsageError(f"There is no session in {options.folder} to continue. Start one first.")


def _with_kept_settings(options: Options, journal: Journal) -> Options:
    """A session goes on in its own folder, so that cron can resume it from anywhere."""
    overrides = merge(journal.settings, options.overrides)
    journal.settings = {key: overrides[key] for key in KEPT if key in overrides}
    if denied := overrides.get("permissions", {}).get("deny"):
        journal.settings["permissions"] = {"deny": list(dict.fromkeys(denied))}
    if Path(journal.folder).is_dir():
        options = replace(options, folder=journal.folder)
    journal.folder = options.folder
    return replace(options, overrides=overrides)


async def _config(options: Options) -> Config:
    config = load_config(options)
    if config.model:
        return config
    if config.models:
        return replace(config, model=next(iter(config.models)))
    from agentcli.models.discover import find_model

    if found := await find_model():
        return load_config(replace(options, overrides=merge(found, options.overrides)))
    raise NoModelError(
        "No model is set up. Set a provider's key (such as ANTHROPIC_API_KEY), start Ollama or "
        "LM Studio, or pass --model local to download a small model and run it on this machine."
    )


def _root_plan(tree: Tree, *, model_chosen: bool) -> Plan:
    config, limits = tree.config, tree.config.limits
    profile = tree.catalog.find(config.agent or MAIN)
    if not isinstance(profile, Profile):
        names = ", ".join(tree.catalog.profiles)
        raise UsageError(f"{profile.name} is a team, and the chat needs a profile: {names}.")
    roster.check_names(config.tools.disable, "tools.disable")
    for hook in (*config.hooks.before_tool, *config.hooks.after_tool):
        roster.check_names(hook.tools, "hooks")
    roster.check_names(config.tools.enable, "tools.enable")
    roster.check_names(profile.denied_tools, f"{profile.source}: deny_tools")
    models = ("main",) if model_chosen else profile.models or ("main",)
    return Plan(
        kind=RunKind.CHAT,
        agent=profile.name,
        goal="",
        title="Chat",
        models=tuple(tree.models.resolve(name).name for name in models),
        read_only=profile.read_only,
        max_turns=limits.chat_turns,
        max_cost=limits.session_cost,
        max_tokens=limits.session_tokens,
        max_seconds=None,
        scheduler=config.scheduler,
    )
