"""Running a kubeconfig's exec plugin.

The client library hides a plugin's standard error, where it asks for a login, and goes on anonymously if it fails.
"""

import asyncio
import os
import sys
from base64 import b64encode
from datetime import datetime
from pathlib import Path

import msgspec

from extender.kube.api.kubeconfig import Fields
from extender.kube.wire import Wire
from extender.model.errors import InputError

_CLUSTER_FIELDS = ("server", "tls-server-name", "insecure-skip-tls-verify", "certificate-authority-data", "proxy-url")
_EXTENSION = "client.authentication.k8s.io/exec"


class _Variable(Wire):
    name: str
    value: str = ""


class _Plugin(Wire):
    api_version: str
    command: str
    args: list[str] | None = None
    env: list[_Variable] | None = None
    install_hint: str = ""
    provide_cluster_info: bool = False
    interactive_mode: str = "IfAvailable"


class Credential(Wire):
    token: str = ""
    client_certificate_data: str = ""
    client_key_data: str = ""
    expiration_timestamp: datetime | None = None

    def as_user(self) -> Fields:
        """As a kubeconfig's user would hold it."""
        fields = {
            "token": self.token,
            "client-certificate-data": b64encode(self.client_certificate_data.encode()).decode(),
            "client-key-data": b64encode(self.client_key_data.encode()).decode(),
        }
        return {key: value for key, value in fields.items() if value}


class _Reply(Wire):
    status: Credential


async def run_plugin(fields: Fields, cluster: Fields) -> Credential:
    plugin = msgspec.convert(fields, _Plugin)
    interactive = plugin.interactive_mode != "Never" and sys.stdin is not None and sys.stdin.isatty()
    if plugin.interactive_mode == "Always" and not interactive:
        raise InputError(f"its exec plugin {plugin.command} needs a terminal")
    spec: Fields = {"interactive": interactive}
    if plugin.provide_cluster_info:
        spec["cluster"] = _cluster_info(cluster)
    request = {"apiVersion": plugin.api_version, "kind": "ExecCredential", "spec": spec}
    variables = {each.name: each.value for each in plugin.env or ()}
    try:
        process = await asyncio.create_subprocess_exec(
            plugin.command,
            *plugin.args or (),
            env=os.environ | variables | {"KUBERNETES_EXEC_INFO": msgspec.json.encode(request).decode()},
            stdin=None if interactive else asyncio.subprocess.DEVNULL,
            stdout=asyncio.subprocess.PIPE,
        )
    except OSError as error:
        message = f"cannot run its exec plugin {plugin.command}: {error.strerror}. {plugin.install_hint}"
        raise InputError(message.strip()) from None
    output, _ = await process.communicate()
    if process.returncode:
        raise InputError(f"its exec plugin {plugin.command} ended with status {process.returncode}")
    try:
        credential = msgspec.json.decode(output, type=_Reply).status
    except msgspec.DecodeError as error:
        raise InputError(f"its exec plugin {plugin.command} printed no ExecCredential: {error}") from None
    if not credential.token and not (credential.client_certificate_data and credential.client_key_data):
        raise InputError(f"its exec plugin {plugin.command} gave neither a token nor a certificate with its key")
    return credential


def _cluster_info(cluster: Fields) -> Fields:
    info = {key: cluster[key] for key in _CLUSTER_FIELDS if key in cluster}
    if path := cluster.get("certificate-authority"):
        info.setdefault("certificate-authority-data", b64encode(Path(path).read_bytes()).decode())
    extensions = {each["name"]: each["extension"] for each in cluster.get("extensions", ())}
    return info | {"config": extensions.get(_EXTENSION)}
