"""The kinds of object that Berth watches."""

from functools import partial

from extender.kube.api.resource import Source
from extender.kube.decode import (
    claims,
    crons,
    devices,
    nodes,
    pods,
    policies,
    quotas,
    related,
    reservations,
    teams,
    windows,
)
from extender.kube.decode.pod_wire import WirePod
from extender.kube.integrations import gang_sizes, maintenance, start_order
from extender.model.cron import CronReservation
from extender.model.devices import ClaimTemplate, DeviceClaim, DeviceClass, DeviceSlice, TaintRule
from extender.model.events import Object
from extender.model.maintenance import NodeClaim, Window
from extender.model.node import Node
from extender.model.pod import Pod
from extender.model.policy import Policy
from extender.model.records import (
    AlphaNativeGroup,
    CoschedulingGroup,
    DaemonSet,
    DisruptionBudget,
    Job,
    JobSet,
    LeaderWorkerSet,
    Namespace,
    NativeGroup,
    Quota,
    ReplicaSet,
    RuntimeClass,
    StatefulSet,
    StorageClass,
    VolcanoGroup,
    Volume,
    VolumeClaim,
)
from extender.model.reservation import Reservation
from extender.model.team import Team

GROUP = "berth.dev"
VERSION = "v1alpha1"
API_VERSION = f"{GROUP}/{VERSION}"


POLICIES = Source(
    API_VERSION, "PlacementPolicy", "placementpolicies", policies.WirePolicy, policies.read_policy, Policy
)

RESERVATIONS = Source(
    API_VERSION, "Reservation", "reservations", reservations.WireReservation, reservations.read_reservation, Reservation
)
WINDOWS = Source(
    API_VERSION, "MaintenanceWindow", "maintenancewindows", windows.WireWindow, windows.read_window, Window
)
# Optional, so that Berth runs on as before where its CRDs or its role have not yet been upgraded.
TEAMS = Source(
    API_VERSION,
    "Team",
    "teams",
    teams.WireTeam,
    teams.read_team,
    Team,
    optional=True,
    if_forbidden="all Teams and their limits are ignored",
)
CRONS = Source(
    API_VERSION,
    "CronReservation",
    "cronreservations",
    crons.WireCron,
    crons.read_cron,
    CronReservation,
    optional=True,
    if_forbidden="no CronReservation makes its bookings",
)
USAGE_RECORDS = "usagerecords"
"""They are read once in each term, and not watched."""
NODES = Source("v1", "Node", "nodes", nodes.WireNode, nodes.read_node, Node)
NAMESPACES = Source("v1", "Namespace", "namespaces", gang_sizes.WireOwner, related.read_namespace, Namespace)
PODS = Source("v1", "Pod", "pods", WirePod, pods.read_pod, Pod)

_DRA = "resource.k8s.io"
DEVICE_CLAIMS = Source(
    f"{_DRA}/v1", "ResourceClaim", "resourceclaims", claims.WireClaim, claims.read_claim, DeviceClaim, optional=True
)
_DEVICES: tuple[Source[Object], ...] = (
    Source(
        f"{_DRA}/v1",
        "DeviceClass",
        "deviceclasses",
        devices.WireDeviceClass,
        devices.read_device_class,
        DeviceClass,
        optional=True,
    ),
    Source(
        f"{_DRA}/v1",
        "ResourceSlice",
        "resourceslices",
        devices.WireSlice,
        devices.read_slice,
        DeviceSlice,
        optional=True,
    ),
    Source(
        f"{_DRA}/v1",
        "ResourceClaimTemplate",
        "resourceclaimtemplates",
        claims.WireTemplate,
        claims.read_template,
        ClaimTemplate,
        optional=True,
    ),
    DEVICE_CLAIMS,
    *(
        Source(
            f"{_DRA}/{version}",
            "DeviceTaintRule",
            "devicetaintrules",
            devices.WireTaintRule,
            partial(devices.read_taint_rule, version),
            TaintRule,
            optional=True,
        )
        for version in ("v1alpha3", "v1beta2", "v1")
    ),
)
SOURCES: tuple[Source[Object], ...] = (
    NODES,
    PODS,
    Source("batch/v1", "Job", "jobs", related.WireJob, related.read_job, Job),
    Source(
        "policy/v1",
        "PodDisruptionBudget",
        "poddisruptionbudgets",
        related.WireBudget,
        related.read_budget,
        DisruptionBudget,
    ),
    Source("v1", "PersistentVolume", "persistentvolumes", related.WireStorage, related.read_volume, Volume),
    Source(
        "v1",
        "PersistentVolumeClaim",
        "persistentvolumeclaims",
        related.WireStorage,
        related.read_volume_claim,
        VolumeClaim,
    ),
    Source(
        "node.k8s.io/v1",
        "RuntimeClass",
        "runtimeclasses",
        related.WireRuntimeClass,
        related.read_runtime_class,
        RuntimeClass,
    ),
    Source(
        "storage.k8s.io/v1",
        "StorageClass",
        "storageclasses",
        related.WireStorageClass,
        related.read_storage_class,
        StorageClass,
    ),
    NAMESPACES,
    Source("apps/v1", "DaemonSet", "daemonsets", gang_sizes.WireOwner, related.read_daemon_set, DaemonSet),
    Source("apps/v1", "ReplicaSet", "replicasets", gang_sizes.WireReplicas, gang_sizes.read_replica_set, ReplicaSet),
    Source(
        "apps/v1", "StatefulSet", "statefulsets", gang_sizes.WireReplicas, gang_sizes.read_stateful_set, StatefulSet
    ),
    Source(
        "scheduling.x-k8s.io/v1alpha1",
        "PodGroup",
        "podgroups",
        gang_sizes.WireGroup,
        gang_sizes.read_coscheduling_group,
        CoschedulingGroup,
        optional=True,
    ),
    Source(
        "scheduling.volcano.sh/v1beta1",
        "PodGroup",
        "podgroups",
        gang_sizes.WireGroup,
        gang_sizes.read_volcano_group,
        VolcanoGroup,
        optional=True,
    ),
    Source(
        "scheduling.k8s.io/v1alpha2",
        "PodGroup",
        "podgroups",
        gang_sizes.WireNativeGroup,
        gang_sizes.read_alpha_native_group,
        AlphaNativeGroup,
        optional=True,
    ),
    Source(
        "scheduling.k8s.io/v1beta1",
        "PodGroup",
        "podgroups",
        gang_sizes.WireNativeGroup,
        gang_sizes.read_native_group,
        NativeGroup,
        optional=True,
    ),
    Source(
        "jobset.x-k8s.io/v1alpha2",
        "JobSet",
        "jobsets",
        start_order.WireJobSet,
        start_order.read_job_set,
        JobSet,
        optional=True,
    ),
    Source(
        "leaderworkerset.x-k8s.io/v1",
        "LeaderWorkerSet",
        "leaderworkersets",
        start_order.WireLeaderWorkerSet,
        start_order.read_leader_worker_set,
        LeaderWorkerSet,
        optional=True,
    ),
    # Quotas only add to messages, so a role that may not list them is no error.
    Source("v1", "ResourceQuota", "resourcequotas", quotas.WireQuota, quotas.read_quota, Quota, optional=True),
    *_DEVICES,
    POLICIES,
    TEAMS,
    RESERVATIONS,
    CRONS,
    WINDOWS,
    Source(
        "karpenter.sh/v1",
        "NodeClaim",
        "nodeclaims",
        maintenance.WireNodeClaim,
        maintenance.read_node_claim,
        NodeClaim,
        optional=True,
    ),
)
