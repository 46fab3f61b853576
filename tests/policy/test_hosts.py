"""The gate's verdicts on hosts. Nothing here opens a connection or looks a name up."""

import pytest

from agentcli.config.options import Options
from agentcli.config.schema import Config, Permissions
from agentcli.errors import UsageError
from agentcli.policy.action import Access, Action, Scope
from agentcli.policy.gate import Gate


@pytest.fixture
def judge(project):
    def judge(url, *addresses, yes=False, **rules):
        gate = Gate(Config(permissions=Permissions(**rules)), Options(folder=project, yes=yes))
        action = Action("fetch_url", Access.FETCH, url, addresses=addresses)
        return gate.judge(action, Scope(project)).decision.name

    return judge


@pytest.mark.parametrize(
    ("pattern", "url", "expected"),
    [
        ("docs.test", "https://DOCS.test./a?b", "ALLOW"),
        ("domain:docs.test", "http://docs.test:81/", "ALLOW"),
        ("docs.test", "https://docs.test.evil.test/", "ASK"),
        ("docs.test", "https://sub.docs.test/", "ASK"),
        ("*.docs.test", "https://sub.docs.test/", "ALLOW"),
        ("*.docs.test", "https://evil.test/x.docs.test", "ASK"),
        ("https://docs.test/*", "http://docs.test/a", "ASK"),
        ("docs.test/api", "https://docs.test/api/v1", "ALLOW"),
        ("docs.test/api", "https://docs.test/api-keys", "ASK"),
        ("docs.test/api", "https://docs.test/api/%2e%2e/admin", "ASK"),
        ("docs.test/*.md", "https://docs.test/a/b.md", "ALLOW"),
        ("bücher.test", "https://xn--bcher-kva.test/", "ALLOW"),
        ("localhost:3000", "http://127.0.0.1:3000/", "ALLOW"),
        ("localhost:3000", "http://[::1]:3000/", "ALLOW"),
        ("localhost:3000", "http://localhost:3001/", "DENY"),
        ("10.1.2.3", "http://10.1.2.3:81/", "ALLOW"),
        ("10.*", "http://10.1.2.3/", "DENY"),
        ("[fd00::1]:80", "http://[fd00:0::1]/", "ALLOW"),
    ],
)
def test_what_an_allow_rule_covers(judge, pattern, url, expected):
    assert judge(url, allow=(f"fetch_url({pattern})",)) == expected


def test_private_addresses_need_a_rule_that_names_them(judge):
    spellings = """localhost LOCALHOST. 127.0.0.1 127.1 2130706433 0x7f.1 0177.0.0.1 0 0.0.0.0
        10.0.0.1 172.16.0.1 192.168.1.1 169.254.0.9 100.64.0.1 224.0.0.1 [::1] [::] [fe80::1]
        [fd00::1] [fec0::1] [::ffff:127.0.0.1] [::ffff:a00:1] [64:ff9b::a00:1] [2002:a00:1::]
        [::10.0.0.1]"""
    for host in spellings.split():
        assert judge(f"http://{host}/", yes=True, allow=("fetch_url", "fetch_url(*)")) == "DENY"


def test_a_rule_for_a_name_does_not_open_the_private_address_behind_it(judge):
    name = ("fetch_url(wiki.test)",)
    assert judge("http://wiki.test/", "9.9.9.9", allow=name) == "ALLOW"
    assert judge("http://wiki.test/", "9.9.9.9", "10.0.0.1", allow=name, yes=True) == "DENY"
    assert judge("http://wiki.test/", "10.0.0.1", allow=("fetch_url(10.0.0.1)",)) == "ALLOW"
    assert judge("http://wiki.test/", "9.9.9.9", deny=("fetch_url(9.9.*)",)) == "DENY"


def test_rules_that_restrict_are_read_widely_and_come_first(judge):
    rules = {"allow": ("fetch_url",), "deny": ("fetch_url(https://bad.test/x)",)}
    for url in ("http://bad.test/x", "https://www.bad.test:8/X/y", "https://bad.test//%78"):
        assert judge(url, yes=True, **rules) == "DENY"
    assert judge("https://notbad.test/x", **rules) == "ALLOW"
    assert judge("https://a.test/", allow=("fetch_url",), ask=("fetch_url(a.test)",)) == "ASK"


@pytest.mark.parametrize("pattern", ["ftp://a.test", "a.test b.test", "a.test/x?y=1", "/path"])
def test_a_rule_that_could_match_nothing_is_refused(judge, pattern):
    with pytest.raises(UsageError, match="names no host"):
        judge("https://a.test/", deny=(f"fetch_url({pattern})",))
