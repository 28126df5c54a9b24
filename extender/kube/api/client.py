"""A connection to the API server."""

import asyncio
import time
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager, suppress
from dataclasses import replace
from http import HTTPStatus
from typing import Any

import aiohttp
import msgspec

from extender.kube.api.access import Access as Access
from extender.kube.api.access import Login
from extender.model.errors import InputError

MERGE_PATCH = "application/merge-patch+json"
_TIMEOUT = 20


class ApiError(Exception):
    """The API server refused a request or, with status 0, did not answer it."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status

    @property
    def is_passing(self) -> bool:
        """Whether the same request may succeed later. It may also have been carried out."""
        return self.status in (0, HTTPStatus.UNAUTHORIZED, HTTPStatus.TOO_MANY_REQUESTS) or self.status >= 500


@contextmanager
def unless(status: HTTPStatus) -> Iterator[None]:
    """Go on after the block if the API server refuses a request in it with this status."""
    try:
        yield
    except ApiError as error:
        if error.status != status:
            raise


class _Status(msgspec.Struct):
    message: str = ""


class Client:
    def __init__(self, access: Access, login: Login, session: aiohttp.ClientSession) -> None:
        self.access = access
        self.login = login
        self.namespace = login.namespace
        self.watch_seconds = 20
        """The API server ends each watch after this long, so one that lasts longer has stalled."""
        self._session = session
        self._renewing = asyncio.Lock()

    async def get(self, path: str, **params: str) -> Any:
        return msgspec.json.decode(await self.send("GET", path, params=params))

    async def patch(self, path: str, body: object) -> bytes:
        return await self.send("PATCH", path, body, headers={"Content-Type": MERGE_PATCH})

    async def send(self, method: str, path: str, body: object = None, **options: Any) -> bytes:
        """The reply, which is JSON."""
        async with self.open(method, path, body, **options) as response:
            reply = await response.read()
        try:
            msgspec.json.decode(reply, type=msgspec.Raw)
        except msgspec.DecodeError:
            raise ApiError(0, f"the answer from {self.login.server} is not JSON; is a proxy in the way?") from None
        return reply

    @asynccontextmanager
    async def open(
        self,
        method: str,
        path: str,
        body: object = None,
        *,
        params: Mapping[str, str] | None = None,
        headers: Mapping[str, str] | None = None,
        seconds: float = _TIMEOUT,
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        if time.time() > self.login.expires:
            await self._renew(self.login)
        login = self.login
        sent = {"Content-Type": "application/json", **(headers or {})}
        try:
            async with self._session.request(
                method,
                login.server + path,
                params=params,
                headers=[*sent.items(), *await login.headers()],
                data=None if body is None else msgspec.json.encode(body),
                ssl=login.tls,
                server_hostname=login.server_name,
                proxy=login.proxy,
                timeout=aiohttp.ClientTimeout(total=seconds),
            ) as response:
                if response.status == HTTPStatus.UNAUTHORIZED:
                    await self._renew(login)
                if not response.ok:
                    raise await _refusal(response)
                yield response
        except (aiohttp.ClientError, TimeoutError) as error:
            raise ApiError(0, f"no answer from the API server at {login.server}: {_cause(error)}") from None

    async def websocket(self, path: str, protocol: str) -> aiohttp.ClientWebSocketResponse:
        if time.time() > self.login.expires:
            await self._renew(self.login)
        login = self.login
        try:
            async with asyncio.timeout(_TIMEOUT):
                return await self._session.ws_connect(
                    login.server + path,
                    protocols=[protocol],
                    headers=await login.headers(),
                    ssl=login.tls,
                    server_hostname=login.server_name,
                    proxy=login.proxy,
                    timeout=aiohttp.ClientWSTimeout(ws_close=1),
                )
        except aiohttp.WSServerHandshakeError as error:
            if error.status == HTTPStatus.UNAUTHORIZED:
                await self._renew(login)
            raise ApiError(error.status, f"the API server answered with HTTP {error.status}") from None
        except (aiohttp.ClientError, TimeoutError) as error:
            raise ApiError(0, f"no answer from the API server at {login.server}: {_cause(error)}") from None

    async def _renew(self, stale: Login) -> None:
        """Load the credentials again, once for all the requests that used the stale ones."""
        async with self._renewing:
            if self.login is stale:
                with suppress(InputError):  # a token may be half-way through its rotation
                    self.login = await self.access.load()


async def _refusal(response: aiohttp.ClientResponse) -> ApiError:
    body = await response.read()
    try:
        message = msgspec.json.decode(body, type=_Status).message
    except (msgspec.DecodeError, UnicodeDecodeError):
        message = body.decode(errors="replace").strip() if response.content_type == "text/plain" else ""
    return ApiError(response.status, message or f"HTTP {response.status}")


def _cause(error: Exception) -> str:
    if isinstance(error, aiohttp.ClientHttpProxyError):  # its own text has the proxy's password
        return f"the proxy answered {error.status} {error.message}"
    if isinstance(error, aiohttp.ClientProxyConnectionError):
        return f"cannot reach the proxy {error.host}:{error.port}"
    if isinstance(error, aiohttp.ClientConnectorError):
        return str(error.os_error)
    return str(error) or "timed out"


@asynccontextmanager
async def connect(access: Access) -> AsyncIterator[Client]:
    login = await access.load()
    connector = aiohttp.TCPConnector(limit=128, keepalive_timeout=60)
    headers = {"User-Agent": "berth", "Accept-Encoding": "identity"}
    async with aiohttp.ClientSession(connector=connector, headers=headers, read_bufsize=1 << 18) as session:
        # Renewed credentials must be for the same cluster, even after a `kubectl config use-context`.
        yield Client(replace(access, context=login.context), login, session)
    await asyncio.sleep(0)  # lets the TLS transports close
