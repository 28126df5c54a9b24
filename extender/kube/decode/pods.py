"""Pods, from the wire."""

import sys
from collections.abc import Sequence
from functools import lru_cache

from msgspec.structs import replace

from extender.kube.decode.pod_affinity import has_preferences, read_node_requirements, read_pod_rules
from extender.kube.decode.pod_requests import Part, pod_limits, pod_requests
from extender.kube.decode.pod_status import failed_attempt, has_condition, is_disrupted, start_of, stop_of, was_rejected
from extender.kube.decode.pod_wire import Container, ContainerStatus, PodSpec, PodStatus, WirePod
from extender.kube.integrations.gangs import read_membership
from extender.kube.integrations.maintenance import undisruptable_for
from extender.kube.integrations.marks import read_index, read_marks
from extender.kube.integrations.run_time import longest_run, unread_longest_run
from extender.kube.integrations.topology import read_topology, states_topology
from extender.kube.wire import NULL, Metadata, read_labels, read_time
from extender.model.annotations import NO_ANNOTATIONS, Annotations, misplaced, parse_annotations
from extender.model.devices import ClaimReference, DeviceRequest
from extender.model.errors import InputError
from extender.model.names import END, GATE, PREFIX, WAKE
from extender.model.pod import Controller, HostPort, NodeRequirements, Pod
from extender.model.resources import PODS, Resources
from extender.model.times import FOREVER, parse_time

_MIRROR = "kubernetes.io/config.mirror"
_BY_CLASS = "deviceclass.resource.kubernetes.io/"
_NOT_SERVED = f"Insufficient {_BY_CLASS}"
"""What kube-scheduler says of such a request without the feature DRAExtendedResource."""
_MAX_CONTAINERS = 256
_MAX_RULES = 256
_MAX_AFFINITY_BYTES = 256 << 10


_controller = lru_cache(maxsize=8192)(Controller)


def read_pod(wire: WirePod) -> Pod:
    meta, spec, status = wire.metadata, wire.spec, wire.status
    labels = read_labels(meta.labels)
    owner = next((owner for owner in meta.owner_references or () if owner.controller), None)
    failure = None if spec.node_name else failed_attempt(status)
    created = read_time(meta.creation_timestamp) or 0
    gates = [gate.name for gate in spec.scheduling_gates] if spec.scheduling_gates else ()
    since = (read_time(failure.last_transition_time) or created) if failure else None
    if not (failure or spec.node_name) and _has_waited_at_the_gate(wire, gates):
        since = created
    affinity, spread = (
        b"null" if len(raw) > _MAX_AFFINITY_BYTES else bytes(raw)
        for raw in (spec.affinity, spec.topology_spread_constraints)
    )
    node_requirements = read_node_requirements(
        bytes(spec.node_selector), affinity, bytes(spec.tolerations), spec.runtime_class_name or ""
    )
    controller = _controller(owner.kind, owner.name, owner.uid) if owner else None
    annotations, unhonoured = _with_topology(_annotations(meta, spec), meta, node_requirements)
    ports = _ports(spec)
    is_served = not (failure and _NOT_SERVED in failure.message)
    requests, by_class = _set_classes_apart(_requests(spec, status)) if is_served else (_requests(spec, status), ())
    finished = status.phase in ("Succeeded", "Failed")
    # A pod that exits cleanly when it is evicted or preempted has the phase Succeeded, but has not done its work.
    succeeded = status.phase == "Succeeded" and not is_disrupted(status)
    if not spec.node_name and (
        error := _excess(spec, node_requirements, ports) or misplaced(labels, meta.annotations or {})
    ):
        annotations = replace(annotations, error=error)
    if claims_to_run_on := annotations.runs_on and not spec.node_name:
        annotations = replace(annotations, runs_on=False)
    gang = read_membership(meta, labels, controller, annotations)
    native_group = (spec.scheduling_group.pod_group_name or "") if spec.scheduling_group else ""
    return Pod(
        uid=meta.uid or meta.path,
        name=meta.name,
        namespace=sys.intern(meta.namespace),
        labels=labels,
        controller=controller,
        is_orphan=owner is not None and owner.kind == "Node" and _MIRROR not in (meta.annotations or {}),
        gang=gang,
        marks=read_marks(meta, labels, native_group, unhonoured + unread_longest_run(labels), is_member=bool(gang)),
        preempts=spec.preemption_policy != "Never",
        index=read_index(labels, meta.annotations or {}),
        scheduler=sys.intern(spec.scheduler_name),
        priority=spec.priority or 0,
        requests=requests,
        limits=_limits(spec),
        node_requirements=node_requirements,
        annotations=annotations,
        claims_to_run_on=claims_to_run_on,
        ports=ports,
        rules=read_pod_rules(meta.namespace, labels, affinity, spread),
        volume_claims=_volume_claims(meta, spec),
        device_claims=_device_claims(meta, spec, status) + by_class if spec.resource_claims else by_class,
        has_preferences=has_preferences(affinity, spread),
        undisruptable_for=undisruptable_for(meta.annotations) if meta.annotations else 0,
        deadline=min(spec.active_deadline_seconds or FOREVER, longest_run(labels)),
        grace=min(max(spec.termination_grace_period_seconds, 0), FOREVER),
        node=sys.intern(spec.node_name),
        started=start_of(meta, status) if spec.node_name else 0,
        shown_end=_shown_end(meta) if spec.node_name else FOREVER,
        starting=bool(spec.node_name) and status.phase == "Pending",
        rejected=status.phase == "Failed" and was_rejected(status),
        nominated=status.nominated_node_name,
        gated=len(gates) > (GATE in gates),
        parked=GATE in gates,
        created=created,
        unschedulable_since=since,
        message=failure.message if failure else "",
        deleted_by=read_time(meta.deletion_timestamp),
        evicted=meta.deletion_timestamp is not None
        and has_condition(status, "DisruptionTarget", "EvictionByEvictionAPI"),
        finished=finished,
        succeeded=succeeded,
        stopped=stop_of(status) if finished else None,
    )


