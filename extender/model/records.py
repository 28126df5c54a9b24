"""The other objects that a pod's placement depends on. Each is found by its key."""

from msgspec import Struct

from extender.model.gang import Level
from extender.model.marks import NO_OWNER_MARKS, OwnerMarks
from extender.model.resources import Resources
from extender.model.selectors import Affinity, Labels, Selector
from extender.model.times import FOREVER


class VolumeClaim(Struct, frozen=True):
    key: str
    volume: str
    """Empty until it is bound."""
    storage_class: str = ""
    deleting: bool = False


class StorageClass(Struct, frozen=True):
    key: str
    waits_for_a_pod: bool


class Namespace(Struct, frozen=True):
    key: str
    labels: Labels


class Volume(Struct, frozen=True):
    key: str
    affinity: Affinity | None


class RuntimeClass(Struct, frozen=True):
    key: str
    handler: str


class Job(Struct, frozen=True):
    key: str
    """Its UID."""
    deadline: int = FOREVER
    parallelism: int = 1
    """How many of its pods run at once."""
    completions: int = 1
    succeeded: int = 0
    gang_size: int = 0
    marks: OwnerMarks = NO_OWNER_MARKS


class _Sized(Struct, frozen=True):
    """An object that may give a gang its size."""

    key: str
    gang_size: int


class PodGroup(_Sized, frozen=True):
    """The coscheduling plugin's or Volcano's."""

    least_room: Resources = ()
    """Its `minResources`."""
    roles: tuple[tuple[str, int], ...] = ()
    """How many members of each role it needs."""
    unhonoured: tuple[str, ...] = ()


class CoschedulingGroup(PodGroup, frozen=True):
    pass


class VolcanoGroup(PodGroup, frozen=True):
    pass


class NativeGroup(_Sized, frozen=True):
    """Kubernetes' own PodGroup. Its size is 0 if it is no gang."""

    topology: tuple[Level, ...] = ()


class AlphaNativeGroup(NativeGroup, frozen=True):
    """Kept apart, so that the watch of a version that an upgrade removes deletes only its own."""


class ReplicaSet(_Sized, frozen=True):
    marks: OwnerMarks = NO_OWNER_MARKS


class StatefulSet(_Sized, frozen=True):
    marks: OwnerMarks = NO_OWNER_MARKS


class Stage(Struct, frozen=True):
    """Pods that an operator makes at one time."""

    name: str
    pods: int


class JobSet(Struct, frozen=True):
    key: str
    stages: dict[str, Stage]
    """By replicated job. Empty if it makes them all at once."""


class LeaderWorkerSet(Struct, frozen=True):
    key: str
    waits_for_leader: bool


class Quota(Struct, frozen=True):
    """A ResourceQuota."""

    key: str
    namespace: str
    name: str
    left: dict[str, int]
    """By the quota's own names, such as `requests.cpu`."""


class DaemonSet(Struct, frozen=True):
    key: str
    """Its UID."""
    namespace: str


class DisruptionBudget(Struct, frozen=True):
    """A PodDisruptionBudget."""

    key: str
    namespace: str
    selector: Selector | None
    allowed: int


Record = (
    VolumeClaim
    | Volume
    | StorageClass
    | Namespace
    | RuntimeClass
    | Job
    | DaemonSet
    | DisruptionBudget
    | CoschedulingGroup
    | VolcanoGroup
    | ReplicaSet
    | StatefulSet
    | NativeGroup
    | JobSet
    | LeaderWorkerSet
    | Quota
)
