"""What a pod requests, by kube-scheduler's own arithmetic."""

from collections import Counter
from functools import lru_cache
from typing import NamedTuple

import msgspec

from extender.kube.wire import Quantities, Wire
from extender.model.resources import CPU, MEMORY, PODS, Resources, from_thousandths, thousandths


class Part(NamedTuple):
    """A container's resources or the pod's own, still encoded, so that a common pod is worked out only once."""

    spec: bytes
    sidecar: bool = False
    actual: bytes = b"null"
    """Its status's `resources`."""
    allocated: bytes = b"null"
    """Its status's `allocatedResources`."""


class _Requirements(Wire):
    requests: Quantities | None = None
    limits: Quantities | None = None


@lru_cache(maxsize=4096)
def pod_requests(
    containers: tuple[Part, ...], init: tuple[Part, ...], pod_level: Part, overhead: bytes, *, is_infeasible: bool
) -> Resources:
    """`is_infeasible` tells that the kubelet has refused a resize for good, so that the spec does not count."""
    total: Counter[str] = Counter()
    sidecars: Counter[str] = Counter()
    peak: Counter[str] = Counter()
    for part in containers:
        total.update(_container(part, is_infeasible))
    for part in init:
        if part.sidecar:
            sidecars.update(_container(part, is_infeasible))
        else:
            for name, amount in _container(part, is_infeasible).items():
                peak[name] = max(peak[name], sidecars[name] + amount)
    total = (total + sidecars) | peak
    stated = _amounts(_requirements(pod_level.spec).requests)
    for name in stated:
        if name in (CPU, MEMORY) or name.startswith("hugepages-"):
            total[name] = _resized(stated, pod_level, is_infeasible)[name]
    total += _quantities(overhead)
    total[PODS] = 1000
    return from_thousandths(total)


@lru_cache(maxsize=4096)
def pod_limits(containers: tuple[bytes, ...]) -> Resources:
    """Of its main containers, which is the least that a quota charges it."""
    return from_thousandths(sum((_amounts(_requirements(each).limits) for each in containers), Counter()))


def _container(part: Part, is_infeasible: bool) -> Counter[str]:
    spec = _requirements(part.spec)
    # The API server defaults a request to its limit; a manifest that it has not seen needs the same.
    return _resized(_amounts((spec.limits or {}) | (spec.requests or {})), part, is_infeasible)


def _resized(asked: Counter[str], part: Part, is_infeasible: bool) -> Counter[str]:
    given = _amounts(_requirements(part.actual).requests) | _quantities(part.allocated)
    if is_infeasible and given:
        # Only CPU and memory can be resized, and a status may leave the rest out.
        asked = Counter({name: amount for name, amount in asked.items() if name not in (CPU, MEMORY)})
    return asked | given


def _requirements(text: bytes) -> _Requirements:
    found: _Requirements | None = msgspec.json.decode(text, type=_Requirements | None)
    return found or _Requirements()


def _quantities(text: bytes) -> Counter[str]:
    return _amounts(msgspec.json.decode(text, type=Quantities | None))


def _amounts(quantities: Quantities | None) -> Counter[str]:
    return Counter({name: thousandths(str(quantity)) for name, quantity in (quantities or {}).items()})