def _has_waited_at_the_gate(wire: WirePod, gates: Sequence[str]) -> bool:
    """At Berth's alone. Its place in the queue must outlast the moment between the lifting and its first attempt."""
    if gates:
        return gates == [GATE]
    return WAKE in (wire.metadata.annotations or ()) and has_condition(wire.status, "PodScheduled", "SchedulingGated")


def _excess(spec: PodSpec, node_requirements: NodeRequirements, ports: tuple[HostPort, ...]) -> str:
    if len(spec.affinity) > _MAX_AFFINITY_BYTES:
        return f"the pod's affinity is larger than Berth's limit of {_MAX_AFFINITY_BYTES >> 10} KiB"
    if _has_too_many_containers(spec):
        return f"the pod has more containers than Berth's limit of {_MAX_CONTAINERS}"
    if node_requirements.size + len(ports) > _MAX_RULES:
        return f"the pod has more selector requirements, tolerations and host ports than Berth's limit of {_MAX_RULES}"
    return ""


def _has_too_many_containers(spec: PodSpec) -> bool:
    return len(spec.containers or ()) + len(spec.init_containers or ()) > _MAX_CONTAINERS


def _shown_end(meta: Metadata) -> int:
    if not meta.annotations or END not in meta.annotations:
        return FOREVER
    try:
        return parse_time(meta.annotations[END])
    except InputError:
        return 0


def _requests(spec: PodSpec, status: PodStatus) -> Resources:
    if not spec.node_name and _has_too_many_containers(spec):
        return ((PODS, 1),)  # it is refused anyway
    return pod_requests(
        _parts(spec.containers or [], status.container_statuses or []),
        _parts(spec.init_containers or [], status.init_container_statuses or []),
        Part(bytes(spec.resources), actual=bytes(status.resources), allocated=bytes(status.allocated_resources)),
        bytes(spec.overhead),
        is_infeasible=status.resize == "Infeasible" or has_condition(status, "PodResizePending", "Infeasible"),
    )


@lru_cache(maxsize=4096)
def _set_classes_apart(requests: Resources) -> tuple[Resources, tuple[ClaimReference, ...]]:
    """Every DeviceClass is also a resource, which no node lists. A request for that counts as a claim does."""
    by_class = tuple(
        ClaimReference(plain=DeviceRequest(name, (name.removeprefix(_BY_CLASS),), amount))
        for name, amount in requests
        if name.startswith(_BY_CLASS)
    )
    return tuple(each for each in requests if not each[0].startswith(_BY_CLASS)), by_class


def _limits(spec: PodSpec) -> Resources:
    if spec.node_name or _has_too_many_containers(spec):
        return ()
    return pod_limits(tuple(bytes(each.resources) for each in spec.containers or ()))


def _parts(containers: list[Container], statuses: list[ContainerStatus]) -> tuple[Part, ...]:
    running = {each.name: (bytes(each.resources), bytes(each.allocated_resources)) for each in statuses}
    return tuple(
        Part(bytes(each.resources), each.restart_policy == "Always", *running.get(each.name, ())) for each in containers
    )


def _annotations(meta: Metadata, spec: PodSpec) -> Annotations:
    written = (meta.annotations or {}).items()
    ours = [(key, text) for key, text in written if key.lower().startswith(PREFIX) and key not in (WAKE, END)]
    if not ours:
        return NO_ANNOTATIONS
    containers = (*(spec.containers or ()), *(spec.init_containers or ()))
    return parse_annotations(tuple(sorted(ours)), tuple(container.name for container in containers))


def _with_topology(own: Annotations, meta: Metadata, nodes: NodeRequirements) -> tuple[Annotations, tuple[str, ...]]:
    """With another tool's topology if it has none of Berth's, and what is not honoured of that."""
    if own.gang_topology or not meta.annotations or not states_topology(meta.annotations):
        return own, ()
    topology = read_topology(meta.annotations, {requirement.key for requirement in nodes.selector})
    return replace(own, gang_topology=topology.levels), topology.unhonoured


def _ports(spec: PodSpec) -> tuple[HostPort, ...]:
    sidecars = (container for container in spec.init_containers or () if container.restart_policy == "Always")
    return tuple(
        HostPort(port.protocol, port.host_port, "" if port.host_ip == "0.0.0.0" else port.host_ip)
        for container in (*(spec.containers or ()), *sidecars)
        for port in container.ports or ()
        if port.host_port > 0
    )


def _device_claims(meta: Metadata, spec: PodSpec, status: PodStatus) -> tuple[ClaimReference, ...]:
    """A status with no name tells that no claim was needed."""
    made = {each.name: each.resource_claim_name for each in status.resource_claim_statuses or ()}

    def path(name: str | None) -> str:
        return f"{meta.namespace}/{name}" if name else ""

    return tuple(
        ClaimReference(path(each.resource_claim_name or made.get(each.name)), path(each.resource_claim_template_name))
        for each in spec.resource_claims or ()
        if made.get(each.name, True)
    )


def _volume_claims(meta: Metadata, spec: PodSpec) -> tuple[str, ...]:
    return tuple(
        volume.persistent_volume_claim.claim_name if volume.persistent_volume_claim else f"{meta.name}-{volume.name}"
        for volume in spec.volumes or ()
        if volume.persistent_volume_claim or volume.ephemeral != NULL
    )
