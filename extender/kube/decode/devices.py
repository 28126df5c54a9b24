"""The objects of dynamic resource allocation, from the wire."""

import re
import sys
from functools import lru_cache

from msgspec import Raw, field

from extender.kube.wire import Metadata, NodeSelector, Wire
from extender.model.devices import (
    Allocation,
    ClaimTemplate,
    Device,
    DeviceClaim,
    DeviceClass,
    DeviceRequest,
    DeviceSlice,
    TaintRule,
)
from extender.model.selectors import NODE_NAME

_GENERATED = "resource.kubernetes.io/extended-resource-claim"
_DRIVER = re.compile(r"""device\.driver\s*==\s*["']([^"']+)["']""")
_ATTRIBUTE = re.compile(r"""device\.attributes\[["']([^"']+)["']\]\.(\w+)\s*==\s*["']([^"']*)["']""")


class _Cel(Wire):
    expression: str = ""


class _Selector(Wire):
    cel: _Cel = field(default_factory=_Cel)


class _ClassSpec(Wire):
    selectors: list[_Selector] | None = None
    extended_resource_name: str | None = None


class WireDeviceClass(Wire):
    metadata: Metadata
    spec: _ClassSpec = field(default_factory=_ClassSpec)


def read_device_class(wire: WireDeviceClass) -> DeviceClass:
    """No CEL is run. Only comparisons joined by `&&` are read, and any other term is left to kube-scheduler."""
    expressions = (each.cel.expression for each in wire.spec.selectors or ())
    terms = [
        term.strip() for each in expressions if not re.search(r"\|\||\?|!\s*\(", each) for term in each.split("&&")
    ]
    driver = next((found[1] for term in terms if (found := _DRIVER.fullmatch(term))), "")
    compared = filter(None, map(_ATTRIBUTE.fullmatch, terms))
    attributes = sorted(read_attribute(driver, f"{each[1]}/{each[2]}", each[3]) for each in compared)
    return DeviceClass(wire.metadata.name, wire.spec.extended_resource_name or "", driver, tuple(attributes))


@lru_cache(maxsize=4096, typed=True)
def read_attribute(driver: str, name: str, value: object) -> tuple[str, str]:
    """A name with no domain is in the driver's. Most attributes repeat on every device, so they are shared."""
    return name.removeprefix(f"{driver}/"), str(value).lower() if isinstance(value, bool) else str(value)


class _Taint(Wire):
    effect: str = ""

    @property
    def repels(self) -> bool:
        return self.effect in ("NoSchedule", "NoExecute")


class _Counters(Wire):
    counter_set: str = ""


class _Device(Wire):
    name: str
    attributes: dict[str, dict[str, str | int | bool | list[object] | None]] | None = None
    taints: list[_Taint] | None = None
    consumes_counters: list[_Counters] | None = None


class _Pool(Wire):
    name: str
    generation: int = 0
    resource_slice_count: int = 1


class _SliceSpec(Wire):
    driver: str
    pool: _Pool
    node_name: str | None = None
    devices: list[_Device] | None = None


class WireSlice(Wire):
    metadata: Metadata
    spec: _SliceSpec


def read_slice(wire: WireSlice) -> DeviceSlice:
    spec = wire.spec
    return DeviceSlice(
        key=wire.metadata.name,
        driver=sys.intern(spec.driver),
        node=sys.intern(spec.node_name or ""),
        pool=spec.pool.name,
        generation=spec.pool.generation,
        slices_in_pool=spec.pool.resource_slice_count,
        devices=tuple(_read_device(spec.driver, each) for each in spec.devices or ()),
    )


def _read_device(driver: str, wire: _Device) -> Device:
    values = ((name, value) for name, typed in (wire.attributes or {}).items() for value in typed.values())
    return Device(
        sys.intern(wire.name),
        tuple(read_attribute(driver, name, value) for name, value in values if isinstance(value, str | int)),
        any(taint.repels for taint in wire.taints or ()),
        tuple(each.counter_set for each in wire.consumes_counters or ()),
    )


class _DeviceSelector(Wire):
    driver: str | None = None
    pool: str | None = None
    device: str | None = None
    device_class_name: str | None = None
    selectors: list[Raw] | None = None

    @property
    def needs_cel(self) -> bool:
        """Until Kubernetes 1.34. Its other fields alone could select every device in the cluster."""
        return bool(self.device_class_name or self.selectors) and not self.device


