"""Nodes, from the wire."""

import sys

from msgspec import field

from extender.kube.wire import Metadata, Quantities, Wire, read_labels
from extender.model.node import NODE_INFO_FIELDS, Node
from extender.model.resources import parse_resources
from extender.model.selectors import Labels, Taint


class _Spec(Wire):
    unschedulable: bool = False
    taints: tuple[Taint, ...] | None = None


class _Handler(Wire):
    name: str = ""


class _Status(Wire):
    allocatable: Quantities | None = None
    capacity: Quantities | None = None
    node_info: dict[str, object] = field(default_factory=dict)
    runtime_handlers: list[_Handler] | None = None


class WireNode(Wire):
    metadata: Metadata
    spec: _Spec = field(default_factory=_Spec)
    status: _Status = field(default_factory=_Status)


def read_node(wire: WireNode) -> Node:
    meta, spec, status = wire.metadata, wire.spec, wire.status
    return Node(
        name=meta.name,
        allocatable=parse_resources(status.allocatable or status.capacity or {}),
        labels=read_labels(meta.labels),
        annotations=Labels(meta.annotations or ()),
        info=Labels({key: sys.intern(str(value)) for key in NODE_INFO_FIELDS if (value := status.node_info.get(key))}),
        taints=spec.taints or (),
        handlers=tuple(sorted(handler.name for handler in status.runtime_handlers or ())),
        cordoned=spec.unschedulable,
    )
