"""Checks of an installation."""

import asyncio
import re
import time
from http import HTTPStatus

import aiohttp
import msgspec

from extender.cli.doctor.finding import Finding, Level, listed
from extender.cli.doctor.setup import SELECTOR, Setup
from extender.kube.api.client import ApiError, Client
from extender.kube.api.lease import read_lease
from extender.kube.api.resource import collection_path
from extender.kube.install.permissions import PERMISSIONS, Permission
from extender.kube.kinds import API_VERSION, GROUP, SOURCES, TEAMS, USAGE_RECORDS
from extender.kube.wire import Manifest
from extender.model.times import parse_time

_TESTED_MINORS = range(30, 35)
_CRDS = [*(source.plural for source in SOURCES if source.api_version == API_VERSION), USAGE_RECORDS]
_STATUS_PORT = 8080
_INSTALL = "Install or upgrade the chart, as in docs/install.md."


async def check_versions(client: Client, deployment: Manifest | None) -> Finding:
    server = (await client.get("/version"))["gitVersion"]
    containers = deployment["spec"]["template"]["spec"]["containers"] if deployment else []
    image = next((each["image"] for each in containers if each["name"] == "kube-scheduler"), "")
    if _minor(image) not in (None, _minor(server)):
        return Finding(
            "versions", Level.WARNING, f"The cluster is {server}, but runs {image}.", "Run helm upgrade again."
        )
    if _minor(server) not in _TESTED_MINORS:
        message = f"Kubernetes {server} is outside 1.{_TESTED_MINORS[0]} to 1.{_TESTED_MINORS[-1]}."
        return Finding("versions", Level.WARNING, message, "Try Berth on a test cluster of this version first.")
    return Finding("versions", Level.OK, f"Kubernetes {server}.")


def _minor(text: str) -> int | None:
    found = re.search(r"v1\.(\d+)\.\d", text)
    return int(found[1]) if found else None


async def check_crds(client: Client) -> Finding:
    missing = []
    for plural in _CRDS:
        try:
            await client.get(collection_path(API_VERSION, plural), limit="1")
        except ApiError as error:
            if error.status != HTTPStatus.NOT_FOUND:
                raise
            missing.append(f"{plural}.{GROUP}")
    if missing:
        return Finding("crds", Level.ERROR, f"Missing: {listed(missing)}.", _INSTALL)
    return Finding("crds", Level.OK, f"All {len(_CRDS)} are served.")


async def check_permissions(client: Client, setup: Setup) -> Finding:
    if not (user := setup.user):
        return Finding("permissions", Level.ERROR, f"No Deployment has the label {SELECTOR}.", _INSTALL)

    async def is_allowed(permission: Permission) -> bool:
        spec = {"user": user, "groups": setup.groups, "resourceAttributes": permission._asdict()}
        reply = await client.send("POST", "/apis/authorization.k8s.io/v1/subjectaccessreviews", {"spec": spec})
        return bool(msgspec.json.decode(reply)["status"]["allowed"])

    verdicts = await asyncio.gather(*map(is_allowed, PERMISSIONS))
    if denied := [str(each) for each, allowed in zip(PERMISSIONS, verdicts, strict=True) if not allowed]:
        is_blind = str(Permission("list", GROUP, TEAMS.plural)) in denied
        harm = f" So {TEAMS.if_forbidden}." if is_blind else ""
        return Finding("permissions", Level.ERROR, f"{user} may not: {listed(denied)}.{harm}", _INSTALL)
    return Finding("permissions", Level.OK, f"{user} may do all that Berth needs.")


async def check_leader(client: Client, setup: Setup) -> Finding:
    advice = f"Read {setup.logs_of('kube-scheduler')}. Berth's pods wait for a leader."
    try:
        lease = await read_lease(client, setup.namespace, setup.lease)
    except ApiError as error:
        if error.status != HTTPStatus.NOT_FOUND:
            raise
        return Finding("leader", Level.ERROR, f"There is no Lease {setup.namespace}/{setup.lease}.", advice)
    if not lease.holder_identity or time.time() - parse_time(lease.renew_time) > 2 * lease.lease_duration_seconds:
        return Finding("leader", Level.ERROR, "Nobody holds and renews the Lease.", advice)
    return Finding("leader", Level.OK, f"{lease.holder_identity.rpartition('_')[0]} leads.")


async def check_watches(client: Client, setup: Setup, url: str | None) -> Finding:
    """Readiness fails for a watch that has not listed or has stalled, and says which."""
    if setup.is_attached and not url:
        advice = "On each control-plane node, give --url http://127.0.0.1:8888."
        return Finding("watches", Level.WARNING, "Not checked: Berth listens only on its nodes' loopback.", advice)
    namespace = setup.namespace
    advice = f"Read {setup.logs_of('berth')}, and check the API server's health."
    advice += "" if url else " If the API server cannot reach pods, forward port 8080 and give --url."
    if url:
        risks = {url: await _ask_directly(url)}
    else:
        path = collection_path("v1", "pods", namespace)
        names = [pod["metadata"]["name"] for pod in (await client.get(path, labelSelector=SELECTOR))["items"]]
        risks = {name: await _ask_through(client, f"{path}/{name}:{_STATUS_PORT}/proxy/readyz") for name in names}
    if failing := [f"{name}: {trouble}" for name, trouble in risks.items() if trouble]:
        return Finding("watches", Level.ERROR, "; ".join(failing), advice)
    if not risks:
        return Finding("watches", Level.ERROR, f"No pod of Berth runs in {namespace}.", "Describe its Deployment.")
    return Finding("watches", Level.OK, f"In good health on {listed(risks)}.")


async def _ask_through(client: Client, path: str) -> str:
    try:
        async with client.open("GET", path, seconds=5):
            return ""
    except ApiError as error:
        if error.status == HTTPStatus.FORBIDDEN:
            raise
        return str(error)


async def _ask_directly(url: str) -> str:
    try:
        async with aiohttp.request("GET", f"{url.rstrip('/')}/readyz", timeout=aiohttp.ClientTimeout(5)) as response:
            return "" if response.ok else await response.text()
    except (aiohttp.ClientError, TimeoutError) as error:
        return f"no answer: {error}"
