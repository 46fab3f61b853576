"""Every key of config.yaml, with its default. The text under a key is its line in the manual."""

from enum import StrEnum
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, field

Count = Annotated[int, Meta(ge=1)]
Amount = Annotated[float, Meta(gt=0)]
Rate = Annotated[float, Meta(ge=0)]


class Section(Struct, frozen=True, forbid_unknown_fields=True):
    pass


class Scheduler(StrEnum):
    """From the one that allows most to the one that allows least."""

    DEFAULT = "default"
    SLEEP = "sleep"
    EXIT_ON_DEFER = "exit_on_defer"
    NONE = "none"


class PriceConfig(Section, frozen=True):
    input: Rate
    """Dollars a million input tokens."""
    output: Rate
    """Dollars a million output tokens."""
    cached_input: Rate | None = None
    """For input read from a cache. Unset, as `input`."""
    cache_write: Rate | None = None
    """For input written to a cache. Unset, as `input`, or 1.25 times that for Claude."""


class ModelConfig(Section, frozen=True):
    id: str
    """`provider/model`. With a `base_url`, the server's own name for the model will do."""
    base_url: str | None = None
    """Where to send requests. Redirects are not followed on the direct route."""
    api_key_env: str | None = None
    """The variable that holds the key. Unset, `PROVIDER_API_KEY`."""
    context_tokens: Count | None = None
    """The window. Under 16,000, the model gets a short prompt and few tools."""
    max_output_tokens: Count | None = None
    """The output limit of a call. Unset, 16,000, or a quarter of the window if less."""
    price: PriceConfig | None = None
    """Flat rates, in place of those in litellm's table."""
    route: Literal["direct", "litellm", "local"] | None = None
    """In place of the route that `id` implies."""
    tool_calls: Literal["native", "text"] | None = None
    """`text` describes the tools in the prompt, and reads `<tool_call>` tags from the reply."""
    max_concurrent: Count | None = None
    """Calls at once; more wait. Unset, one for Ollama and otherwise any number."""
    reasoning_effort: str | None = None
    """`none`, `minimal`, `low`, `medium`, `high`, `xhigh` or `max`. If the model refuses it, the
    next towards the middle is used, and you are told."""
    sees_images: bool | None = None
    """Whether to send images. Unset, as litellm's table says, else no."""
    headers: dict[str, str] = {}
    """Extra HTTP headers."""


class Limits(Section, frozen=True):
    max_depth: Annotated[int, Meta(ge=0)] = 2
    """Levels of subagents."""
    max_running: Count = 16
    """Subagents at work at once; the rest queue."""
    max_agents: Annotated[int, Meta(ge=0)] = 200
    """Subagents spawned for one prompt."""
    session_cost: Amount = 20.0
    """Dollars, for the chat and all its subagents."""
    session_tokens: Count = 10_000_000
    """The same in tokens, for models whose price is unknown."""
    chat_turns: Count = 200
    """The chat's model calls for one prompt."""
    max_turns: Count = 100
    """A subagent's model calls for one prompt or wake."""
    max_cost: Amount = 3.0
    """Dollars, for a subagent and all below it."""
    max_tokens: Count = 2_000_000
    """The same in tokens, for models whose price is unknown."""
    max_seconds: Amount = 1800.0
    """A subagent's time at work, without waits or sleep."""


class ToolSwitches(Section, frozen=True):
    disable: tuple[str, ...] = ()
    """Tools to turn off. A wrapper keeps those that it reads with."""
    enable: tuple[str, ...] = ()
    """Tools that are off by default, for the agents that may spawn."""


class Permissions(Section, frozen=True):
    allow: tuple[str, ...] = ()
    """Rules for what runs without asking."""
    ask: tuple[str, ...] = ()
    """Rules for what asks. They beat `allow`."""
    deny: tuple[str, ...] = ()
    """Rules for what is refused. They beat both."""


class ModeConfig(Section, frozen=True):
    edits: Literal["ask", "run", "no"] = "ask"
    """What happens to edits in the project."""
    commands: Literal["ask", "sandbox", "read_only"] = "ask"
    """What happens to commands that are not read-only."""
    spawn: Literal["any", "read_only", "none"] | tuple[str, ...] = "any"
    """Who may be spawned. It can also be a list of profiles."""
    approve_spawns: bool = True
    """Whether a spawn asks first."""


MODES = {
    "agent": ModeConfig(),
    "edit": ModeConfig(edits="run"),
    "auto": ModeConfig(edits="run", commands="sandbox", approve_spawns=False),
    "plan": ModeConfig(edits="no", commands="read_only", spawn="read_only"),
    "ask": ModeConfig(edits="no", commands="read_only", spawn="none"),
}


class WrapperConfig(Section, frozen=True):
    model: str | None = None
    """The model that it runs on. Unset, the small one."""
    max_turns: Count | None = None
    """Its model calls at most."""


