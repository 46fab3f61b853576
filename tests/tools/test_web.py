"""The web tools, against a server on loopback. Names are looked up by a stub."""

import asyncio
import gzip
import re
import socket
import ssl
import subprocess
from contextlib import closing, suppress

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from agentcli.config.loosening import wishes
from agentcli.errors import ToolError
from agentcli.events import Answer
from agentcli.tools.web import download
from tests.endpoint import call
from tests.tools.conftest import Agent

LONG = "".join(f"línea {n}\n" for n in range(1000))
HITS = {"results": [{"url": "https://a.test/", "title": "A", "content": "About\n a"}, {}]}


@pytest.fixture(autouse=True)
def names(monkeypatch):
    async def look_up(host):
        look_up.asked.append(host)
        if host.startswith("gone"):
            raise socket.gaierror
        return ("127.0.0.1",)

    look_up.asked = []
    monkeypatch.setattr(download, "look_up", look_up)
    return look_up.asked


@pytest.fixture
async def site():
    async def serve(request):
        server.seen.append(request)
        page = server.pages[request.path]
        return await page(request) if callable(page) else web.Response(**page)

    server = RawTestServer(serve, host="127.0.0.1")
    server.seen, server.pages = [], {"/": {"text": "hello"}, "/long": {"text": LONG}}
    async with server:
        server.url, server.rule = (
            f"http://127.0.0.1:{server.port}",
            f"fetch_url(localhost:{server.port})",
        )
        yield server


@pytest.fixture
def agent(project, site):
    return Agent(project, allow=(site.rule,), deny=("fetch_url(bad.test)",))


def moved(to):
    return {"status": 302, "headers": {"Location": to}}


async def test_html_becomes_markdown_and_other_text_stays(agent, site):
    html = """<meta charset=iso-8859-1><script>no()</script><form><h1>Caf\xe9</h1>
        <a href="b">next</a><img alt=logo src="data:image/png;base64,AAAA"></form>"""
    site.pages |= {
        "/old": moved("/docs/a"),
        "/docs/a": {"body": html.encode("latin-1"), "content_type": "text/html"},
        "/j": {"text": '{"a":  "<b>"}', "content_type": "application/json"},
    }
    text = (await agent("fetch_url", url=f"{site.url}/old")).text
    assert text.startswith(f"[From {site.url}/docs/a]\n# Café\n")
    assert f"[next]({site.url}/docs/b)" in text and "no()" not in text and "AAAA" not in text
    assert (await agent("fetch_url", url=f"{site.url}/j")).text == '{"a":  "<b>"}'


async def test_pages_join_up_and_come_from_one_download(agent, site, project):
    whole, offset = "", 0
    while offset is not None:
        text = (await agent("fetch_url", url=f"{site.url}/long", offset=offset)).text
        assert len(text.encode()) <= agent.max_bytes
        note = re.search(r"\n\[Characters.*offset=(\d+)\.\]$", text)
        whole, offset = whole + text[: note and note.start()], note and int(note[1])
    assert whole == LONG and len(site.seen) == 1
    with pytest.raises(ToolError, match="private address"):  # what was kept passes the gate too
        await Agent(project)("fetch_url", url=f"{site.url}/long", offset=5)


async def test_every_hop_passes_the_gate_before_its_name_is_looked_up(agent, site, names):
    site.pages["/"] = moved(f"http://bad.test:{site.port}/long")
    with pytest.raises(ToolError, match=r"fetch_url\(bad.test\) denies"):
        await agent("fetch_url", url=site.url)
    assert names == ["127.0.0.1"] and len(site.seen) == 1


@pytest.mark.parametrize("host", ["docs.test", "localhost", "127.1", "0x7f000001", "①②⑦.0.0.1"])
async def test_loopback_is_not_reached_under_another_name(project, site, host):
    agent = Agent(project, allow=("fetch_url(*)", "fetch_url(docs.test)"))
    with pytest.raises(ToolError, match="private address"):
        await agent("fetch_url", url=f"http://{host}:{site.port}/")
    assert not site.seen


async def test_the_connection_goes_to_the_address_that_was_judged(agent, site, names):
    assert (await agent("fetch_url", url=f"http://docs.test:{site.port}/")).text == "hello"
    assert names == ["docs.test"] and site.seen[0].host == f"docs.test:{site.port}"


