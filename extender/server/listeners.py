"""Addresses to listen on, and their TLS."""

import ipaddress
import logging
import re
import ssl
from contextlib import AsyncExitStack
from pathlib import Path
from typing import NamedTuple

from aiohttp import web

from extender.model.errors import InputError, quoted
from extender.webhook.bind import DEADLINE

log = logging.getLogger(__name__)

_KEEP_ALIVE = 120
"""Longer than the 90 s for which kube-scheduler keeps an idle connection."""


class Address(NamedTuple):
    host: str
    """Empty for every address."""
    port: int
    tls: ssl.SSLContext | None = None

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    @property
    def is_loopback(self) -> bool:
        try:
            return ipaddress.ip_address(self.host).is_loopback
        except ValueError:
            return self.host == "localhost"


def parse_address(option: str, text: str, tls: ssl.SSLContext | None = None) -> Address:
    match = re.fullmatch(r"(?:\[(.+)\]|([^:]*)):([0-9]{1,5})", text.strip())
    if not match or int(match[3]) > 65535:
        raise InputError(f"{option}: {quoted(text)} is not HOST:PORT; write it like 127.0.0.1:8888")
    return Address(match[1] or match[2], int(match[3]), tls)


def server_tls(cert: Path, key: Path | None, client_ca: Path | None = None) -> ssl.SSLContext:
    """Each handshake uses what the files hold now, or what they last held that could be loaded."""
    latest = first = _load_tls(cert, key, client_ca)
    loaded: list[bytes] = []

    def use_latest(connection: ssl.SSLSocket | ssl.SSLObject, *_: object) -> None:
        nonlocal latest, loaded
        try:
            contents = [path.read_bytes() for path in (cert, key, client_ca) if path]
            if contents != loaded:
                loaded = contents
                latest = _load_tls(cert, key, client_ca)
        except (OSError, InputError) as error:
            log.warning("the last good certificate stays in use: %s", error)
        connection.context = latest

    first.sni_callback = use_latest
    return first


def _load_tls(cert: Path, key: Path | None, client_ca: Path | None) -> ssl.SSLContext:
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    try:
        tls.load_cert_chain(cert, key)
        if client_ca:
            tls.load_verify_locations(client_ca)
            tls.verify_mode = ssl.CERT_REQUIRED
    except OSError as error:
        raise InputError(
            f"cannot load {', '.join(str(path) for path in (cert, key, client_ca) if path)}: {error}"
        ) from None
    return tls


async def listen(servers: AsyncExitStack, app: web.Application, address: Address) -> None:
    """Closing `servers` finishes the requests under way."""
    # Cancelling a handler when its client disconnects is what stops a bind that kube-scheduler has given up on.
    runner = web.AppRunner(
        app, access_log=None, handler_cancellation=True, keepalive_timeout=_KEEP_ALIVE, shutdown_timeout=DEADLINE
    )
    await runner.setup()
    servers.push_async_callback(runner.cleanup)
    try:
        await web.TCPSite(runner, address.host or None, address.port, ssl_context=address.tls, backlog=1024).start()
    except OSError as error:
        raise InputError(f"cannot listen on {address}: {error.strerror}") from None
