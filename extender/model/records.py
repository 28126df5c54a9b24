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


class Budget(Struct, frozen=True):
    """A PodDisruptionBudget."""

    key: str
    namespace: str
    selector: Selector | None
    allowed: int


Record = VolumeClaim | Volume | RuntimeClass | Job | Budget
