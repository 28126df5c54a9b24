"""Writes to Reservations."""

import time
from collections.abc import Sequence
from http import HTTPStatus

import msgspec

from extender.kube.api.client import ApiError, Client
from extender.kube.api.resource import collection_path
from extender.kube.kinds import API_VERSION, RESERVATIONS
from extender.kube.wire import Manifest
from extender.model.names import KIND_LABEL
from extender.model.pod import Pod
from extender.model.reservation import Assignment, Grant, Reservation, Slot, StatusReason, size_of
from extender.model.resources import format_resources
from extender.model.selectors import format_selector
from extender.model.times import FOREVER, format_duration, format_time

_LONGEST_CELL = 200


def reservation_path(key: str) -> str:
    namespace, name = key.split("/")
    return f"{collection_path(API_VERSION, RESERVATIONS.plural, namespace)}/{name}"


async def write_own(client: Client, reservation: Reservation, owners: Sequence[Pod], *, exists: bool) -> None:
    """Create one of Berth's own, or bring it up to date. Its pods own it, so it cannot outlive them."""
    metadata = {
        "name": reservation.name,
        "labels": {KIND_LABEL: reservation.kind},
        "ownerReferences": [{"apiVersion": "v1", "kind": "Pod", "name": pod.name, "uid": pod.uid} for pod in owners],
    }
    slots = [{"count": slot.count, "requests": format_resources(slot.requests)} for slot in reservation.slots]
    body = {"apiVersion": API_VERSION, "kind": RESERVATIONS.kind, "metadata": metadata, "spec": {"slots": slots}}
    if not exists:
        try:
            await client.send("POST", collection_path(API_VERSION, RESERVATIONS.plural, reservation.namespace), body)
        except ApiError as error:
            if error.status != HTTPStatus.CONFLICT:
                raise
            exists = True
    if exists:
        await client.patch(reservation_path(reservation.key), body)


async def write_status(client: Client, reservation: Reservation, stored: Reservation | None) -> None:
    status = reservation.status
    since = {(kind, stored_status): time for kind, stored_status, time in (stored.transitions if stored else ())}

    def condition(kind: str, holds: object, reason: str, message: str) -> Manifest:
        stored_status = str(bool(holds))
        return {
            "type": kind,
            "status": stored_status,
            "reason": reason,
            "message": message,
            "observedGeneration": status.generation or None,
            "lastTransitionTime": since.get((kind, stored_status)) or format_time(int(time.time())),
        }

    if risk := status.risk:
        since["AtRisk", "True"] = format_time(risk.since)
    stored_status = {
        "phase": status.phase,
        "start": _time(status.start),
        "end": None if status.end >= FOREVER else format_time(status.end),
        "placements": [_placement(assignment) for assignment in status.assignments] or None,
        "granted": _granted(status.granted) if status.granted else None,
        "edited": _time(status.edited),
        "idleSince": _time(status.idle_since),
        "summary": summary_of(reservation),
        "conditions": [
            condition("Booked", status.assignments, status.reason, status.message),
            condition("AtRisk", risk, risk.reason if risk else "NoRisk", risk.message if risk else ""),
        ],
    }
    metadata = {"uid": reservation.uid} if reservation.uid else {}
    await client.patch(f"{reservation_path(reservation.key)}/status", {"metadata": metadata, "status": stored_status})


def _time(time: int | None) -> str | None:
    return None if time is None else format_time(time)


def _granted(grant: Grant) -> Manifest:
    release_after = format_duration(grant.release_after) if grant.release_after < FOREVER else None
    return {
        "slots": list(map(_slot, grant.slots)),
        "askedStart": _time(grant.asked_start),
        "releaseAfter": release_after,
    }


def _slot(slot: Slot) -> Manifest:
    """It is read back as an equal slot. `berth reserve` may copy it to the spec, so it has no empty field."""
    selector = slot.node_requirements.selector
    fields = {
        "count": slot.count,
        "requests": format_resources(slot.requests),
        "wholeNode": slot.whole_node,
        "nodeSelector": selector and {"matchExpressions": selector},
        "tolerations": slot.node_requirements.tolerations,
    }
    return {name: value for name, value in fields.items() if value}


def summary_of(reservation: Reservation) -> Manifest:
    """The columns of `kubectl get reservations` that no other field holds as text."""
    status = reservation.status
    state = "AtRisk" if status.risk else status.reason
    if status.idle_since is not None and state == StatusReason.BOOKED:
        state = "Idle"
    owners = format_selector(reservation.owners) + (" (shared)" if reservation.shared_with is not None else "")
    return {
        "state": state,
        "size": size_of(reservation.slots),
        "owners": owners[:_LONGEST_CELL] or f"{len(reservation.pods)} pod(s)",
        "start": _time(status.start if status.assignments else reservation.start),
    }


def _placement(assignment: Assignment) -> Manifest:
    return {field: value for field, value in msgspec.structs.asdict(assignment).items() if value != ()}
