"""UsageRecords, from the wire and back."""

import re
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

import msgspec
from msgspec import field

from extender.kube.wire import Manifest, Wire
from extender.model.errors import InputError
from extender.model.times import format_time, parse_time
from extender.model.usage import Amounts, DailyTotal, DecayedUsage, format_day

Line = DailyTotal | DecayedUsage

_NAME = re.compile(r"(decayed|\d{4}-\d\d-\d\d)-(0|[1-9]\d*)")
_LARGEST = 1e40
"""Far above any cluster's byte-seconds, and far below where sums of them would overflow."""


class RecordName(NamedTuple):
    day: int | None
    """None for decayed usage."""
    page: int

    def __str__(self) -> str:
        return f"{'decayed' if self.day is None else format_day(self.day)}-{self.page}"


class UsageRecord(NamedTuple):
    lines: tuple[Line, ...]
    written: int
    version: str


class _Amounts(Wire):
    used: int | float = 0
    booked: int | float = 0
    idle: int | float = 0

    def read(self) -> Amounts:
        return Amounts(*(int(_checked(each)) for each in (self.used, self.booked, self.idle)))


class _Total(Wire):
    namespace: str
    team: str
    resource: str
    until: str
    seconds: _Amounts = field(default_factory=_Amounts)
    rates: _Amounts = field(default_factory=_Amounts)


class _Decayed(Wire):
    team: str
    seconds: float
    at: str
    namespace: str = ""


class _Spec(Wire):
    written: str
    totals: list[_Total] = field(default_factory=list)
    decayed: list[_Decayed] = field(default_factory=list)


class _Metadata(Wire):
    resource_version: str


class _Record(Wire):
    metadata: _Metadata
    spec: _Spec


def read_record_name(text: str) -> RecordName | None:
    """None for one that Berth did not make."""
    with suppress(InputError):
        if match := _NAME.fullmatch(text):
            return RecordName(None if match[1] == "decayed" else parse_time(f"{match[1]}T00:00:00Z"), int(match[2]))
    return None


def read_record(name: RecordName, body: bytes) -> UsageRecord:
    try:
        wire = msgspec.json.decode(body, type=_Record)
        lines: tuple[Line, ...]
        if name.day is None:
            lines = tuple(map(_read_decayed, wire.spec.decayed))
        else:
            lines = tuple(_read_total(name.day, each) for each in wire.spec.totals)
        return UsageRecord(lines, parse_time(wire.spec.written), wire.metadata.resource_version)
    except (msgspec.DecodeError, InputError) as error:
        raise InputError(f"UsageRecord {name} cannot be read, so mend or delete it: {error}") from None


def _read_total(day: int, wire: _Total) -> DailyTotal:
    return DailyTotal(
        day=day,
        namespace=wire.namespace,
        team=wire.team,
        resource=wire.resource,
        seconds=wire.seconds.read(),
        until=parse_time(wire.until),
        rates=wire.rates.read(),
    )


def _read_decayed(wire: _Decayed) -> DecayedUsage:
    return DecayedUsage(
        team=wire.team, namespace=wire.namespace, seconds=_checked(wire.seconds), at=parse_time(wire.at)
    )


def _checked(amount: float) -> float:
    if abs(amount) > _LARGEST:
        raise InputError(f"an amount is larger than the limit of {_LARGEST:g}")
    return amount


def record_spec(name: RecordName, lines: Iterable[Line], now: int) -> Manifest:
    return {"written": format_time(now), "decayed" if name.day is None else "totals": list(map(_line, lines))}


def _line(line: Line) -> Manifest:
    whose = {"team": line.team, "namespace": line.namespace}
    if isinstance(line, DecayedUsage):
        return whose | {"seconds": line.seconds, "at": format_time(line.at)}
    return whose | {
        "resource": line.resource,
        "seconds": _amounts(line.seconds),
        "until": format_time(line.until),
        "rates": _amounts(line.rates),
    }


def _amounts(amounts: Amounts) -> dict[str, float]:
    """As floats, since byte-seconds soon pass the API server's largest integer."""
    return {name: float(amount) for name, amount in amounts._asdict().items() if amount}
