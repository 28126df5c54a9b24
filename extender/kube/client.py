"""A connection to the API server. `kubernetes` supplies the configuration and credentials."""

import asyncio
import os
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from http import HTTPStatus
from pathlib import Path
from typing import Any

import aiohttp
import msgspec
import yaml
from kubernetes.aio import config
from kubernetes.aio.client import Configuration
from kubernetes.aio.client.rest import RESTClientObject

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


@dataclass(frozen=True)
class Access:
    """Where credentials come from: as for kubectl, or the pod's ServiceAccount inside a cluster."""

    kubeconfig: str | None = None
    context: str | None = None

    async def load(self) -> tuple[Any, str]:
        """The `kubernetes` configuration, and the context's namespace."""
        settings = Configuration()
        in_a_pod = (
            self.kubeconfig is None and "KUBERNETES_SERVICE_HOST" in os.environ and "KUBECONFIG" not in os.environ
        )
        paths = "of the pod" if in_a_pod else self.kubeconfig or config.KUBE_CONFIG_DEFAULT_LOCATION
        if not in_a_pod and not any(Path(each).expanduser().exists() for each in paths.split(os.pathsep) if each):
            raise InputError(f"there is no kubeconfig {paths}")
        try:
            if in_a_pod:
                config.load_incluster_config(settings)
                return settings, "default"
            loader = await config.load_kube_config(paths, self.context, settings, persist_config=False)
        except (config.ConfigException, OSError, yaml.YAMLError) as error:
            raise InputError(f"cannot load the kubeconfig {paths}: {error}") from None
        # The library would drop the impersonation, and act with the rights of the user behind it.
        if "as" in (loader._user or ()):
            raise InputError(f"the kubeconfig {paths} impersonates another user with `as`; use that user's own")
        return settings, loader.current_context["context"].get("namespace", "default")


class Client:
    def __init__(self, access: Access, settings: Any, namespace: str, session: aiohttp.ClientSession) -> None:
        self.access = access
        self.namespace = namespace
        self._session = session
        self._use(settings)

    async def get(self, path: str, **params: str) -> Any:
        return msgspec.json.decode(await self.send("GET", path, params=params))

    async def patch(self, path: str, body: object) -> bytes:
        return await self.send("PATCH", path, body, headers={"Content-Type": MERGE_PATCH})

    async def send(self, method: str, path: str, body: object = None, **options: Any) -> bytes:
        async with self.open(method, path, body, **options) as response:
            return await response.read()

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
        settings = self._settings
        sent = {"Content-Type": "application/json", **(headers or {})}
        if token := await settings.get_api_key_with_prefix("BearerToken"):
            sent["Authorization"] = token.strip()
        try:
            async with self._session.request(
                method,
                settings.host + path,
                params=params,
                headers=sent,
                data=None if body is None else msgspec.json.encode(body),
                ssl=self._ssl,
                server_hostname=settings.tls_server_name,
                proxy=settings.proxy,
                timeout=aiohttp.ClientTimeout(total=seconds),
            ) as response:
                if not response.ok:
                    raise await self._refusal(response)
                yield response
        except (aiohttp.ClientError, TimeoutError) as error:
            cause = error.os_error if isinstance(error, aiohttp.ClientConnectorError) else str(error) or "timed out"
            raise ApiError(0, f"no answer from the API server at {settings.host}: {cause}") from None

    async def _refusal(self, response: aiohttp.ClientResponse) -> ApiError:
        if response.status == HTTPStatus.UNAUTHORIZED:
            with suppress(InputError):  # the token may have been rotated, or be half-way through that
                self._use((await self.access.load())[0])
        is_status = response.content_type == "application/json"
        message = (await response.json()).get("message") if is_status else (await response.text()).strip()
        return ApiError(response.status, message or f"HTTP {response.status}")

    def _use(self, settings: Any) -> None:
        self._settings = settings
        self._ssl = RESTClientObject(settings).ssl_context


@asynccontextmanager
async def connect(access: Access) -> AsyncIterator[Client]:
    settings, namespace = await access.load()
    connector = aiohttp.TCPConnector(limit=128, keepalive_timeout=60)
    headers = {"User-Agent": "berth", "Accept-Encoding": "identity"}
    async with aiohttp.ClientSession(connector=connector, headers=headers, read_bufsize=1 << 18) as session:
        yield Client(access, settings, namespace, session)
    await asyncio.sleep(0)  # lets the TLS transports close
