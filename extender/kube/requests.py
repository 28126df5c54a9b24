"""What a pod requests, by kube-scheduler's own arithmetic."""

from collections import Counter
from functools import lru_cache
from typing import NamedTuple

import msgspec

from extender.kube.wire import Quantities, Wire
from extender.model.resources import CPU, MEMORY, PODS, Resources, from_thousandths, thousandths


class Part(NamedTuple):
    """One container's resources, still encoded, so that a common pod is worked out only once."""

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
def pod_requests(containers: tuple[Part, ...], init: tuple[Part, ...], pod_level: bytes, overhead: bytes) -> Resources:
    total: Counter[str] = Counter()
    sidecars: Counter[str] = Counter()
    peak: Counter[str] = Counter()
    for part in containers:
        total.update(_container(part))
    for part in init:
        if part.sidecar:
            sidecars.update(_container(part))
        else:
            for name, amount in _container(part).items():
                peak[name] = max(peak[name], sidecars[name] + amount)
    total = (total + sidecars) | peak
    for name, amount in _amounts(_requirements(pod_level).requests).items():
        if name in (CPU, MEMORY) or name.startswith("hugepages-"):
            total[name] = amount
    total += _quantities(overhead)
    total[PODS] = 1000
    return from_thousandths(total)


def _container(part: Part) -> Counter[str]:
    spec = _requirements(part.spec)
    # The API server defaults a request to its limit; a manifest that it has not seen needs the same.
    asked = _amounts((spec.limits or {}) | (spec.requests or {}))
    return asked | _amounts(_requirements(part.actual).requests) | _quantities(part.allocated)


def _requirements(text: bytes) -> _Requirements:
    found: _Requirements | None = msgspec.json.decode(text, type=_Requirements | None)
    return found or _Requirements()


def _quantities(text: bytes) -> Counter[str]:
    return _amounts(msgspec.json.decode(text, type=Quantities | None))


def _amounts(quantities: Quantities | None) -> Counter[str]:
    return Counter({name: thousandths(str(quantity)) for name, quantity in (quantities or {}).items()})
