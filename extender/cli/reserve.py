"""`berth reserve`."""

import asyncio
import time
from http import HTTPStatus

import msgspec
import typer

from extender.cli.cluster import name_cluster, with_client
from extender.cli.options import Format
from extender.cli.output import print_data, remark
from extender.cli.sizing import slots_for
from extender.cli.terminal import say
from extender.cli.typed import describe_moment, parse_selector, parse_timing
from extender.kube.api.client import ApiError, Client
from extender.kube.api.resource import collection_path
from extender.kube.feed import list_all
from extender.kube.kinds import API_VERSION, NODES, PODS, RESERVATIONS
from extender.kube.wire import Manifest
from extender.model.errors import InputError, within
from extender.model.pod import Pod
from extender.model.reservation import ReservationStatus
from extender.model.times import FOREVER

_VERDICT_SECONDS = 30


def run_reserve(
    *,
    name: str,
    owners: str,
    gpus: int,
    nodes: int,
    start: str | None,
    duration: str | None,
    selector: str | None,
    tolerate: list[str] | None,
    topology: str | None,
    gpu_resource: str,
    dry_run: bool,
    kubeconfig: str | None,
    context: str | None,
    namespace: str | None,
    output: Format | None,
) -> None:
    if bool(gpus) == bool(nodes):
        raise InputError("give either --gpus or --nodes")
    spec = parse_timing(start, duration, "as soon as possible", output) | ({"topology": topology} if topology else {})
    with within("--owners"):
        spec["owners"] = parse_selector(owners)
    # Clusters commonly taint their GPU nodes with the resource's name, which pods that request it tolerate.
    keys = [*(tolerate or ()), *([gpu_resource] if gpus else ())]
    reach: Manifest = {"tolerations": [{"key": key, "operator": "Exists"} for key in keys]} if keys else {}
    with within("--selector"):
        reach |= {"nodeSelector": parse_selector(selector)} if selector is not None else {}

    async def book(client: Client) -> Manifest:
        name_cluster(client)
        slots: list[Manifest] = [{"count": nodes, "wholeNode": True}]
        if gpus:
            slots = slots_for(gpus, gpu_resource, reach, await list_all(client, NODES), await _daemons(client))
        reservation = {
            "apiVersion": API_VERSION,
            "kind": RESERVATIONS.kind,
            "metadata": {"name": name, "namespace": namespace or client.namespace},
            "spec": {"slots": [slot | reach for slot in slots], **spec},
        }
        for slot in slots:
            what = ", ".join(f"{amount} {resource}" for resource, amount in slot.get("requests", {}).items())
            remark(f"Slots: {slot['count']} of {what or 'a whole node'}", output)
        path = collection_path(API_VERSION, RESERVATIONS.plural, namespace or client.namespace)
        await client.send("POST", path, reservation, params={"dryRun": "All"} if dry_run else None)
        return reservation if dry_run else await _verdict(client, f"{path}/{name}")

    reservation = with_client(kubeconfig, context, book)
    grant = RESERVATIONS.decode(msgspec.json.encode(reservation)).status
    if output:
        print_data(reservation, output)
    else:
        say("Dry run: nothing was created." if dry_run else _describe(name, grant))
    if not dry_run and not grant.assignments:
        raise typer.Exit(1)


async def _daemons(client: Client) -> list[Pod]:
    """The pods that no booking keeps off a node. A user who may not list pods books as if there were none."""
    try:
        return [pod for pod in await list_all(client, PODS) if pod.ignores_reservations and not pod.finished]
    except ApiError as error:
        if error.status != HTTPStatus.FORBIDDEN:
            raise
        return []


async def _verdict(client: Client, path: str) -> Manifest:
    deadline = time.monotonic() + _VERDICT_SECONDS
    while "status" not in (reservation := await client.get(path)):
        if time.monotonic() > deadline:
            raise InputError(
                f"the Reservation was created, but had no verdict after {_VERDICT_SECONDS} s; is Berth up?"
            )
        await asyncio.sleep(0.1)
    return dict(reservation)


def _describe(name: str, grant: ReservationStatus) -> str:
    if not grant.assignments:
        awaited = "its team's limits come to allow it" if grant.reason == "OverLimit" else "room appears"
        return f"{name} is {grant.phase}. {grant.message}\nIt is booked if {awaited}; delete it to give up."
    end = "it is deleted" if grant.end >= FOREVER else describe_moment(grant.end)
    nodes = ", ".join(sorted({share.node for share in grant.assignments}))
    return f"{name} is {grant.phase} on {nodes}\nfrom  {describe_moment(grant.start or 0)}\nuntil {end}"
