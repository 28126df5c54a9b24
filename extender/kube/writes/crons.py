"""Writes to CronReservations and their bookings, and the fresh reads that go before them."""

import time

import msgspec

from extender.kube.api.client import Client
from extender.kube.api.resource import collection_path
from extender.kube.kinds import API_VERSION, CRONS, RESERVATIONS
from extender.kube.wire import Manifest
from extender.kube.writes.reservations import reservation_path
from extender.model.cron import CronReason, CronReservation, CronStatus
from extender.model.names import CRON_LABEL, CRON_RUN, CRON_TEMPLATE
from extender.model.reservation import Reservation
from extender.model.times import format_time


class _Page(msgspec.Struct):
    items: list[msgspec.Raw]


async def fetch_cron(client: Client, key: str) -> CronReservation:
    return CRONS.decode(await client.send("GET", _path(key)))


async def fetch_bookings(client: Client, cron: CronReservation) -> list[Reservation]:
    body = await client.send("GET", _bookings_path(cron), params={"labelSelector": f"{CRON_LABEL}={cron.name}"})
    return [RESERVATIONS.decode(bytes(item)) for item in msgspec.json.decode(body, type=_Page).items]


async def write_cron_status(client: Client, cron: CronReservation, status: CronStatus) -> CronReservation:
    """Gives it with that status, but with the spec that it had: that may have been edited meanwhile."""
    is_ready = status.reason == CronReason.BOOKED
    has_turned = is_ready != (cron.status.reason == CronReason.BOOKED) or not cron.ready_since
    since = format_time(int(time.time())) if has_turned else cron.ready_since
    ready = {
        "type": "Ready",
        "status": str(is_ready),
        "reason": status.reason,
        "message": status.message,
        "observedGeneration": status.generation,
        "lastTransitionTime": since,
    }
    runs = [
        _filled({"start": each.run.local, "name": each.name, "state": each.state, "message": each.message})
        for each in status.runs
    ]
    stored = {
        "conditions": [ready],
        "runs": runs,
        "next": status.next_start,
        "booked": status.booked,
        "since": status.since and format_time(status.since),
        "ahead": status.ahead,
        "failure": status.failure,
        "lastValid": cron.spec and msgspec.json.decode(cron.spec.written),
    }
    await _replace(client, f"{_path(cron.key)}/status", cron.uid, {"/status": _filled(stored)})
    return msgspec.structs.replace(cron, status=status, ready_since=since)


async def make_booking(client: Client, cron: CronReservation, booking: Reservation) -> Reservation:
    metadata = {
        "name": booking.name,
        "labels": {CRON_LABEL: cron.name},
        "annotations": _annotations(booking),
        "ownerReferences": [_owner(cron)],
    }
    body = {"apiVersion": API_VERSION, "kind": RESERVATIONS.kind, "metadata": metadata, "spec": _spec(cron, booking)}
    return RESERVATIONS.decode(await client.send("POST", _bookings_path(cron), body))


async def edit_booking(client: Client, cron: CronReservation, booking: Reservation) -> Reservation:
    marks = {f"/metadata/annotations/{key.replace('/', '~1')}": value for key, value in _annotations(booking).items()}
    parts = {"/spec": _spec(cron, booking), **marks}
    return RESERVATIONS.decode(await _replace(client, reservation_path(booking.key), booking.uid, parts))


async def adopt_booking(client: Client, cron: CronReservation, booking: Reservation) -> Reservation:
    patch = {"metadata": {"uid": booking.uid, "ownerReferences": [_owner(cron)]}}
    return RESERVATIONS.decode(await client.patch(reservation_path(booking.key), patch))


async def remove_booking(client: Client, booking: Reservation) -> None:
    await client.send("DELETE", reservation_path(booking.key), {"preconditions": {"uid": booking.uid}})


async def _replace(client: Client, path: str, uid: str, parts: Manifest) -> bytes:
    """A merge patch would keep the labels and fields that an edit has removed."""
    patch = [
        {"op": "test", "path": "/metadata/uid", "value": uid},
        *({"op": "add", "path": part, "value": value} for part, value in parts.items()),
    ]
    return await client.send("PATCH", path, patch, headers={"Content-Type": "application/json-patch+json"})


def _path(key: str) -> str:
    namespace, name = key.split("/")
    return f"{collection_path(API_VERSION, CRONS.plural, namespace)}/{name}"


def _bookings_path(cron: CronReservation) -> str:
    return collection_path(API_VERSION, RESERVATIONS.plural, cron.namespace)


def _spec(cron: CronReservation, booking: Reservation) -> Manifest:
    assert cron.spec
    template: Manifest = msgspec.json.decode(cron.spec.written)["template"]
    template.pop("topology", None)
    return template | _filled({"start": booking.start and format_time(booking.start), "topology": booking.topology})


def _annotations(booking: Reservation) -> dict[str, str]:
    assert booking.origin
    return {CRON_RUN: booking.origin.run.local, CRON_TEMPLATE: booking.origin.digest}


def _owner(cron: CronReservation) -> Manifest:
    return {"apiVersion": API_VERSION, "kind": CRONS.kind, "name": cron.name, "uid": cron.uid, "controller": True}


def _filled(fields: Manifest) -> Manifest:
    return {name: value for name, value in fields.items() if value}
