"""Writes to Reservations."""

import time
from collections.abc import Sequence
from http import HTTPStatus

import msgspec

from extender.kube.api.client import ApiError, Client
from extender.kube.api.resource import collection_path
from extender.kube.kinds import API_VERSION, RESERVATIONS
from extender.kube.wire import Manifest
from extender.model.claim import Claim, Share
from extender.model.names import KIND_LABEL
from extender.model.pod import Pod
from extender.model.resources import format_resources
from extender.model.times import FOREVER, format_time


def reservation_path(key: str) -> str:
    namespace, name = key.split("/")
    return f"{collection_path(API_VERSION, RESERVATIONS.plural, namespace)}/{name}"


async def write_own(client: Client, claim: Claim, owners: Sequence[Pod], *, exists: bool) -> None:
    """Create one of Berth's own, or bring it up to date. Its pods own it, so it cannot outlive them."""
    metadata = {
        "name": claim.name,
        "labels": {KIND_LABEL: claim.kind},
        "ownerReferences": [{"apiVersion": "v1", "kind": "Pod", "name": pod.name, "uid": pod.uid} for pod in owners],
    }
    slots = [{"count": slot.count, "requests": format_resources(slot.requests)} for slot in claim.slots]
    body = {"apiVersion": API_VERSION, "kind": RESERVATIONS.kind, "metadata": metadata, "spec": {"slots": slots}}
    if not exists:
        try:
            await client.send("POST", collection_path(API_VERSION, RESERVATIONS.plural, claim.namespace), body)
        except ApiError as error:
            if error.status != HTTPStatus.CONFLICT:
                raise
            exists = True
    if exists:
        await client.patch(reservation_path(claim.key), body)


async def write_status(client: Client, claim: Claim, stored: Claim | None) -> None:
    grant = claim.grant
    since = {(kind, status): time for kind, status, time in (stored.transitions if stored else ())}

    def condition(kind: str, holds: object, reason: str, message: str) -> Manifest:
        status = str(bool(holds))
        return {
            "type": kind,
            "status": status,
            "reason": reason,
            "message": message,
            "observedGeneration": grant.generation or None,
            "lastTransitionTime": since.get((kind, status)) or format_time(int(time.time())),
        }

    if risk := grant.risk:
        since["AtRisk", "True"] = format_time(risk.since)
    status = {
        "phase": grant.phase,
        "start": None if grant.start is None else format_time(grant.start),
        "end": None if grant.end >= FOREVER else format_time(grant.end),
        "placements": [_placement(share) for share in grant.shares] or None,
        "conditions": [
            condition("Booked", grant.shares, grant.reason, grant.message),
            condition("AtRisk", risk, risk.reason if risk else "NoRisk", risk.message if risk else ""),
        ],
    }
    metadata = {"uid": claim.uid} if claim.uid else {}
    await client.patch(f"{reservation_path(claim.key)}/status", {"metadata": metadata, "status": status})


def _placement(share: Share) -> Manifest:
    return {field: value for field, value in msgspec.structs.asdict(share).items() if value != ()}
