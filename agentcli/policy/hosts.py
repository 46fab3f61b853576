"""What the rules say of a web address, and of a search."""

import copy
import re
import socket
from contextlib import suppress
from fnmatch import fnmatchcase
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from posixpath import normpath
from urllib.parse import unquote, urlsplit

from msgspec import Struct

from agentcli.errors import UsageError
from agentcli.policy.action import ALLOWED, Access, Action, Decision, Verdict, refused
from agentcli.policy.rulebook import Rulebook
from agentcli.policy.rules import Rule

_THIS_MACHINE = ("localhost", "127.0.0.1", "::1")
_CARRY_IPV4 = ("::ffff:0:0/96", "64:ff9b::/96")  # their last 32 bits are where a packet ends up
_PATTERN = re.compile(
    r"(?:domain:)?(?:(?P<scheme>https?|\*)://)?"
    r"(?P<host>\[[\w:.%]+\]|[\w.*-]+|(?:[\da-f]*:){2,}[\da-f.]*)"
    r"(?::(?P<port>\d+|\*))?(?P<path>/\S*)?",
    re.IGNORECASE,
)


class Site(Struct, frozen=True):
    """A URL, or a rule's pattern, in which any part may hold `*`."""

    scheme: str
    host: str
    port: str
    path: str

    def covers(self, other: "Site", widely: bool = False) -> bool:
        """Rules that restrict are read `widely`: any scheme, subdomain or letter case."""
        names = _THIS_MACHINE if other.host in _THIS_MACHINE else (other.host,)
        hosts = (self.host, f"*.{self.host}") if widely else (self.host,)
        own, path = (self.path.lower(), other.path.lower()) if widely else (self.path, other.path)
        own = re.sub(r"[\[?]", r"[\g<0>]", own.rstrip("/"))
        return (
            (widely or self.scheme in ("*", other.scheme))
            and any(fnmatchcase(name, host) for name in names for host in hosts)
            and self.port in ("*", other.port)
            and (fnmatchcase(f"{path}/", own) or fnmatchcase(f"{path}/", f"{own}/*"))
        )


class Hosts:
    def __init__(self, book: Rulebook, searxng_url: str | None) -> None:
        self._book = book
        self._engine = searxng_url or "public search engines"
        self._approved: set[str] = set()  # hosts, for the rest of the session
        self._may_search = False
        for rule in (*book.deny, *book.ask, *book.allow):
            if rule.access is Access.FETCH:
                _pattern(rule)

    def under(self, book: Rulebook) -> "Hosts":
        hosts = copy.copy(self)
        hosts._book = book
        return hosts

    def approved(self, action: Action) -> None:
        if action.access is Access.FETCH:
            self._approved.add(_site(action.target).host)
        self._may_search |= action.access is Access.SEARCH

    def judge_fetch(self, action: Action) -> Verdict:
        """First on the URL, since even a look-up of its name tells someone. Then on addresses."""
        site = _site(action.target)
        if action.addresses:
            verdicts = (self._judge_address(site, canonical(a)) for a in action.addresses)
            return next((v for v in verdicts if v.decision is Decision.DENY), ALLOWED)
        if (verdict := self._judge_address(site, site.host)) != ALLOWED:
            return verdict
        if site.host in self._approved or any(rule.covers(site) for rule in self._allowed()):
            return ALLOWED
        reason = f"{site.host} is a new host. A yes holds for it until the session ends."
        return Verdict(Decision.ASK, reason, (f"fetch_url({_written(site.host)})",))

    def judge_search(self, action: Action) -> Verdict:
        def covers(rule: Rule) -> bool:
            return rule.access is Access.SEARCH and rule.covers_text(action.target)

        if verdict := self._book.restriction(covers, "this search"):
            return verdict
        if self._may_search or any(map(covers, self._book.allow)):
            return ALLOWED
        reason = f"The query goes to {self._engine}. A yes holds until the session ends."
        return Verdict(Decision.ASK, reason, ("web_search",))

    def _judge_address(self, site: Site, host: str) -> Verdict:
        there = Site(site.scheme, host, site.port, site.path)

        def covers(rule: Rule) -> bool:
            return rule.access is Access.FETCH and _pattern(rule).covers(there, widely=True)

        verdict = self._book.restriction(covers, host) or ALLOWED
        named = any("*" not in rule.host and rule.covers(there) for rule in self._allowed())
        if verdict.decision is Decision.DENY or named or not _is_private(host):
            return verdict
        lead = f"{host} is" if host == site.host else f"{site.host} leads to {host}, which is"
        return refused(
            f"{lead} a local or private address. Only a rule that names it opens it; --yes and "
            f"wildcards do not. The user can add one: --allow 'fetch_url({_written(host)}:"
            f"{site.port})'.",
            "Do not try another way to it.",
        )

    def _allowed(self) -> list[Site]:
        return [_pattern(rule) for rule in self._book.allow if rule.access is Access.FETCH]


def canonical(host: str) -> str:
    """One spelling for each host: 0x7f.1, 2130706433 and ::ffff:7f00:1 are all 127.0.0.1."""
    host = host.strip("[]").lower().rstrip(".")
    with suppress(UnicodeError):
        host = host.encode("idna").decode()
    with suppress(OSError, ValueError):
        return socket.inet_ntoa(socket.inet_aton(host))
    with suppress(ValueError):
        address = IPv6Address(host)
        if any(address in ip_network(network) for network in _CARRY_IPV4):
            return str(IPv4Address(address.packed[-4:]))
        return str(address)
    return host


def _is_private(host: str) -> bool:
    try:
        address = ip_address(host)
    except ValueError:
        return host == "localhost"
    if isinstance(address, IPv6Address) and (address.is_site_local or address.sixtofour):
        return True
    return not address.is_global or address.is_multicast or address.is_reserved


def _site(url: str) -> Site:
    parts = urlsplit(url)
    port = parts.port or (443 if parts.scheme == "https" else 80)
    # As a server may read it, so that %2e%2e and doubled slashes do not slip past a rule.
    path = normpath("/" + unquote(parts.path).replace("\\", "/").lstrip("/"))
    return Site(parts.scheme, canonical(parts.hostname or ""), str(port), path)


def _pattern(rule: Rule) -> Site:
    if not (match := _PATTERN.fullmatch(rule.pattern or "*")) or "?" in rule.pattern:
        raise UsageError(
            f"The permission rule {rule} names no host. Write one as in fetch_url(example.com), "
            "fetch_url(*.example.com/docs) or fetch_url(localhost:3000), without a query."
        )
    scheme, host, port, path = match.groups("")
    return Site(scheme.lower() or "*", canonical(host), port or "*", unquote(path))


def _written(host: str) -> str:
    return f"[{host}]" if ":" in host else host
