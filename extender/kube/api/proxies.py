"""Which proxy leads to an API server, by kubectl's rules. Python's own know no address ranges in NO_PROXY."""

import ipaddress
from collections.abc import Mapping
from urllib.parse import urlsplit

from extender.model.errors import InputError

_LOOPBACK = ("127.0.0.0/8", "::1")


def proxy_for(server: str, proxy_url: str | None, environment: Mapping[str, str]) -> str | None:
    """`proxy_url` is the kubeconfig's, which no variable overrides."""

    def variable(name: str) -> str:
        return environment.get(name.upper()) or environment.get(name) or ""

    url = urlsplit(server)
    host, port = url.hostname or "", url.port or (443 if url.scheme == "https" else 80)
    entries = [*_LOOPBACK, *variable("no_proxy").lower().split(",")]
    is_direct = host == "localhost" or any(_covers(entry.strip(), host, port) for entry in entries)
    proxy = proxy_url or ("" if is_direct else variable(f"{url.scheme}_proxy"))
    if not proxy:
        return None
    scheme, separator, _ = proxy.partition("://")
    if not separator:
        return f"http://{proxy}"
    if scheme not in ("http", "https"):
        raise InputError(f"Berth cannot use a {scheme} proxy; use an HTTP one, or go through `kubectl proxy`")
    return proxy


def _covers(entry: str, host: str, port: int) -> bool:
    """Whether an entry of NO_PROXY does. `a.com` covers that host and those under it, and `.a.com` only the latter."""
    if entry == "*":
        return True
    if entry.count(":") == 1 or "]:" in entry:
        entry, _, only_port = entry.rpartition(":")
        if only_port != str(port):
            return False
    try:
        return ipaddress.ip_address(host) in ipaddress.ip_network(entry.strip("[]"), strict=False)
    except ValueError:
        domain = entry.removeprefix("*")
        return bool(domain) and (host == domain or host.endswith("." + domain.removeprefix(".")))
