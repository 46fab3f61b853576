"""The proxy that the environment names for an address."""

import os
from urllib.parse import urlsplit


def proxy_for(url: str) -> str | None:
    # aiohttp's own trust_env takes two trips to a thread for each call, and sends ~/.netrc.
    if not any(name.lower().endswith("_proxy") for name in os.environ):
        return None
    from urllib.request import getproxies, proxy_bypass

    parts = urlsplit(url)
    if parts.hostname in ("localhost", "127.0.0.1", "::1") or proxy_bypass(parts.netloc):
        return None
    proxy = getproxies().get(parts.scheme)
    return f"http://{proxy}" if proxy and "://" not in proxy else proxy
