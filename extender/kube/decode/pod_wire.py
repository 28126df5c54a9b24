"""The fields of a pod that are decoded."""

from msgspec import Raw, field

from extender.kube.wire import NULL, Condition, Metadata, Wire


class _Port(Wire):
    host_port: int = 0
    host_ip: str = field(name="hostIP", default="")
    protocol: str = "TCP"


class Container(Wire):
    name: str = ""
    resources: Raw = NULL
    restart_policy: str = ""
    ports: list[_Port] | None = None


class _ClaimSource(Wire):
    claim_name: str = ""


class _Volume(Wire):
    name: str = ""
    persistent_volume_claim: _ClaimSource | None = None
    ephemeral: Raw = NULL


class _SchedulingGroup(Wire):
    pod_group_name: str | None = None


class _ResourceClaim(Wire):
    name: str = ""
    resource_claim_name: str | None = None
    resource_claim_template_name: str | None = None


class _Gate(Wire):
    name: str = ""


class PodSpec(Wire):
    resource_claims: list[_ResourceClaim] | None = None
    containers: list[Container] | None = None
    init_containers: list[Container] | None = None
    resources: Raw = NULL
    overhead: Raw = NULL
    node_selector: Raw = NULL
    affinity: Raw = NULL
    tolerations: Raw = NULL
    topology_spread_constraints: Raw = NULL
    volumes: list[_Volume] | None = None
    scheduling_gates: list[_Gate] | None = None
    scheduling_group: _SchedulingGroup | None = None
    runtime_class_name: str | None = None
    scheduler_name: str = "default-scheduler"
    node_name: str = ""
    priority: int | None = None
    preemption_policy: str | None = None
    active_deadline_seconds: int | None = None
    termination_grace_period_seconds: int = 30


class _Terminated(Wire):
    finished_at: str | None = None


class _ContainerState(Wire):
    running: Wire | None = None
    terminated: _Terminated | None = None


class ContainerStatus(Wire):
    name: str = ""
    state: _ContainerState | None = None
    resources: Raw = NULL
    allocated_resources: Raw = NULL


class PodStatus(Wire):
    resource_claim_statuses: list[_ResourceClaim] | None = None
    phase: str = ""
    message: str = ""
    reason: str = ""
    resize: str = ""
    """Until Kubernetes 1.32. A condition took its place."""
    resources: Raw = NULL
    allocated_resources: Raw = NULL
    nominated_node_name: str = ""
    start_time: str | None = None
    conditions: list[Condition] | None = None
    container_statuses: list[ContainerStatus] | None = None
    init_container_statuses: list[ContainerStatus] | None = None


class WirePod(Wire):
    metadata: Metadata
    spec: PodSpec
    status: PodStatus = field(default_factory=PodStatus)
