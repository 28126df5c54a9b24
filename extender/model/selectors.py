"""Labels, selectors, taints and tolerations, with Kubernetes' own meaning."""

import re
from collections.abc import Mapping

from msgspec import Struct

NODE_NAME = "metadata.name"
HOSTNAME = "kubernetes.io/hostname"
ZONE = "topology.kubernetes.io/zone"

_INTEGER = re.compile(r"[+-]?[0-9]{1,19}")


class Labels(dict[str, str]):
    """Labels that can serve as a key. They are shared between pods, so never change one."""

    __slots__ = ()

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(frozenset(self.items()))


NO_LABELS = Labels()


class Requirement(Struct, frozen=True):
    key: str
    operator: str
    values: tuple[str, ...] = ()

    def accepts(self, value: str | None) -> bool:
        match self.operator:
            case "In":
                return value in self.values
            case "NotIn":
                return value not in self.values
            case "Exists":
                return value is not None
            case "DoesNotExist":
                return value is None
            case "Gt" | "Lt" if value and self.values:
                return _compares(value, self.operator, self.values[0])
        return False


Selector = tuple[Requirement, ...]
"""Every requirement must hold."""

Affinity = tuple[Selector, ...]
"""One of the selectors must match."""


def selector_of(labels: Mapping[str, str]) -> Selector:
    return tuple(Requirement(key, "In", (value,)) for key, value in sorted(labels.items()))


def matches(selector: Selector, labels: Mapping[str, str]) -> bool:
    return all(requirement.accepts(labels.get(requirement.key)) for requirement in selector)


class Taint(Struct, frozen=True):
    key: str
    effect: str = "NoSchedule"
    value: str = ""


CORDON = Taint("node.kubernetes.io/unschedulable")


class Toleration(Struct, frozen=True, omit_defaults=True):
    key: str = ""
    operator: str = "Equal"
    value: str = ""
    effect: str = ""

    def tolerates(self, taint: Taint) -> bool:
        if self.effect not in ("", taint.effect) or self.key not in ("", taint.key):
            return False
        if self.operator in ("Gt", "Lt"):
            return _compares(taint.value, self.operator, self.value)
        return self.operator == "Exists" or self.value == taint.value


def tolerated(taint: Taint, tolerations: tuple[Toleration, ...]) -> bool:
    return any(toleration.tolerates(taint) for toleration in tolerations)


def is_integer(text: str) -> bool:
    return _INTEGER.fullmatch(text) is not None


def _compares(left: str, operator: str, right: str) -> bool:
    if not (is_integer(left) and is_integer(right)):
        return False
    return int(left) > int(right) if operator == "Gt" else int(left) < int(right)


def format_selector(selector: Selector) -> str:
    """As kubectl's `-l` takes it."""
    return ",".join(map(_format_requirement, selector))


def _format_requirement(requirement: Requirement) -> str:
    key, values = requirement.key, requirement.values
    if requirement.operator in ("Exists", "DoesNotExist"):
        return key if requirement.operator == "Exists" else f"!{key}"
    if len(values) == 1:
        return f"{key}{'=' if requirement.operator == 'In' else '!='}{values[0]}"
    return f"{key} {requirement.operator.lower()} ({','.join(values)})"
