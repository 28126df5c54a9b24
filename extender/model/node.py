"""A node, as far as placement cares."""

from typing import NamedTuple

from msgspec import Struct

from extender.model.maintenance import Sign
from extender.model.resources import Resources
from extender.model.selectors import NO_LABELS, NODE_NAME, Labels, Taint

ANNOTATION = "annotation:"
NODE_INFO = "nodeInfo."
NODE_INFO_FIELDS = (
    "architecture",
    "bootID",
    "containerRuntimeVersion",
    "kernelVersion",
    "kubeProxyVersion",
    "kubeletVersion",
    "machineID",
    "operatingSystem",
    "osImage",
    "systemUUID",
)


class Node(Struct, frozen=True, kw_only=True, gc=False):
    name: str
    allocatable: Resources = ()
    labels: Labels = NO_LABELS
    annotations: Labels = NO_LABELS
    info: Labels = NO_LABELS
    taints: tuple[Taint, ...] = ()
    handlers: tuple[str, ...] = ()
    cordoned: bool = False
    ready: bool = True
    down_since: int | None = None
    """When its Ready condition stopped being True. None for a node that reports no such condition."""
    lost_devices: tuple[str, ...] = ()
    """The accelerators that are in its capacity, or were since it booted, but of which none is allocatable."""
    sliced: tuple[str, ...] = ()
    """The resources that it offers to claims, through ResourceSlices."""
    only_sliced: tuple[str, ...] = ()
    """Those of them that no device plugin lists. The state has added them to `allocatable`."""
    lost_slices: tuple[str, ...] = ()
    """Those that it had only so, and has no longer."""
    created: int = 0
    sign: Sign | None = None

    @property
    def key(self) -> str:
        return self.name

    @property
    def lost(self) -> tuple[str, ...]:
        """The accelerators that it should have. A device plugin that has made way for a driver leaves a 0 behind."""
        return (*(name for name in self.lost_devices if name not in self.only_sliced), *self.lost_slices)

    def value(self, key: str) -> str | None:
        """The value of a label, `metadata.name`, `nodeInfo.FIELD` or `annotation:KEY`."""
        if key == NODE_NAME:
            return self.name
        if key.startswith(ANNOTATION):
            return self.annotations.get(key.removeprefix(ANNOTATION))
        if key.startswith(NODE_INFO):
            return self.info.get(key.removeprefix(NODE_INFO))
        return self.labels.get(key)


class NodeChange(NamedTuple):
    """A change to a node. None removes a key."""

    annotations: dict[str, str | None]
    labels: dict[str, str | None]
    cordoned: bool | None = None
