"""The other objects that a pod's placement depends on. Each is found by its key."""

from msgspec import Struct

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


class _Sized(Struct, frozen=True):
    """An object that may give a gang its size."""

    key: str
    gang_size: int


class CoschedulingGroup(_Sized, frozen=True):
    pass


class VolcanoGroup(_Sized, frozen=True):
    pass


class ReplicaSet(_Sized, frozen=True):
    pass


class StatefulSet(_Sized, frozen=True):
    pass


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
)
