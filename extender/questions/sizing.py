"""Turning a number of GPUs into slots."""

from collections import Counter, defaultdict
from collections.abc import Iterable

import msgspec

from extender.kube.wire import LabelSelector, Manifest
from extender.model.errors import InputError
from extender.model.node import Node
from extender.model.pod import Pod
from extender.model.resources import CPU, MEMORY, format_resources, resources
from extender.model.selectors import matches

_ROUNDING = {CPU: 100, MEMORY: 1 << 20}


class Sizing:
    """Slots of GPUs, each with the share of CPU and memory that its GPUs have on any of the selected nodes."""

    def __init__(self, resource: str, reach: Manifest, nodes: Iterable[Node], pods: Iterable[Pod]) -> None:
        """`reach` is a slot's node selector and tolerations."""
        self._resource, self._reach = resource, reach
        selector = msgspec.convert(reach.get("nodeSelector", {}), LabelSelector).read()
        taken: defaultdict[str, Counter[str]] = defaultdict(Counter)
        for pod in pods:
            if pod.ignores_reservations and not pod.finished:
                taken[pod.node].update(dict(pod.requests))
        if not (selected := [node for node in nodes if matches(selector, node.labels)]):
            raise InputError("--selector: it matches no node" if selector else "the cluster has no nodes")
        rooms = (Counter(dict(node.allocatable)) - taken[node.name] for node in selected)
        self._rooms = [room for room in rooms if room[resource]]

    def choices(self, gpus: int, size: int = 0) -> list[list[Manifest]]:
        """Slots of this size. With none: as large as the nodes allow, and then each power of two below that."""
        counts = [room[self._resource] for room in self._rooms]
        if sum(counts) < gpus:
            raise InputError(f"--gpus: the selected nodes have only {sum(counts)} {self._resource}")
        if size > max(counts):
            raise InputError(f"--slot-size: the largest selected node has only {max(counts)} {self._resource}")
        if size:
            return [self._slots(gpus, min(size, gpus))]
        enough = [each for each in set(counts) if sum(count // each for count in counts) * each >= gpus]
        largest = min(max(enough, default=1), gpus)
        smaller = [1 << power for power in reversed(range((largest - 1).bit_length()))]
        return [self._slots(gpus, each) for each in (largest, *smaller)]

    def _slots(self, gpus: int, size: int) -> list[Manifest]:
        resource = self._resource
        rooms = [room for room in self._rooms if room[resource] >= size]

        def slot(count: int, each: int) -> Manifest:
            shares = {name: min(room[name] * each // room[resource] for room in rooms) for name in _ROUNDING}
            rounded = {name: amount - amount % _ROUNDING[name] for name, amount in shares.items()}
            return {"count": count, "requests": format_resources(resources({resource: each, **rounded}))} | self._reach

        return [slot(gpus // size, size), *([slot(1, gpus % size)] if gpus % size else [])]