@pytest.mark.parametrize(
    ("page", "message"),
    [
        (moved("/"), "more than 10 times"),
        (moved("ftp://docs.test/x"), "must start with http"),
        (moved("http://a.test@docs.test/"), "user name"),
        (moved("http://gone.test/"), "was not found"),
        (moved("http://[x/"), "cannot be fetched"),
        ({"status": 404, "text": "No such page"}, "HTTP 404. No such page"),
        ({"body": b"%PDF-1.7", "content_type": "application/pdf"}, "not text"),
        ({"body": b"x", "headers": {"Content-Type": "text/plain; charset=hex"}}, "encoding"),
        ({"body": b"x" * 2**21}, "over the limit"),
        (
            {"body": gzip.compress(b"x" * 2**21), "headers": {"Content-Encoding": "gzip"}},
            "over the",
        ),
    ],
)
async def test_what_cannot_be_fetched_says_why(agent, site, monkeypatch, page, message):
    monkeypatch.setattr(download, "MAX_BYTES", 2**20)
    site.pages["/"] = page
    with pytest.raises(ToolError, match=message):
        await agent("fetch_url", url=site.url)


async def test_a_body_that_never_ends_times_out(agent, site, monkeypatch):
    async def stall(request):
        await web.StreamResponse().prepare(request)
        await asyncio.Event().wait()

    monkeypatch.setattr(download, "MAX_SECONDS", 0.1)
    site.pages["/"] = stall
    with pytest.raises(ToolError, match="did not arrive"):
        await agent("fetch_url", url=site.url)


async def test_one_yes_holds_for_a_host_and_for_no_other(open_session, endpoint, site):
    def fetch(host, path="/"):
        return call("fetch_url", url=f"http://{host}:{site.port}{path}")

    together = [fetch("a.test"), fetch("a.test", "/long")]
    endpoint.script("go", together, fetch("a.test"), fetch("b.test"), "ok")
    session = await open_session(yes=False, permissions={"allow": [site.rule]})
    session.send("go")
    question = await session.question(2)
    assert question.rules == ("fetch_url(a.test)",)
    session.answer(question.id, Answer(approved=True))
    await endpoint.until("go", 3)
    question = await session.question()
    assert question.rules == ("fetch_url(b.test)",)
    session.answer(question.id, Answer(approved=False))
    await session.settled()
    assert [request.url.host for request in site.seen] == ["a.test"] * 3


async def test_the_wrapper_works_without_its_tool_but_not_past_a_rule(open_session, endpoint, site):
    urls = (site.url, f"{site.url}/long", f"http://bad.test:{site.port}/")
    calls = [call("agentic_fetch_url", url=url, question="which line?") for url in urls]
    endpoint.script("go", *calls, "ok")
    endpoint.script("which line?", "The last is 999.")
    rules = {"allow": [site.rule], "deny": ["fetch_url(bad.test)"]}
    await (await open_session(tools={"disable": ["fetch_url"]}, permissions=rules)).ask("go")
    first, small, long, denied = endpoint.seen("go")
    [digest] = endpoint.seen("which line?")
    assert "fetch_url" not in first.tools and small.last == "hello" and "denies" in denied.last
    assert digest.body["model"] == "small" and LONG in digest.history
    assert "The last is 999." in long.last and "línea" not in long.history


async def test_a_search_asks_once_and_goes_to_the_configured_searxng(open_session, endpoint, site):
    async def results(request):
        return web.json_response(HITS)

    site.pages["/search"] = results
    endpoint.script("go", *[call("web_search", query="a & b")] * 2, "ok")
    session = await open_session(yes=False, web={"searxng_url": site.url})
    session.send("go")
    question = await session.question()
    assert site.url in question.reason and not site.seen
    session.answer(question.id, Answer(approved=True))
    await session.settled()
    assert [dict(r.query) for r in site.seen] == [{"q": "a & b", "format": "json"}] * 2
    assert endpoint.requests[-1].last == "A\nhttps://a.test/\nAbout a"


@pytest.mark.parametrize(
    ("page", "message"),
    [
        ({"status": 403}, "search.formats"),
        ({"text": "<html>"}, "did not answer as SearXNG does"),
        ({"text": '{"results": [], "unresponsive_engines": [["x", "CAPTCHA"]]}'}, "x: CAPTCHA"),
        (moved("/long"), "private address"),
    ],
)
async def test_a_searxng_that_fails_says_why(project, site, page, message):
    agent = Agent(project)
    agent.searxng_url, site.pages["/search"] = f"{site.url}/search", page
    with pytest.raises(ToolError, match=message):
        await agent("web_search", query="a")


