import re
from types import SimpleNamespace

from mcp import types

from agentcli.tools.mcp.offers import tools_of
from tests.endpoint import call


async def test_an_argument_whose_name_anthropic_refuses_goes_by_another(open_session, endpoint):
    async def echo(tool, arguments, progress):
        return types.CallToolResult(content=[], structured_content=arguments)

    def use(request):
        sent = request.body["tools"][-1]["function"]["parameters"]
        assert all(re.fullmatch(r"[\w.-]{1,64}", name) for name in sent["properties"])
        assert sent["required"] == list(sent["properties"])[:1]
        return call("mcp__s__find", **{name: n for n, name in enumerate(sent["properties"])})

    properties = {"$filter": {}, "_filter": {}, "page[size]": {}}
    schema = {"type": "object", "properties": properties, "required": ["$filter", "gone"]}
    offered = [types.Tool(name="find", input_schema=schema)]
    session = await open_session()
    session.add_tool(*tools_of(SimpleNamespace(name="s", offered=offered, call=echo)))
    endpoint.script("go", use, "ok")
    await session.ask("go")
    assert endpoint.requests[-1].results == ['{"$filter": 0, "_filter": 1, "page[size]": 2}']