class _RuleSpec(Wire):
    taint: _Taint = field(default_factory=_Taint)
    device_selector: _DeviceSelector | None = None


class WireTaintRule(Wire):
    metadata: Metadata
    spec: _RuleSpec


def read_taint_rule(version: str, wire: WireTaintRule) -> TaintRule:
    """Each version has its own keys, so that the watch of one that an upgrade removes deletes only its own."""
    key, chosen = f"{version}/{wire.metadata.name}", wire.spec.device_selector
    if chosen is None or chosen.needs_cel or not wire.spec.taint.repels:
        return TaintRule(key, None)
    return TaintRule(key, (chosen.driver, chosen.pool, chosen.device))


class _Exactly(Wire):
    device_class_name: str = ""
    allocation_mode: str = "ExactCount"
    count: int = 1
    admin_access: bool | None = None
    selectors: list[Raw] | None = None
    tolerations: list[Raw] | None = None
    capacity: dict[str, Raw] | None = None


class _Request(Wire):
    name: str
    exactly: _Exactly | None = None
    first_available: list[_Exactly] | None = None


class _Requests(Wire):
    requests: list[_Request] | None = None
    constraints: list[Raw] | None = None


class _ClaimSpec(Wire):
    devices: _Requests = field(default_factory=_Requests)


class _TemplateSpec(Wire):
    spec: _ClaimSpec = field(default_factory=_ClaimSpec)


class WireTemplate(Wire):
    metadata: Metadata
    spec: _TemplateSpec


def read_template(wire: WireTemplate) -> ClaimTemplate:
    return ClaimTemplate(wire.metadata.path, _read_requests(wire.spec.spec.devices))


def _read_requests(wire: _Requests) -> tuple[DeviceRequest, ...]:
    found = []
    for request in wire.requests or ():
        if (exactly := request.exactly) is None:
            found.append(
                DeviceRequest(
                    request.name, tuple(each.device_class_name for each in request.first_available or ()), None
                )
            )
        elif not exactly.admin_access:
            # One that tolerates taints may get devices that Berth does not count as the node's.
            is_plain = exactly.allocation_mode == "ExactCount" and not (exactly.capacity or exactly.tolerations)
            number = max(exactly.count, 1) if is_plain else None
            found.append(
                DeviceRequest(
                    request.name, (exactly.device_class_name,), number, bool(exactly.selectors or wire.constraints)
                )
            )
    return tuple(found)


class _Result(Wire):
    request: str
    driver: str
    pool: str
    device: str
    admin_access: bool | None = None


class _Results(Wire):
    results: list[_Result] | None = None


class _Allocation(Wire):
    devices: _Results = field(default_factory=_Results)
    node_selector: NodeSelector | None = None


class _Consumer(Wire):
    resource: str = ""


class _ClaimStatus(Wire):
    allocation: _Allocation | None = None
    reserved_for: list[_Consumer] | None = None


class _Versioned(Metadata):
    resource_version: str = ""


class WireClaim(Wire):
    metadata: _Versioned
    spec: _ClaimSpec = field(default_factory=_ClaimSpec)
    status: _ClaimStatus = field(default_factory=_ClaimStatus)


def read_claim(wire: WireClaim) -> DeviceClaim:
    meta, status = wire.metadata, wire.status
    owners = (owner.uid for owner in meta.owner_references or () if owner.kind == "Pod")
    return DeviceClaim(
        key=meta.path,
        uid=meta.uid,
        version=meta.resource_version,
        requests=_read_requests(wire.spec.devices),
        allocation=_read_allocation(status.allocation) if status.allocation else None,
        reserved_for=tuple(sorted({each.resource for each in status.reserved_for or ()})),
        generated_for=next(owners, "") if _GENERATED in (meta.annotations or {}) else "",
        deleting=meta.deletion_timestamp is not None,
    )


def _read_allocation(wire: _Allocation) -> Allocation:
    terms = wire.node_selector.read() if wire.node_selector else ()
    names = (
        each.values[0]
        for term in terms
        for each in term
        if (each.key, each.operator) == (NODE_NAME, "In") and each.values
    )
    results = (each for each in wire.devices.results or () if not each.admin_access)
    return Allocation(
        next(names, ""),
        tuple((each.request.partition("/")[0], (each.driver, each.pool, each.device)) for each in results),
    )