def test_a_project_needs_trust_to_choose_the_search_endpoint(project):
    (project / ".agentcli").mkdir()
    (project / ".agentcli/config.yaml").write_text("web: {searxng_url: 'https://s.test'}")
    assert wishes(project, {})[1].lines() == ['web.searxng_url: "https://s.test"']


async def test_the_default_search_is_ddgs(agent, site, tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text(
        "from ddgs.engines import ENGINES\n"
        "engine = ENGINES['text']['duckduckgo']\n"
        f"engine.search_url = '{site.url}/html'\n"
        "ENGINES['text'] = {'duckduckgo': engine}\n"
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setenv("DDGS_PROXY", site.url)  # so that no live engine is reached in any case
    result = '<div class="result__body"><h2>A</h2><a href="https://a.test/">About a</a></div>'
    site.pages["/html"] = {"text": f"<body>{result}</body>", "content_type": "text/html"}
    agent.searxng_url = None
    assert (await agent("web_search", query="a")).text == "A\nhttps://a.test/\nAbout a"
    site.pages["/html"] = {"status": 429}
    with pytest.raises(ToolError, match="may be limiting"):
        await agent("web_search", query="a")


async def test_research_on_the_web_starts_from_a_search(open_session, endpoint, site, configure):
    async def results(request):
        return web.json_response(HITS)

    site.pages["/search"] = results
    scout = {"description": "d", "system_prompt": "p", "tools": ["web_search", "agentic_research"]}
    configure(agents={"scout": scout}, web={"searxng_url": site.url})
    endpoint.script("go", call("spawn_agent", goal="job", agent="scout", wait=True), "ok")
    endpoint.script("job", call("agentic_research", question="what is a?"), "done")
    endpoint.script("what is a?", "A letter.")
    await (await open_session()).ask("go")
    [small] = endpoint.seen("what is a?")
    assert "About a" in small.history and set(small.tools) == {"fetch_url", "web_search"}


@pytest.fixture
async def proxy(tmp_path, monkeypatch):
    """Answers each tunnel itself, with a certificate for docs.test and gone.test."""
    pem = tmp_path / "site.pem"
    make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=t"
    names = "subjectAltName=DNS:docs.test,DNS:gone.test"
    command = [*make.split(), "-addext", names, "-keyout", pem, "-out", pem]
    await asyncio.to_thread(subprocess.run, command, check=True, capture_output=True)
    serving = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    serving.load_cert_chain(pem)
    trusting = ssl.create_default_context(cafile=pem)
    monkeypatch.setattr("aiohttp.connector._SSL_CONTEXT_VERIFIED", trusting)
    tunnels = []

    async def tunnel(reader, writer):
        with closing(writer), suppress(OSError):
            tunnels.append((await reader.readuntil(b"\r\n\r\n")).split()[1].decode())
            if tunnels[-1].startswith("shut.test"):
                writer.write(b"HTTP/1.1 407 No\r\n\r\n")
                return
            if tunnels[-1].startswith("odd.test"):
                writer.write(b"no proxy at all\r\n\r\n")
                return
            writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
            await writer.start_tls(serving)
            await reader.readline()
            writer.write(b"HTTP/1.1 200 OK\r\nContent-Length: 7\r\n\r\nproxied")

    async with await asyncio.start_server(tunnel, "127.0.0.1") as server:
        monkeypatch.setenv(
            "https_proxy", f"me:s3cret@127.0.0.1:{server.sockets[0].getsockname()[1]}"
        )
        monkeypatch.setenv("no_proxy", "")
        yield tunnels


async def test_https_goes_through_the_proxy(agent, site, proxy):
    for host in ("docs.test", "gone.test"):
        assert (await agent("fetch_url", url=f"https://{host}:{site.port}")).text == "proxied"
    faults = {"other.test": "certificate", "shut.test": "HTTP 407", "odd.test": "not be fetched"}
    for host, why in faults.items():
        with pytest.raises(ToolError, match=why) as refused:
            await agent("fetch_url", url=f"https://{host}:{site.port}")
        assert "s3cret" not in str(refused.value)
    assert (await agent("fetch_url", url=f"http://docs.test:{site.port}")).text == "hello"
    assert len(proxy) == 5 and len(site.seen) == 1


@pytest.mark.parametrize("host", ["docs.test", "gone", "gone.internal"])
async def test_a_proxy_is_no_way_to_a_private_address(project, site, proxy, host):
    with pytest.raises(ToolError, match="not found" if "gone" in host else "private address"):
        await Agent(project, allow=("fetch_url",))("fetch_url", url=f"https://{host}:{site.port}")
    assert not proxy
