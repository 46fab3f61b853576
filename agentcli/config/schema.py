"""Every key of config.yaml, with its default."""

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
    """Dollars a million tokens."""

    input: Rate
    output: Rate
    cached_input: Rate | None = None
    cache_write: Rate | None = None


class ModelConfig(Section, frozen=True):
    id: str
    base_url: str | None = None
    api_key_env: str | None = None
    context_tokens: Count | None = None
    max_output_tokens: Count | None = None
    price: PriceConfig | None = None
    route: Literal["direct", "litellm", "local"] | None = None
    tool_calls: Literal["native", "text"] | None = None
    max_concurrent: Count | None = None
    reasoning_effort: str | None = None
    sees_images: bool | None = None
    headers: dict[str, str] = {}


class Limits(Section, frozen=True):
    max_depth: Annotated[int, Meta(ge=0)] = 2
    max_running: Count = 16
    max_agents: Annotated[int, Meta(ge=0)] = 200
    session_cost: Amount = 20.0
    session_tokens: Count = 10_000_000  # bounds models whose price is unknown
    chat_turns: Count = 200
    max_turns: Count = 100
    max_cost: Amount = 3.0
    max_tokens: Count = 2_000_000  # bounds models whose price is unknown
    max_seconds: Amount = 1800.0


class ToolSwitches(Section, frozen=True):
    disable: tuple[str, ...] = ()
    enable: tuple[str, ...] = ()


class Permissions(Section, frozen=True):
    allow: tuple[str, ...] = ()
    ask: tuple[str, ...] = ()
    deny: tuple[str, ...] = ()


class ModeConfig(Section, frozen=True):
    """A permission mode. `spawn` is `any`, `read_only`, `none` or a list of profiles."""

    edits: Literal["ask", "run", "no"] = "ask"
    commands: Literal["ask", "sandbox", "read_only"] = "ask"
    spawn: Literal["any", "read_only", "none"] | tuple[str, ...] = "any"
    approve_spawns: bool = True


MODES = {
    "agent": ModeConfig(),
    "edit": ModeConfig(edits="run"),
    "auto": ModeConfig(edits="run", commands="sandbox", approve_spawns=False),
    "plan": ModeConfig(edits="no", commands="read_only", spawn="read_only"),
    "ask": ModeConfig(edits="no", commands="read_only", spawn="none"),
}


class WrapperConfig(Section, frozen=True):
    model: str | None = None
    max_turns: Count | None = None


class Wrappers(Section, frozen=True):
    enabled: bool = True
    agentic_read_file: WrapperConfig = field(default_factory=WrapperConfig)
    agentic_fetch_url: WrapperConfig = field(default_factory=WrapperConfig)
    agentic_grep: WrapperConfig = field(default_factory=WrapperConfig)
    agentic_research: WrapperConfig = field(default_factory=WrapperConfig)
    approve_bare_reads_over_lines: Count | None = None


class Web(Section, frozen=True):
    searxng_url: Annotated[str, Meta(pattern=r"^https?://[^\s@?#]+$")] | None = None


class WorktreeConfig(Section, frozen=True):
    include: tuple[str, ...] = ()  # ignored paths to bring along, as globs from the top
    setup: str = ""  # a command that is run in each new worktree


class TeamConfig(Section, frozen=True):
    members: Annotated[tuple[str, ...], Meta(min_length=1)]
    mode: Literal["parallel", "sequential"] = "parallel"
    description: str = ""


class ServerConfig(Section, frozen=True):
    """An MCP server: a program to start, or an address."""

    command: str = ""
    args: tuple[str, ...] = ()
    env: dict[str, str] = {}
    url: str = ""
    headers: dict[str, str] = {}
    type: Literal["stdio", "http", "sse"] | None = None  # only `sse` cannot be told from the rest
    disabled: bool = False
    start_seconds: Amount = 30.0
    max_seconds: Amount = 300.0  # for one call


class Hook(Section, frozen=True):
    command: str
    max_seconds: Amount = 60.0


class EndHook(Hook, frozen=True):
    agents: tuple[str, ...] = ()  # the profiles that it is for; none is all


class ToolHook(Hook, frozen=True):
    tools: tuple[str, ...] = ()  # likewise


class Hooks(Section, frozen=True):
    before_tool: tuple[ToolHook, ...] = ()
    after_tool: tuple[ToolHook, ...] = ()
    run_end: tuple[EndHook, ...] = ()


class Config(Section, frozen=True):
    model: str | None = None
    small_model: str | None = None
    models: dict[str, ModelConfig] = {}
    agent: str | None = None
    mode: str = "agent"
    modes: dict[str, ModeConfig] = {}
    scheduler: Scheduler = Scheduler.DEFAULT
    theme: str | None = None
    limits: Limits = field(default_factory=Limits)
    tools: ToolSwitches = field(default_factory=ToolSwitches)
    permissions: Permissions = field(default_factory=Permissions)
    pass_env: tuple[str, ...] = ()  # key variables that commands may see
    wrappers: Wrappers = field(default_factory=Wrappers)
    web: Web = field(default_factory=Web)
    worktree: WorktreeConfig = field(default_factory=WorktreeConfig)
    mcp_servers: dict[str, ServerConfig] = {}
    hooks: Hooks = field(default_factory=Hooks)
    show_full_code_output: bool = False
    agents: dict[str, dict[str, Any]] = {}  # read by the profile loader, like front matter
    teams: dict[str, TeamConfig] = {}
    toolsets: tuple[dict[str, Any], ...] = ()  # of the chat's own profile
