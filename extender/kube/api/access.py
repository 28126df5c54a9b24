"""Which cluster to talk to, and as whom. `kubernetes` turns the choice into credentials and TLS settings."""

import math
import os
import ssl
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote

import aiohttp
from kubernetes.aio import config
from kubernetes.aio.client import Configuration
from kubernetes.aio.client.rest import RESTClientObject

from extender.kube.api.exec_plugin import run_plugin
from extender.kube.api.kubeconfig import ChosenContext, Fields, choose_context
from extender.kube.api.proxies import proxy_for
from extender.model.errors import InputError

Headers = list[tuple[str, str]]

_POD_NAMESPACE = Path("/var/run/secrets/kubernetes.io/serviceaccount/namespace")
_STATIC_CREDENTIALS = {"token", "tokenFile", "username", "client-certificate", "client-certificate-data"}
_MALFORMED = (AttributeError, KeyError, TypeError, ValueError)
"""What a field of the wrong type leads to, since the library checks none."""


class Login:
    """The way to one API server, and the credentials for it."""

    def __init__(self, settings: Any, chosen: ChosenContext, expires: float = math.inf) -> None:
        # Python 3.13 would refuse the certificates of older clusters, which kubectl accepts.
        settings.disable_strict_ssl_verification = True
        self.server: str = settings.host
        self.server_name: str | None = settings.tls_server_name
        self.tls: ssl.SSLContext = RESTClientObject(settings).ssl_context
        self.proxy = proxy_for(self.server, chosen.cluster.get("proxy-url"), os.environ)
        self.context = chosen.name
        """Empty for the pod's ServiceAccount."""
        self.namespace = chosen.namespace
        self.expires = expires
        self._settings = settings
        self._impersonation = _impersonation(chosen.user)

    def __str__(self) -> str:
        source = f"context {self.context}" if self.context else "the pod's ServiceAccount"
        posing = dict(self._impersonation).get("Impersonate-User")
        return f"{self.server} ({source}, as {posing})" if posing else f"{self.server} ({source})"

    async def headers(self) -> Headers:
        token = await self._settings.get_api_key_with_prefix("BearerToken")
        return [("Authorization", token.strip()), *self._impersonation] if token else self._impersonation


@dataclass(frozen=True)
class Access:
    """Where credentials come from: as for kubectl, which in a pod with no kubeconfig is the pod's ServiceAccount."""

    kubeconfig: str | None = None
    context: str | None = None
    prefers_pod: bool = False
    """Whether the ServiceAccount comes before ~/.kube/config."""

    async def load(self) -> Login:
        named = self.kubeconfig or os.environ.get("KUBECONFIG")
        listed = named or "~/.kube/config"
        # Path.expanduser would raise for a user with no home, such as the image's.
        paths = [Path(each) for each in map(os.path.expanduser, listed.split(os.pathsep)) if os.access(each, os.F_OK)]
        may_use_pod = "KUBERNETES_SERVICE_HOST" in os.environ and not named and not self.context
        uses_pod = may_use_pod and (self.prefers_pod or not paths)
        if not paths and not uses_pod:
            raise InputError(f"there is no kubeconfig {listed}")
        try:
            return _log_in_as_pod() if uses_pod else await _log_in(choose_context(paths, self.context))
        except (config.ConfigException, aiohttp.ClientError, OSError, *_MALFORMED) as error:
            source = "the pod's ServiceAccount" if uses_pod else f"the kubeconfig {listed}"
            raise InputError(f"cannot use {source}: {error}") from None


def _log_in_as_pod() -> Login:
    settings = Configuration()
    config.load_incluster_config(settings)
    namespace = os.environ.get("POD_NAMESPACE") or _POD_NAMESPACE.read_text().strip()
    return Login(settings, ChosenContext("", namespace, {}, {}))


async def _log_in(chosen: ChosenContext) -> Login:
    server = chosen.cluster.get("server", "")
    if not server.startswith(("https://", "http://")):
        raise InputError(f"the server of the context {chosen.name} must begin with https://")
    # Like kubectl, send no credentials in the clear.
    user = dict(chosen.user) if server.startswith("https://") else {}
    provider = user.get("auth-provider", {}).get("name")
    if provider not in (None, "oidc", "gcp"):
        raise InputError(f"Berth cannot use the auth-provider {provider}; use an exec plugin")
    if "tokenFile" in user:
        user.pop("token", None)  # kubectl prefers the file, and the library the token
    expires = math.inf
    if (plugin := user.pop("exec", None)) and not user.keys() & _STATIC_CREDENTIALS:
        credential = await run_plugin(plugin, chosen.cluster)
        user |= credential.as_user()
        if credential.expiration_timestamp:
            expires = credential.expiration_timestamp.timestamp()
    only = {
        "clusters": [{"name": "only", "cluster": chosen.cluster}],
        "users": [{"name": "only", "user": user}],
        "contexts": [{"name": "only", "context": {"cluster": "only", "user": "only"}}],
    }
    settings = Configuration()
    await config.load_kube_config_from_dict(only, "only", settings)
    return Login(settings, chosen, expires)


def _impersonation(user: Fields) -> Headers:
    headers = [("Impersonate-Group", group) for group in user.get("as-groups", ())]
    if "as-uid" in user:
        headers.append(("Impersonate-Uid", user["as-uid"]))
    for key, values in user.get("as-user-extra", {}).items():
        headers += [(f"Impersonate-Extra-{quote(key, safe='')}", value) for value in values]
    if "as" in user:
        headers.append(("Impersonate-User", user["as"]))
    elif headers:
        raise InputError("as-groups, as-uid and as-user-extra need `as`")
    return [(name, str(value)) for name, value in headers]
