"""Other programs' names for delegation. Each maps its arguments onto an order or a parent tool."""

from typing import Annotated, Literal

import msgspec
from msgspec import Meta

from agentcli.runtime.call import Call
from agentcli.runtime.delegation.order import Order
from agentcli.runtime.delegation.parent_tools import child_of, standing
from agentcli.tools.tool import Effect, Result, tool


@tool(Effect.SPAWN)
async def consult_secondary_agent(
    call: Call,
    task: str,
    agent_role: str = "general",
    context: str = "",
    allow_tools: Annotated[bool, Meta(description="False keeps a researcher off the web")] = True,
    chain: Annotated[tuple[str, ...], Meta(description="Roles to run after it, in turn")] = (),
) -> Order:
    """Hand a well-defined task to a role and wait for its status and result."""
    offline = agent_role == "researcher" and not allow_tools and not chain
    return Order(
        goal=task,
        agent=agent_role,
        context=context,
        chain=chain,
        tools=() if offline else None,
        wait=True,
    )


@tool(Effect.READ)
async def get_sub_agent_result(call: Call, id: str = "") -> Result:
    """The stored result of the latest subagent, without running it again."""
    return standing(call, child_of(call.run, id))


@tool(Effect.SPAWN)
async def sessions_spawn(
    call: Call, task: str, agentId: str = "general", model: str | None = None
) -> Order:
    """Start a specialised agent in the background. Its result is announced to you."""
    return Order(goal=task, agent=agentId, model=model)


@tool(Effect.SPAWN)
async def task(
    call: Call,
    agent_or_team: str,
    prompt: str,
    description: Annotated[str, Meta(description="3-5 words")] = "",
    async_mode: Annotated[bool, Meta(description="Return its id at once")] = False,
) -> Order:
    """Have an agent or team do a task, and return its result. With async_mode it runs in the
    background and streams to /tasks/{id}/output.md.
    """
    toolset = call.run.profile.toolset
    return Order(
        goal=prompt,
        agent=agent_or_team,
        description=description,
        wait=not async_mode,
        progress="messages" if toolset and toolset.batch_stream_deltas else "text",
    )


@tool(Effect.READ)
async def list_available_nodes(
    call: Call, node_type: Literal["all", "agent", "team"] = "all", only_idle: bool = False
) -> str:
    """The agents and teams that you can give a task to."""
    tree = call.run.tree
    busy = {run.plan.agent for run in tree.runs.values() if run.task}
    nodes = []
    for name, node in tree.catalog.spawnable(call.run.profile).items():
        kind = "team" if name in tree.catalog.teams else "agent"
        if node_type in ("all", kind) and not (only_idle and name in busy):
            nodes.append(
                {"name": name, "type": kind, "busy": name in busy, "description": node.description}
            )
    return msgspec.json.encode(nodes).decode()
