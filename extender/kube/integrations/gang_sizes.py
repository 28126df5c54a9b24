"""The objects from which other tools' gangs take their sizes, from the wire."""

from msgspec import field

from extender.kube.wire import Metadata, Wire
from extender.model.errors import InputError
from extender.model.gang import parse_size
from extender.model.records import CoschedulingGroup, ReplicaSet, StatefulSet, VolcanoGroup

_VOLCANO_SIZE = "scheduling.volcano.sh/group-min-member"


def volcano_size(meta: Metadata) -> int:
    """What a pod's owner says of its gang's size. 0 if nothing readable."""
    try:
        return parse_size((meta.annotations or {})[_VOLCANO_SIZE])
    except (KeyError, InputError):
        return 0


class _GroupSpec(Wire):
    min_member: int = 1


class WireGroup(Wire):
    metadata: Metadata
    spec: _GroupSpec = field(default_factory=_GroupSpec)


class WireOwner(Wire):
    metadata: Metadata


def read_coscheduling_group(wire: WireGroup) -> CoschedulingGroup:
    return CoschedulingGroup(wire.metadata.path, max(wire.spec.min_member, 1))


def read_volcano_group(wire: WireGroup) -> VolcanoGroup:
    return VolcanoGroup(wire.metadata.path, max(wire.spec.min_member, 1))


def read_replica_set(wire: WireOwner) -> ReplicaSet:
    return ReplicaSet(wire.metadata.uid, volcano_size(wire.metadata))


def read_stateful_set(wire: WireOwner) -> StatefulSet:
    return StatefulSet(wire.metadata.uid, volcano_size(wire.metadata))
