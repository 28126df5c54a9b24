"""Teams, from the wire."""

import re
from contextlib import suppress
from typing import Any

import msgspec
from msgspec import field
from msgspec.structs import replace

from extender.kube.wire import LabelSelector, Metadata, Quantities, Wire, read_time
from extender.model.errors import InputError, quoted, suggestion, within
from extender.model.resources import CPU, DISK, GPU, MEMORY, PODS, parse_resources, thousandths
from extender.model.team import MAX_LIMITS, BookingLimits, Limit, Team, TeamSpec
from extender.model.times import FOREVER, parse_duration

_NAMESPACE = re.compile(r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?")
_NATIVE = (CPU, MEMORY, DISK, PODS)
_WEIGHTS = (0.001, 1_000_000)


class _Limit(Wire, forbid_unknown_fields=True):
    resources: Quantities = field(default_factory=dict)
    node_selector: LabelSelector = field(default_factory=LabelSelector)


class _Duration(Wire, forbid_unknown_fields=True):
    default: str | int | None = None
    max: str | int | None = None


class _Bookings(Wire, forbid_unknown_fields=True):
    max_duration: str | int | None = None
    max_ahead: str | int | None = None
    max_hours: Quantities = field(default_factory=dict)
    release_after: str | int | None = None


class _Spec(Wire, forbid_unknown_fields=True):
    namespaces: tuple[str, ...] = ()
    namespace_selector: LabelSelector | None = None
    weight: float = 1
    limits: tuple[_Limit, ...] = ()
    duration: _Duration = field(default_factory=_Duration)
    bookings: _Bookings = field(default_factory=_Bookings)


class _Status(Wire):
    last_valid: dict[str, Any] | None = None


class WireTeam(Wire):
    metadata: Metadata
    spec: dict[str, Any] | None = None
    status: _Status = field(default_factory=_Status)


def read_team(wire: WireTeam) -> Team:
    meta = wire.metadata
    team = Team(name=meta.name, uid=meta.uid, created=read_time(meta.creation_timestamp) or 0)
    try:
        return replace(team, spec=read_team_spec(wire.spec or {}))
    except InputError as error:
        spec = None
        if wire.status.last_valid is not None:
            with suppress(InputError):
                spec = read_team_spec(wire.status.last_valid)
        return replace(team, spec=spec, error=str(error))


def read_team_spec(written: dict[str, Any]) -> TeamSpec:
    try:
        spec = msgspec.convert(written, _Spec)
    except msgspec.ValidationError as error:
        raise InputError(f"spec: {error}") from None
    if stray := next((name for name in spec.namespaces if not _NAMESPACE.fullmatch(name)), None):
        raise InputError(f"spec.namespaces: {quoted(stray)} cannot be the name of a namespace")
    if not _WEIGHTS[0] <= spec.weight <= _WEIGHTS[1]:
        raise InputError(f"spec.weight: {spec.weight:g} is not between {_WEIGHTS[0]} and {_WEIGHTS[1]}")
    if len(spec.limits) > MAX_LIMITS:
        raise InputError(f"spec.limits: {len(spec.limits)} are more than the limit of {MAX_LIMITS}")
    default = _duration("spec.duration.default", spec.duration.default)
    longest = _duration("spec.duration.max", spec.duration.max)
    if longest < default < FOREVER:
        raise InputError("spec.duration.default: it is longer than spec.duration.max")
    return TeamSpec(
        namespaces=spec.namespaces,
        namespace_selector=spec.namespace_selector.read() if spec.namespace_selector else None,
        weight=spec.weight,
        limits=tuple(_limit(index, limit) for index, limit in enumerate(spec.limits)),
        default_duration=min(default, longest),
        max_duration=longest,
        bookings=BookingLimits(
            max_duration=_duration("spec.bookings.maxDuration", spec.bookings.max_duration),
            max_ahead=_duration("spec.bookings.maxAhead", spec.bookings.max_ahead),
            max_hours=_amounts("spec.bookings.maxHours", spec.bookings.max_hours),
            release_after=_duration("spec.bookings.releaseAfter", spec.bookings.release_after),
        ),
    )


def _duration(place: str, written: str | int | None) -> int:
    with within(place):
        return FOREVER if written is None else parse_duration(str(written))


def _limit(index: int, limit: _Limit) -> Limit:
    place = f"spec.limits[{index}].resources"
    if not limit.resources:
        raise InputError(f"{place}: name at least one resource")
    return Limit(_amounts(place, limit.resources), limit.node_selector.read())


def _amounts(place: str, quantities: Quantities) -> tuple[tuple[str, int], ...]:
    """A misspelt name would limit nothing, so one that no node could have is refused."""
    with within(place):
        for name, quantity in quantities.items():
            plain = name.removeprefix("requests.").removeprefix("limits.")
            if plain != name or not (name in _NATIVE or "/" in name or name.startswith("hugepages-")):
                raise InputError(
                    f"{quoted(name)} is not a resource{suggestion(plain, {*_NATIVE, GPU, plain} - {name})}"
                )
            if name != CPU and thousandths(str(quantity)) % 1000:
                raise InputError(f"{quoted(str(quantity))} is not a whole number of {name}")
        return tuple(sorted((dict.fromkeys(quantities, 0) | dict(parse_resources(quantities))).items()))
