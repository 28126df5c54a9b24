"""CronReservations, from the wire."""

from contextlib import suppress
from hashlib import sha256
from typing import Any

import msgspec
from msgspec import field

from extender.kube.decode.reservations import ReservationSpec, WireReservation, read_reservation
from extender.kube.decode.specs import convert_spec
from extender.kube.wire import Condition, Manifest, Metadata, Wire, read_time
from extender.model.cron import DEFAULT_AHEAD, MAX_AHEAD, CronReservation, CronSpec, CronStatus, MadeRun
from extender.model.errors import InputError, within
from extender.model.reservation import Reservation
from extender.model.schedule import Schedule, parse_run, parse_schedule, parse_zone
from extender.model.times import FOREVER, parse_time


class _Spec(Wire, forbid_unknown_fields=True):
    schedule: str
    template: ReservationSpec
    time_zone: str = "UTC"
    ahead: int = DEFAULT_AHEAD
    until: str | None = None


class _Run(Wire):
    start: str
    name: str
    state: str
    message: str = ""


class _Status(Wire):
    conditions: tuple[Condition, ...] = ()
    runs: tuple[_Run, ...] = ()
    next: str = ""
    booked: str = ""
    since: str | None = None
    ahead: int = 0
    failure: str = ""
    last_valid: dict[str, Any] | None = None


class WireCron(Wire):
    metadata: Metadata
    spec: dict[str, Any] = field(default_factory=dict)
    status: _Status = field(default_factory=_Status)


def read_cron(wire: WireCron) -> CronReservation:
    meta, status = wire.metadata, wire.status
    spec, error = None, ""
    try:
        spec = read_cron_spec(wire.spec)
    except InputError as fault:
        error = str(fault)
        with suppress(InputError):
            spec = read_cron_spec(status.last_valid) if status.last_valid else None
    ready = next((each for each in status.conditions if each.type == "Ready"), Condition())
    return CronReservation(
        name=meta.name,
        namespace=meta.namespace,
        uid=meta.uid,
        created=read_time(meta.creation_timestamp) or 0,
        generation=meta.generation,
        deleting=meta.deletion_timestamp is not None,
        spec=spec,
        error=error,
        status=_read_status(status, ready),
        ready_since=ready.last_transition_time or "",
    )


def read_cron_spec(written: Manifest) -> CronSpec:
    spec = convert_spec(written, _Spec)
    if not 1 <= spec.ahead <= MAX_AHEAD:
        raise InputError(f"spec.ahead: it must be from 1 to {MAX_AHEAD}")
    with within("spec.until"):
        until = parse_time(spec.until) if spec.until else FOREVER
    with within("spec.timeZone"):
        zone = parse_zone(spec.time_zone)
    template = _read_template(spec.template)
    with within("spec.schedule"):
        schedule = Schedule(parse_schedule(spec.schedule), zone)
        schedule.check_spacing(template.duration)
    return CronSpec(
        schedule=schedule,
        ahead=spec.ahead,
        until=until,
        template=template,
        digest=sha256(msgspec.json.encode(written["template"], order="sorted")).hexdigest()[:16],
        written=msgspec.json.encode(written, order="sorted"),
    )


def _read_template(spec: ReservationSpec) -> Reservation:
    if spec.start is not None:
        raise InputError("spec.template.start: it must be left out, since the schedule gives each start")
    if spec.duration is None:
        raise InputError("spec.template.duration: it is required; say how long each run lasts, like 3h")
    template = read_reservation(WireReservation(metadata=Metadata(), spec=spec))
    if template.error:
        raise InputError(template.error.replace("spec", "spec.template", 1))
    return template


def _read_status(status: _Status, ready: Condition) -> CronStatus:
    return CronStatus(
        reason=ready.reason,
        message=ready.message,
        generation=ready.observed_generation,
        runs=tuple(MadeRun(parse_run(each.start), each.name, each.state, each.message) for each in status.runs),
        next_start=status.next,
        booked=status.booked,
        since=read_time(status.since) or 0,
        ahead=status.ahead,
        failure=status.failure,
    )
