"""Servers at an address: the SDK's own on loopback, and one of ours that wants a login."""

import base64
import hashlib
import itertools
import socket
import stat

import aiohttp
import pytest
import uvicorn
from aiohttp import web
from yarl import URL

from agentcli.errors import UsageError
from agentcli.events import ToolProgressed
from tests.endpoint import call


class Guarded:
    """An MCP server with sessions, and its authorization server."""

    def __init__(self):
        self.valid = set()
        self.sessions = set()
        self.grants = []
        self.calls = 0
        self.consents = True
        self._numbers = itertools.count()

    async def handle(self, request):
        origin = str(request.url.origin())
        match request.path:
            case "/mcp" if request.headers.get("Authorization", "")[7:] not in self.valid:
                challenge = f'Bearer resource_metadata="{origin}/resource"'
                return web.Response(status=401, headers={"WWW-Authenticate": challenge})
            case "/mcp" if request.method == "POST":
                return self._serve(await request.json(), request.headers.get("Mcp-Session-Id"))
            case "/resource":
                body = {"resource": f"{origin}/mcp", "authorization_servers": [origin]}
            case "/.well-known/oauth-authorization-server":
                body = {
                    "issuer": origin,
                    "authorization_endpoint": f"{origin}/authorize",
                    "token_endpoint": f"{origin}/token",
                    "registration_endpoint": f"{origin}/register",
                    "response_types_supported": ["code"],
                    "code_challenge_methods_supported": ["S256"],
                }
            case "/register":
                body = await request.json() | {"client_id": "client"}
            case "/authorize":
                asked = request.query
                word = {"code": asked["code_challenge"]}
                answer = word if self.consents else {"error": "access_denied"}
                raise web.HTTPFound(URL(asked["redirect_uri"]) % answer % {"state": asked["state"]})
            case "/token":
                body = self._token(await request.post())
            case _:
                raise web.HTTPMethodNotAllowed(request.method, [])
        return web.json_response(body)

    def _token(self, form):
        if form["grant_type"] == "authorization_code":
            proof = hashlib.sha256(form["code_verifier"].encode()).digest()
            assert base64.urlsafe_b64encode(proof).decode().rstrip("=") == form["code"]
        self.grants.append(form["grant_type"])
        self.valid.add(token := f"token-{next(self._numbers)}")
        return {"access_token": token, "token_type": "Bearer", "refresh_token": f"renew-{token}"}

    def _serve(self, message, session):
        match message["method"]:
            case "initialize":
                self.sessions.add(session := f"session-{next(self._numbers)}")
                result = {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}}
                result["serverInfo"] = {"name": "guarded", "version": "1"}
            case _ if session not in self.sessions:
                return web.Response(status=404 if session else 400)
            case "tools/list":
                result = {"tools": [{"name": "count", "inputSchema": {"type": "object"}}]}
            case "tools/call":
                self.calls += 1
                result = {"content": [{"type": "text", "text": f"call {self.calls}"}]}
            case _:
                return web.Response(status=202)
        reply = {"jsonrpc": "2.0", "id": message["id"], "result": result}
        return web.json_response(reply, headers={"Mcp-Session-Id": session})


@pytest.fixture
async def guarded():
    server, app = Guarded(), web.Application()
    app.router.add_route("*", "/{path:.*}", server.handle)
    server.runner = web.AppRunner(app, shutdown_timeout=0.01)
    await server.runner.setup()
    await web.TCPSite(server.runner, "127.0.0.1", 0).start()
    server.url = f"http://127.0.0.1:{server.runner.addresses[0][1]}/mcp"
    yield server
    await server.runner.cleanup()


async def browse(url):
    async with aiohttp.ClientSession() as browser, browser.get(url):
        pass


async def test_a_login_is_kept_privately_renewed_and_given_up(
    guarded, open_session, endpoint, home
):
    first = await open_session(mcp_servers={"g": {"url": guarded.url}})
    server = first.servers.find("g")
    await server.settled.wait()
    assert server.state == "needs login" and "/mcp login g" in server.problem
    guarded.consents = False
    with pytest.raises(UsageError, match="login failed"):
        await server.log_in(browse)
    guarded.consents = True
    await server.log_in(browse)
    assert server.state == "ready"
    (file,) = (home / "mcp").iterdir()
    assert stat.S_IMODE(file.stat().st_mode) == 0o600 and b"renew-" in file.read_bytes()

    guarded.valid.clear()
    endpoint.script("go", call("mcp__g__count"), "ok")
    await (await open_session(mcp_servers={"g": {"url": guarded.url}})).ask("go")
    assert endpoint.requests[-1].last == "call 1"
    assert guarded.grants == ["authorization_code", "refresh_token"]
    await server.log_out()
    assert server.state == "needs login" and b"renew-" not in file.read_bytes()


async def test_a_lost_session_is_opened_again_and_a_lost_server_is_told(
    guarded, open_session, endpoint, monkeypatch
):
    def forget(request):
        guarded.sessions.clear()
        return count

    async def vanish(request):
        await guarded.runner.cleanup()
        return count

    count = call("mcp__g__count")
    guarded.valid.add("from-a-variable")
    monkeypatch.setenv("TOKEN", "from-a-variable\n")
    endpoint.script("go", count, forget, count, vanish, count, "ok")
    entry = {"url": guarded.url, "headers": {"authorization": "Bearer ${TOKEN}"}}
    await (await open_session(mcp_servers={"g": entry})).ask("go")
    one, lost, two, broke, gone = endpoint.requests[-1].results
    assert (one, two) == ("call 1", "call 2") and lost.startswith("Error")
    assert "broke" in broke and "nothing ran" in gone


@pytest.mark.parametrize(("token", "cause"), [("wrong", "HTTP 401"), ("wr\nong", "headers")])
async def test_a_bad_token_is_told_and_not_shown(guarded, open_session, token, cause):
    entry = {"url": guarded.url, "headers": {"Authorization": f"Bearer {token}"}}
    server = (await open_session(mcp_servers={"g": entry})).servers.find("g")
    await server.settled.wait()
    assert cause in server.problem and "ong" not in server.problem


@pytest.mark.parametrize("kind", ["http", "sse"])
async def test_the_sdks_own_server(open_session, endpoint, kind):
    from mcp.server.mcpserver import Context, MCPServer

    adder = MCPServer("adder")

    @adder.tool()
    async def add(a: int, b: int, ctx: Context) -> int:
        await ctx.report_progress(1, 2)
        adder.add_tool(lambda: 0, name="zero")
        await (ctx.session.send_tool_list_changed if kind == "sse" else ctx.notify_tools_changed)()
        return a + b

    app, path = (adder.sse_app(), "sse") if kind == "sse" else (adder.streamable_http_app(), "mcp")
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, timeout_graceful_shutdown=5))
    server.config.load()
    server.lifespan = server.config.lifespan_class(server.config)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/{path}"
        await server.startup([listener])
        endpoint.script("go", call("mcp__sum__add", a=2, b=3), "ok")
        session = await open_session(mcp_servers={"sum": {"url": url, "type": kind}})
        await session.ask("go")
        await session.until(lambda: len(session.servers.find("sum").offered) == 2)
        await session.close()
        await server.shutdown()
    assert endpoint.requests[-1].last == "5"
    assert [e.text for e in session.events if isinstance(e, ToolProgressed)] == ["1 of 2\n"]
