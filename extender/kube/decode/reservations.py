"""Reservations, from the wire."""

from typing import Any

import msgspec
from msgspec import field
from msgspec.structs import replace

from extender.kube.wire import Condition, LabelSelector, Metadata, Quantities, Wire, read_labels, read_time
from extender.model.errors import InputError, quoted, within
from extender.model.names import CRON_LABEL, CRON_RUN, CRON_TEMPLATE, KIND_LABEL
from extender.model.pod import NodeRequirements
from extender.model.reservation import (
    Assignment,
    Grant,
    Kind,
    Origin,
    Phase,
    Reservation,
    ReservationStatus,
    Risk,
    Slot,
)
from extender.model.resources import is_accelerator, parse_resources, thousandths
from extender.model.schedule import parse_run
from extender.model.selectors import Toleration
from extender.model.times import FOREVER, parse_duration, parse_time

_MAX_SLOTS = 64
_MAX_COUNT = 10_000
_MAX_TOLERATIONS = 32
_LONGEST_KEY = 317
_MAX_BYTES = 512 << 10
"""Its status repeats its slots, and the API server stores no object of more than 1.5 MiB."""


class _Slot(Wire):
    count: int = 1
    requests: Quantities = field(default_factory=dict)
    whole_node: bool = False
    node_selector: LabelSelector = field(default_factory=LabelSelector)
    tolerations: tuple[Toleration, ...] = ()


class ReservationSpec(Wire):
    slots: tuple[_Slot, ...] = ()
    topology: str = ""
    owners: LabelSelector = field(default_factory=LabelSelector)
    start: str | None = None
    duration: str | int | None = None
    release_after: str | int | None = None
    shared_with: LabelSelector | None = None


class _Granted(Wire):
    slots: tuple[_Slot, ...] = ()
    asked_start: str | None = None
    release_after: str | None = None


class _Status(Wire):
    phase: Phase = Phase.PENDING
    start: str | None = None
    end: str | None = None
    placements: tuple[Assignment, ...] = ()
    conditions: tuple[Condition, ...] = ()
    granted: _Granted | None = None
    edited: str | None = None
    idle_since: str | None = None
    summary: dict[str, str] | None = None


class WireReservation(Wire):
    metadata: Metadata
    spec: ReservationSpec
    status: _Status = field(default_factory=_Status)


def read_reservation(wire: WireReservation) -> Reservation:
    """One that cannot be read whole keeps the parts that can, so that a bad edit loses no booking."""
    meta, spec = wire.metadata, wire.spec
    labels = read_labels(meta.labels)
    kind = next((kind for kind in Kind if kind == labels.get(KIND_LABEL)), Kind.BOOKING)
    fields: dict[str, Any] = {"owners": spec.owners.read()}
    try:
        _check_size(spec)
        fields["asked_slots"], fields["remark"] = _read_slots(spec.slots), _rounding(spec.slots)
        with within("spec.start"):
            fields["start"] = parse_time(spec.start) if spec.start else None
        with within("spec.duration"):
            fields["duration"] = FOREVER if spec.duration is None else parse_duration(str(spec.duration))
        with within("spec.releaseAfter"):
            fields["release_after"] = FOREVER if spec.release_after is None else parse_duration(str(spec.release_after))
        if not fields["asked_slots"]:
            raise InputError("spec.slots: there must be at least one")
        if kind is Kind.BOOKING and not fields["owners"]:
            raise InputError("spec.owners: it must select pods by at least one label")
    except InputError as error:
        fields["error"] = str(error)
    status = _read_status(wire.status)
    slots = status.granted.slots if status.granted else fields.get("asked_slots", ())
    is_sound = all(0 <= each.slot < len(slots) and 0 <= each.count <= _MAX_COUNT for each in status.assignments)
    if not (status.assignments and is_sound):
        status = replace(status, assignments=(), granted=None)
    return Reservation(
        name=meta.name,
        namespace=meta.namespace,
        uid=meta.uid,
        kind=kind,
        created=read_time(meta.creation_timestamp) or 0,
        generation=meta.generation,
        topology=spec.topology,
        shared_with=spec.shared_with.read() if spec.shared_with else None,
        cron=labels.get(CRON_LABEL, ""),
        origin=_read_origin(meta),
        status=status,
        transitions=tuple((each.type, each.status, each.last_transition_time or "") for each in wire.status.conditions),
        **fields,
    )


