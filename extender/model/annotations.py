"""What a pod asks of Berth through its annotations."""

import re
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any

from msgspec import Struct

from extender.model.balance import Balance, parse_balance
from extender.model.constraints import MAX_CONSTRAINTS, Constraint, parse_constraints, parse_label_key
from extender.model.errors import InputError, keyword, quoted, suggestion
from extender.model.gang import Level, parse_stated_size, parse_topology
from extender.model.names import DURATION, GANG_SIZE, POLICY, PREFIX, RUNS_ON
from extender.model.times import parse_duration

MAX_DRIVERS = 16
_PATH = re.compile(r"[-a-z0-9]{1,63}/[-.a-z0-9]{1,253}")
_CONTAINER_CONSTRAINTS = PREFIX + "constraints."


class Annotations(Struct, frozen=True, kw_only=True, cache_hash=True):
    policy: str = ""
    constraints: tuple[Constraint, ...] = ()
    container_constraints: tuple[tuple[str, Constraint], ...] = ()
    drivers: tuple[str, ...] = ()
    balance: tuple[Balance, ...] = ()
    duration: int | None = None
    interruptible: bool = False
    booking: str = ""
    """The path of the Reservation or CronReservation that it asks to own."""
    runs_on: bool = False
    gang_size: int = 0
    same_node: str = ""
    gang_topology: tuple[Level, ...] = ()
    error: str = ""
    """Why an annotation could not be read. That annotation counts as absent."""


NO_ANNOTATIONS = Annotations()


def _parse_drivers(text: str) -> tuple[str, ...]:
    names = sorted({name.strip() for name in text.replace("\n", ",").split(",")} - {""})
    if len(names) > MAX_DRIVERS:
        raise InputError(f"{len(names)} drivers are more than the limit of {MAX_DRIVERS}")
    return tuple(parse_label_key(name) for name in names)


def _parse_booking(text: str) -> str:
    if not _PATH.fullmatch(text.strip()):
        raise InputError(f"{quoted(text)} is not NAMESPACE/NAME; write it like teaching/class")
    return text.strip()


_READERS: dict[str, tuple[str, Callable[[str], object]]] = {
    POLICY: ("policy", str.strip),
    PREFIX + "constraints": ("constraints", lambda text: parse_constraints(text.splitlines())),
    PREFIX + "drivers": ("drivers", _parse_drivers),
    PREFIX + "balance": ("balance", parse_balance),
    GANG_SIZE: ("gang_size", parse_stated_size),
    PREFIX + "same-node": ("same_node", str.strip),
    PREFIX + "gang-topology": ("gang_topology", parse_topology),
    PREFIX + "booking": ("booking", _parse_booking),
    RUNS_ON: ("runs_on", lambda text: text == "true"),
    DURATION: ("duration", parse_duration),
    PREFIX + "interruptible": (
        "interruptible",
        lambda text: keyword(text, ["true", "false"], "true or false") == "true",
    ),
}


@lru_cache(maxsize=4096)
def parse_annotations(annotations: tuple[tuple[str, str], ...], containers: tuple[str, ...]) -> Annotations:
    """Read a pod's `berth.dev/` annotations, given the names of its containers."""
    per_container = {_CONTAINER_CONSTRAINTS + name: name for name in containers}
    fields: dict[str, Any] = {"container_constraints": ()}
    for key, text in annotations:
        try:
            if key in _READERS:
                field, read = _READERS[key]
                fields[field] = read(text)
            elif "error" in fields:
                continue  # one is enough to report, and there may be hundreds
            elif key in per_container:
                fields["container_constraints"] = _with_container(fields, per_container[key], text)
            else:
                raise _unknown(key, list(per_container))
        except InputError as error:
            fields.setdefault("error", f"annotation {quoted(key)}: {error}")
    return Annotations(**fields)


def misplaced(labels: Mapping[str, str], annotations: Mapping[str, str]) -> str:
    """The error of an annotation that was written as a label, where it would silently do nothing."""
    strays = (key for key in _READERS if key in labels and key not in annotations)
    return next((f"label {key!r}: it belongs among the pod's annotations" for key in strays), "")


def meant_for_pods(annotations: Mapping[str, str]) -> tuple[str, ...]:
    return tuple(key for key in _READERS if key in annotations)


def lost_on_the_owner(keys: tuple[str, ...], own: Annotations) -> tuple[str, ...]:
    """A sentence on each of these annotations of a pod's owner that the pod does not have too."""
    return tuple(
        f"The annotation {key} on its owner's own metadata has no effect; move it to spec.template.metadata."
        for key in keys
        if getattr(own, _READERS[key][0]) == getattr(NO_ANNOTATIONS, _READERS[key][0])
    )


def _with_container(fields: dict[str, Any], name: str, text: str) -> tuple[tuple[str, Constraint], ...]:
    earlier: tuple[tuple[str, Constraint], ...] = fields["container_constraints"]
    found = parse_constraints(
        text.splitlines(), beside=(*fields.get("constraints", ()), *(rule for _, rule in earlier))
    )
    if len(earlier) + len(found) > MAX_CONSTRAINTS:
        raise InputError(f"the containers have more constraints than the limit of {MAX_CONSTRAINTS}")
    return (*earlier, *((name, rule) for rule in found))


def _unknown(key: str, container_keys: list[str]) -> InputError:
    if key in (PREFIX + "gang", PREFIX + "group"):
        return InputError("it belongs among the pod's labels")
    if key.startswith(_CONTAINER_CONSTRAINTS):
        return InputError(f"the pod has no such container{suggestion(key, container_keys)}")
    return InputError(f"Berth has no such annotation{suggestion(key, [*_READERS, *container_keys])}")
