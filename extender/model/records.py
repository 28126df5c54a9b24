"""The other objects that a pod's placement depends on. Each is found by its key."""

from msgspec import Struct

from extender.model.selectors import Affinity


class VolumeClaim(Struct, frozen=True):
    key: str
    volume: str


class Volume(Struct, frozen=True):
    key: str
    affinity: Affinity | None


class RuntimeClass(Struct, frozen=True):
    key: str
    handler: str


Record = VolumeClaim | Volume | RuntimeClass
