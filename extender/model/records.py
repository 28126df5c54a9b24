"""The other objects that a pod's placement depends on. Each is found by its key."""

from msgspec import Struct

from extender.model.selectors import Affinity, Selector
from extender.model.times import FOREVER


class VolumeClaim(Struct, frozen=True):
    key: str
    volume: str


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
    | RuntimeClass
    | Job
    | DaemonSet
    | DisruptionBudget
    | CoschedulingGroup
    | VolcanoGroup
    | ReplicaSet
    | StatefulSet
)
