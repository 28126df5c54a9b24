"""Teams, from the wire."""

import re
from contextlib import suppress
from typing import Any

import msgspec
from msgspec import field
from msgspec.structs import replace

from extender.kube.decode.specs import convert_spec
from extender.kube.wire import Metadata, Quantities, Wire, read_time
from extender.model.errors import InputError, quoted, suggestion, within
from extender.model.resources import CPU, DISK, GPU, MEMORY, PODS, parse_resources, thousandths
from extender.model.selectors import Requirement, Selector, selector_of
from extender.model.team import MAX_LIMITS, BookingLimits, Limit, Team, TeamSpec
from extender.model.times import FOREVER, parse_duration

_NAMESPACE = re.compile(r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?")
_NAME = r"[A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?"
_KEY = re.compile(rf"([-a-z0-9.]{{1,253}}/)?{_NAME}", re.ASCII)
_VALUE = re.compile(f"({_NAME})?", re.ASCII)
_NATIVE = (CPU, MEMORY, DISK, PODS)
_OPERATORS = ("In", "NotIn", "Exists", "DoesNotExist")
_WEIGHTS = (0.001, 1_000_000)
_MAX_NAMESPACES = 1000
_MAX_RESOURCES = 16


class _Requirement(Wire, forbid_unknown_fields=True):
    key: str
    operator: str
    values: tuple[str, ...] = ()


class _Selector(Wire, forbid_unknown_fields=True):
    """Stricter than `LabelSelector`: with a misspelt field it would select everything."""

    match_labels: dict[str, str] = field(default_factory=dict)
    match_expressions: tuple[_Requirement, ...] = ()


class _Limit(Wire, forbid_unknown_fields=True):
    resources: Quantities = field(default_factory=dict)
    node_selector: _Selector = field(default_factory=_Selector)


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
    namespace_selector: _Selector | None = None
    weight: float = 1
    limits: tuple[_Limit, ...] = ()
    duration: _Duration = field(default_factory=_Duration)
    bookings: _Bookings = field(default_factory=_Bookings)


class _Status(Wire):
    last_valid: dict[str, Any] | None = None
    last_valid_generation: int = 0
    home_namespace: str = ""


class WireTeam(Wire):
    metadata: Metadata
    spec: dict[str, Any] | None = None
    status: _Status = field(default_factory=_Status)


def read_team(wire: WireTeam) -> Team:
    meta, status = wire.metadata, wire.status
    team = Team(
        name=meta.name,
        uid=meta.uid,
        created=read_time(meta.creation_timestamp) or 0,
        generation=meta.generation,
        spec=None,
        home=status.home_namespace,
    )
    try:
        return _with_spec(team, wire.spec or {}, meta.generation)
    except InputError as error:
        if status.last_valid is not None:
            with suppress(InputError):
                team = _with_spec(team, status.last_valid, status.last_valid_generation)
        return replace(team, error=str(error))


def _with_spec(team: Team, written: dict[str, Any], generation: int) -> Team:
    spec = read_team_spec(written)
    return replace(team, spec=spec, last_valid=msgspec.json.encode(written), last_valid_generation=generation)


def read_team_spec(written: dict[str, Any]) -> TeamSpec:
    spec = convert_spec(written, _Spec)
    if len(spec.namespaces) > _MAX_NAMESPACES:
        raise InputError(f"spec.namespaces: {len(spec.namespaces)} are more than the limit of {_MAX_NAMESPACES}")
    for name in spec.namespaces:
        if not _NAMESPACE.fullmatch(name):
            raise InputError(f"spec.namespaces: {quoted(name)} cannot be the name of a namespace")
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
        namespace_selector=_selector("spec.namespaceSelector", spec.namespace_selector)
        if spec.namespace_selector
        else None,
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
    return Limit(_amounts(place, limit.resources), _selector(f"spec.limits[{index}].nodeSelector", limit.node_selector))


def _selector(place: str, selector: _Selector) -> Selector:
    with within(place):
        for each in selector.match_expressions:
            if each.operator not in _OPERATORS:
                raise InputError(f"{quoted(each.operator)} is not an operator{suggestion(each.operator, _OPERATORS)}")
            if (each.operator in ("In", "NotIn")) != bool(each.values):
                raise InputError("In and NotIn need values, and the other operators take none")
        expressions = tuple(Requirement(each.key, each.operator, each.values) for each in selector.match_expressions)
        requirements = selector_of(selector.match_labels) + expressions
        for requirement in requirements:
            if not _KEY.fullmatch(requirement.key):
                raise InputError(f"{quoted(requirement.key)} cannot be the key of a label")
            if stray := next((value for value in requirement.values if not _VALUE.fullmatch(value)), None):
                raise InputError(f"{quoted(stray)} cannot be the value of a label")
        return requirements


def _amounts(place: str, quantities: Quantities) -> tuple[tuple[str, int], ...]:
    """A misspelt name would limit nothing, so one that no node could have is refused."""
    with within(place):
        if len(quantities) > _MAX_RESOURCES:
            raise InputError(f"{len(quantities)} resources are more than the limit of {_MAX_RESOURCES}")
        for name, quantity in quantities.items():
            _check_resource(name)
            if name != CPU and thousandths(str(quantity)) % 1000:
                raise InputError(f"{quoted(str(quantity))} is not a whole number of {name}")
        return tuple(sorted((dict.fromkeys(quantities, 0) | dict(parse_resources(quantities))).items()))


def _check_resource(name: str) -> None:
    plain = name.removeprefix("requests.").removeprefix("limits.")
    is_possible = _KEY.fullmatch(plain) and (plain in _NATIVE or "/" in plain or plain.startswith("hugepages-"))
    if not is_possible:
        nearest = suggestion(GPU if "gpu" in plain.lower() else plain, (*_NATIVE, GPU))
        raise InputError(f"{quoted(name)} is not a resource{nearest}")
    if plain != name:
        raise InputError(f"{quoted(name)} is not a resource; did you mean {quoted(plain)}?")
