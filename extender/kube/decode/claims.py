"""ResourceClaims and their templates, from the wire."""

from msgspec import Raw, field

from extender.kube.wire import Metadata, NodeSelector, Wire
from extender.model.devices import Allocation, ClaimTemplate, DeviceClaim, DeviceRequest
from extender.model.selectors import NODE_NAME

_GENERATED = "resource.kubernetes.io/extended-resource-claim"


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