class Wrappers(Section, frozen=True):
    enabled: bool = True
    """Whether agents have the wrappers."""
    agentic_read_file: WrapperConfig = field(default_factory=WrapperConfig)
    """This wrapper's own settings."""
    agentic_fetch_url: WrapperConfig = field(default_factory=WrapperConfig)
    """Likewise."""
    agentic_grep: WrapperConfig = field(default_factory=WrapperConfig)
    """Likewise."""
    agentic_research: WrapperConfig = field(default_factory=WrapperConfig)
    """Likewise."""
    approve_bare_reads_over_lines: Count | None = None
    """A plain read of more lines than this asks first."""


class Web(Section, frozen=True):
    searxng_url: Annotated[str, Meta(pattern=r"^https?://[^\s@?#]+$")] | None = None
    """A SearXNG server to search with, in place of public engines."""


class WorktreeConfig(Section, frozen=True):
    include: tuple[str, ...] = ()
    """Ignored paths to bring along, as globs from the top of the repository."""
    setup: str = ""
    """A command that is run in each new worktree, outside the sandbox."""


class TeamConfig(Section, frozen=True):
    members: Annotated[tuple[str, ...], Meta(min_length=1)]
    """Profiles or teams."""
    mode: Literal["parallel", "sequential"] = "parallel"
    """Whether they work side by side or in turn."""
    description: str = ""
    """What a parent reads when it chooses whom to spawn."""


class ServerConfig(Section, frozen=True):
    """An MCP server: a program to start, or an address."""

    command: str = ""
    """A program to speak to on stdio. It runs in the session's folder."""
    args: tuple[str, ...] = ()
    """Its arguments."""
    env: dict[str, str] = {}
    """Added to your environment, from which the model keys are taken out."""
    url: str = ""
    """A server on streamable HTTP."""
    headers: dict[str, str] = {}
    """Sent with each request to it."""
    type: Literal["stdio", "http", "sse"] | None = None
    """Needed only for `sse`, the older transport."""
    disabled: bool = False
    """Keeps it from starting."""
    start_seconds: Amount = 30.0
    """The time that it has to start."""
    max_seconds: Amount = 300.0
    """The time for one call."""


class Hook(Section, frozen=True):
    command: str
    """It is run in bash, in the run's folder."""
    max_seconds: Amount = 60.0
    """Past this it has failed."""


class EndHook(Hook, frozen=True):
    agents: tuple[str, ...] = ()
    """The profiles that it is for. Unset, all."""


class ToolHook(Hook, frozen=True):
    tools: tuple[str, ...] = ()
    """The tools that it is for. Unset, all."""


class Hooks(Section, frozen=True):
    before_tool: tuple[ToolHook, ...] = ()
    """Commands that can block a call."""
    after_tool: tuple[ToolHook, ...] = ()
    """Commands that follow a call, with the same keys."""
    run_end: tuple[EndHook, ...] = ()
    """Commands for when a run ends."""


class Config(Section, frozen=True):
    model: str | None = None
    """A name under `models`, a litellm id, or `local`. Unset, one is found at launch."""
    small_model: str | None = None
    """For wrappers and `explore`. Unset, the provider's cheap model, else `model`."""
    models: dict[str, ModelConfig] = {}
    """Named [models](models.md)."""
    agent: str | None = None
    """The chat's own [profile](profiles.md). Unset, `main`."""
    mode: str = "agent"
    """`agent`, `edit`, `auto`, `plan`, `ask`, or a name under `modes`."""
    modes: dict[str, ModeConfig] = {}
    """Your own [modes](permissions.md#modes)."""
    scheduler: Scheduler = Scheduler.DEFAULT
    """What [`schedule_next_turn`](delegation.md#monitor) does."""
    theme: str | None = None
    """A [theme](chat.md#themes)'s name."""
    limits: Limits = field(default_factory=Limits)
    """A profile or a model's spawn can lower a subagent's, and never raise them."""
    tools: ToolSwitches = field(default_factory=ToolSwitches)
    """Switches for [tools](tools.md), by name."""
    permissions: Permissions = field(default_factory=Permissions)
    """Lists of [rules](permissions.md#rules)."""
    pass_env: tuple[str, ...] = ()
    """Variables that hold keys, and that commands may see all the same."""
    wrappers: Wrappers = field(default_factory=Wrappers)
    """The tools that [read on the small model](cost.md#wrappers)."""
    web: Web = field(default_factory=Web)
    """For [searching](web-and-data.md#searching)."""
    worktree: WorktreeConfig = field(default_factory=WorktreeConfig)
    """What a new [worktree](changes.md#worktrees) gets."""
    mcp_servers: dict[str, ServerConfig] = {}
    """[MCP servers](mcp.md), each a program to start or an address."""
    hooks: Hooks = field(default_factory=Hooks)
    """Lists of [hooks](hooks.md)."""
    show_full_code_output: bool = False
    """Show a parent the code blocks that its subagent also wrote to files."""
    agents: dict[str, dict[str, Any]] = {}
    """Profiles by name, with [the keys of their front matter](profiles.md#keys)."""
    teams: dict[str, TeamConfig] = {}
    """Named [teams](profiles.md#teams)."""
    toolsets: tuple[dict[str, Any], ...] = ()
    """The [toolsets](profiles.md#the-subagent-toolset) of the chat's own profile."""