def _check_size(spec: ReservationSpec) -> None:
    """No API server has seen a file or a question, and a CRD can bound neither a whole spec nor a map's keys."""
    if len(spec.slots) > _MAX_SLOTS:
        raise InputError(f"spec.slots: {len(spec.slots)} are more than the limit of {_MAX_SLOTS}")
    if len(msgspec.json.encode(spec)) > _MAX_BYTES:
        raise InputError(f"spec: it is larger than the limit of {_MAX_BYTES >> 10} KiB; select nodes by a label")
    selectors = (spec.owners, spec.shared_with, *(slot.node_selector for slot in spec.slots))
    for keys in (*(each.match_labels for each in selectors if each), *(slot.requests for slot in spec.slots)):
        if len(longest := max(keys or (), key=len, default="")) > _LONGEST_KEY:
            raise InputError(f"spec: the key {quoted(longest)} is longer than the limit of {_LONGEST_KEY} characters")


def _read_origin(meta: Metadata) -> Origin | None:
    annotations = meta.annotations or {}
    if CRON_RUN not in annotations:
        return None
    owner = next((each.uid for each in meta.owner_references or () if each.controller), "")
    try:
        return Origin(owner, parse_run(annotations[CRON_RUN]), annotations.get(CRON_TEMPLATE, ""))
    except InputError:
        return None


def _read_slots(slots: tuple[_Slot, ...]) -> tuple[Slot, ...]:
    return tuple(_read_slot(index, slot) for index, slot in enumerate(slots))


def _rounding(slots: tuple[_Slot, ...]) -> str:
    for name, quantity in (request for slot in slots for request in slot.requests.items()):
        if is_accelerator(name) and (amount := thousandths(str(quantity))) % 1000:
            return f"A slot's {amount / 1000:g} {name} is rounded up to {amount // 1000 + 1}."
    return ""


def _read_grant(granted: _Granted) -> Grant:
    release_after = parse_duration(granted.release_after) if granted.release_after else FOREVER
    return Grant(
        slots=_read_slots(granted.slots), asked_start=read_time(granted.asked_start), release_after=release_after
    )


def _read_slot(index: int, slot: _Slot) -> Slot:
    if not 1 <= slot.count <= _MAX_COUNT:
        raise InputError(f"spec.slots[{index}].count: it must be from 1 to {_MAX_COUNT}")
    if len(slot.tolerations) > _MAX_TOLERATIONS:
        raise InputError(f"spec.slots[{index}].tolerations: there are more than the limit of {_MAX_TOLERATIONS}")
    with within(f"spec.slots[{index}].requests"):
        requests = parse_resources(slot.requests)
        if bool(requests) == slot.whole_node:
            raise InputError("a slot needs either requests above zero or wholeNode")
    node_requirements = NodeRequirements(selector=slot.node_selector.read(), tolerations=slot.tolerations)
    return Slot(count=slot.count, requests=requests, whole_node=slot.whole_node, node_requirements=node_requirements)


def _read_status(status: _Status) -> ReservationStatus:
    conditions = {condition.type: condition for condition in status.conditions}
    booked, at_risk = conditions.get("Booked", Condition()), conditions.get("AtRisk", Condition())
    risk = Risk(at_risk.reason, at_risk.message, read_time(at_risk.last_transition_time) or 0)
    return ReservationStatus(
        phase=status.phase,
        start=read_time(status.start),
        end=read_time(status.end) or FOREVER,
        assignments=status.placements,
        reason=booked.reason,
        message=booked.message,
        risk=risk if at_risk.status == "True" else None,
        # An earlier release wrote no summary. A status that seems out of date is written again.
        generation=booked.observed_generation if status.summary else 0,
        granted=_read_grant(status.granted) if status.granted else None,
        edited=read_time(status.edited),
        idle_since=read_time(status.idle_since),
    )
