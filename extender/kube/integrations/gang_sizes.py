"""The objects from which other tools' gangs take their sizes, from the wire."""

from msgspec import Raw, field

from extender.kube.integrations.run_time import unread_longest_run
from extender.kube.integrations.topology import read_topology
from extender.kube.wire import NULL, Metadata, Quantities, Wire, read_labels
from extender.model.annotations import meant_for_pods
from extender.model.errors import InputError
from extender.model.gang import MAX_LEVELS, Level, parse_size
from extender.model.marks import OwnerMarks
from extender.model.records import (
    AlphaNativeGroup,
    CoschedulingGroup,
    NativeGroup,
    ReplicaSet,
    StatefulSet,
    VolcanoGroup,
)
from extender.model.resources import Resources, parse_resources

_VOLCANO_SIZE = "scheduling.volcano.sh/group-min-member"


def volcano_size(meta: Metadata) -> int:
    """What a pod's owner says of its gang's size. 0 if nothing readable."""
    try:
        return parse_size((meta.annotations or {})[_VOLCANO_SIZE])
    except (KeyError, InputError):
        return 0


def read_owner_marks(meta: Metadata, at_once: int) -> OwnerMarks:
    """`at_once` is how many pods the owner makes before any of them runs."""
    annotations = meta.annotations or {}
    topology = read_topology(annotations)
    size, unhonoured = 0, topology.unhonoured + unread_longest_run(read_labels(meta.labels))
    try:
        size = _lone_size(annotations.get(_VOLCANO_SIZE, "1"), at_once)
    except InputError as error:
        unhonoured += (f"Its owner's annotation {_VOLCANO_SIZE!r} makes no gang: {error}.",)
    return OwnerMarks(
        gang_size=size if size > 1 else 0,
        topology=topology.levels,
        unhonoured=unhonoured,
        strays=meant_for_pods(annotations),
    )


def _lone_size(text: str, at_once: int) -> int:
    if (size := parse_size(text)) > max(at_once, 1):
        raise InputError(f"the owner does not make {size} pods at once")
    return size


class _GroupSpec(Wire):
    min_member: int = 1
    min_task_member: dict[str, int] | None = None
    min_resources: Quantities | None = None
    network_topology: Raw = NULL
    sub_group_policy: Raw = NULL


class WireGroup(Wire):
    metadata: Metadata
    spec: _GroupSpec = field(default_factory=_GroupSpec)


def read_coscheduling_group(wire: WireGroup) -> CoschedulingGroup:
    least, unhonoured = _least_room(wire.spec)
    return CoschedulingGroup(wire.metadata.path, max(wire.spec.min_member, 1), least, unhonoured=unhonoured)


def read_volcano_group(wire: WireGroup) -> VolcanoGroup:
    spec, size = wire.spec, max(wire.spec.min_member, 1)
    least, unhonoured = _least_room(spec)
    roles = {role: count for role, count in (spec.min_task_member or {}).items() if count > 0}
    if sum(roles.values()) > size:
        roles = {}
        unhonoured += ("Like Volcano, Berth ignores a PodGroup's minTaskMember that adds up to more than minMember.",)
    for name, value in (("networkTopology", spec.network_topology), ("subGroupPolicy", spec.sub_group_policy)):
        if value != NULL:
            unhonoured += (f"Berth does not read its PodGroup's {name}; use berth.dev/gang-topology.",)
    return VolcanoGroup(wire.metadata.path, size, least, tuple(sorted(roles.items())), unhonoured)


def _least_room(spec: _GroupSpec) -> tuple[Resources, tuple[str, ...]]:
    """Volcano's controllers write `minResources` with a quota's names too, of which only requests take room."""
    stated = (spec.min_resources or {}).items()
    asked = {
        name.removeprefix("requests."): each for name, each in stated if not name.startswith(("limits.", "count/"))
    }
    try:
        return parse_resources(asked), ()
    except InputError as error:
        return (), (f"Berth ignores its PodGroup's minResources: {error}.",)


class _NativeGang(Wire):
    min_count: int = 1


class _NativePolicy(Wire):
    gang: _NativeGang | None = None


class _NativeLevel(Wire):
    key: str


class _NativeConstraints(Wire):
    topology: list[_NativeLevel] | None = None


class _NativeSpec(Wire):
    scheduling_policy: _NativePolicy = field(default_factory=_NativePolicy)
    scheduling_constraints: _NativeConstraints | None = None


class WireNativeGroup(Wire):
    metadata: Metadata
    spec: _NativeSpec = field(default_factory=_NativeSpec)


def read_native_group(wire: WireNativeGroup, kind: type[NativeGroup] = NativeGroup) -> NativeGroup:
    gang, constraints = wire.spec.scheduling_policy.gang, wire.spec.scheduling_constraints or _NativeConstraints()
    labels = list(dict.fromkeys(level.key for level in constraints.topology or ()))
    if len(labels) > MAX_LEVELS:
        raise InputError(f"spec.schedulingConstraints.topology has more levels than the limit of {MAX_LEVELS}")
    return kind(wire.metadata.path, max(gang.min_count, 1) if gang else 0, tuple(map(Level, labels)))


def read_alpha_native_group(wire: WireNativeGroup) -> NativeGroup:
    return read_native_group(wire, AlphaNativeGroup)


class WireOwner(Wire):
    metadata: Metadata


class _ReplicasSpec(Wire):
    replicas: int = 1
    pod_management_policy: str = ""


class WireReplicas(Wire):
    metadata: Metadata
    spec: _ReplicasSpec = field(default_factory=_ReplicasSpec)


def read_replica_set(wire: WireReplicas) -> ReplicaSet:
    meta = wire.metadata
    return ReplicaSet(meta.uid, volcano_size(meta), read_owner_marks(meta, wire.spec.replicas))


def read_stateful_set(wire: WireReplicas) -> StatefulSet:
    meta, at_once = wire.metadata, wire.spec.replicas if wire.spec.pod_management_policy == "Parallel" else 1
    return StatefulSet(meta.uid, volcano_size(meta), read_owner_marks(meta, at_once))
