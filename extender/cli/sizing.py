"""Turning a number of GPUs into slots."""

from collections import Counter, defaultdict

import msgspec

from extender.kube.wire import LabelSelector, Manifest
from extender.model.errors import InputError
from extender.model.node import Node
from extender.model.pod import Pod
from extender.model.resources import CPU, MEMORY, format_resources, resources
from extender.model.selectors import matches

_ROUNDING = {CPU: 100, MEMORY: 1 << 20}


def slots_for(gpus: int, resource: str, reach: Manifest, nodes: list[Node], daemons: list[Pod]) -> list[Manifest]:
    """Slots as large as the nodes allow, each with the share of CPU and memory that its GPUs have on any of them."""
    selector = msgspec.convert(reach.get("nodeSelector", {}), LabelSelector).read()
    taken: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for pod in daemons:
        taken[pod.node].update(dict(pod.requests))
    if not (selected := [node for node in nodes if matches(selector, node.labels)]):
        raise InputError("--selector: it matches no node" if selector else "the cluster has no nodes")
    rooms = [room for node in selected if (room := Counter(dict(node.allocatable)) - taken[node.name])[resource]]
    sizes = [size for size in {room[resource] for room in rooms} if _slots(rooms, resource, size) * size >= gpus]
    if not sizes and sum(room[resource] for room in rooms) < gpus:
        raise InputError(f"--gpus: the selected nodes have only {sum(room[resource] for room in rooms)} {resource}")
    size = min(max(sizes, default=1), gpus)
    rooms = [room for room in rooms if room[resource] >= size]

    def slot(count: int, each: int) -> Manifest:
        assignments = {name: min(room[name] * each // room[resource] for room in rooms) for name in _ROUNDING}
        rounded = {name: amount - amount % _ROUNDING[name] for name, amount in assignments.items()}
        return {"count": count, "requests": format_resources(resources({resource: each, **rounded}))}

    return [slot(gpus // size, size), *([slot(1, gpus % size)] if gpus % size else [])]


def _slots(rooms: list[Counter[str]], resource: str, size: int) -> int:
    return sum(room[resource] // size for room in rooms)
