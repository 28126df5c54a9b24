"""Nodes, from the wire."""

import sys
from collections.abc import Mapping

from msgspec import field

from extender.kube.integrations.maintenance import Place, read_sign
from extender.kube.wire import Condition, Metadata, Quantities, Wire, read_labels, read_time
from extender.model.node import NODE_INFO_FIELDS, Node
from extender.model.resources import is_accelerator, parse_resources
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
    conditions: list[Condition] | None = None
    runtime_handlers: list[_Handler] | None = None


class WireNode(Wire):
    metadata: Metadata
    spec: _Spec = field(default_factory=_Spec)
    status: _Status = field(default_factory=_Status)


def read_node(wire: WireNode) -> Node:
    meta, spec, status = wire.metadata, wire.spec, wire.status
    labels, conditions = read_labels(meta.labels), {each.type: each.status for each in status.conditions or ()}
    places: dict[Place, Mapping[str, str]] = {
        "taint": {taint.key: taint.value for taint in spec.taints or ()},
        "label": labels,
        "annotation": meta.annotations or {},
        "condition": conditions,
    }
    allocatable = parse_resources(status.allocatable or status.capacity or {})
    absent = dict(parse_resources(status.capacity or {})).keys() - dict(allocatable).keys()
    down = next((each for each in status.conditions or () if each.type == "Ready" and each.status != "True"), None)
    return Node(
        name=meta.name,
        allocatable=allocatable,
        lost_devices=tuple(sorted(filter(is_accelerator, absent))),
        down_since=(read_time(down.last_transition_time) or 0) if down else None,
        labels=labels,
        annotations=Labels(meta.annotations or ()),
        info=Labels({key: sys.intern(str(value)) for key in NODE_INFO_FIELDS if (value := status.node_info.get(key))}),
        taints=spec.taints or (),
        handlers=tuple(sorted(handler.name for handler in status.runtime_handlers or ())),
        cordoned=spec.unschedulable,
        ready=conditions.get("Ready") == "True",
        created=read_time(meta.creation_timestamp) or 0,
        sign=read_sign(meta.name, places),
    )
