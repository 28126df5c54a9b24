"""The other objects that placement reads, from the wire."""

from msgspec import field

from extender.kube.wire import Metadata, NodeSelector, Wire
from extender.model.records import RuntimeClass, Volume, VolumeClaim


class _VolumeAffinity(Wire):
    required: NodeSelector | None = None


class _StorageSpec(Wire):
    volume_name: str = ""
    node_affinity: _VolumeAffinity | None = None


class WireStorage(Wire):
    metadata: Metadata
    spec: _StorageSpec = field(default_factory=_StorageSpec)


class WireRuntimeClass(Wire):
    metadata: Metadata
    handler: str = ""


def read_volume_claim(wire: WireStorage) -> VolumeClaim:
    return VolumeClaim(wire.metadata.path, wire.spec.volume_name)


def read_volume(wire: WireStorage) -> Volume:
    required = wire.spec.node_affinity.required if wire.spec.node_affinity else None
    return Volume(wire.metadata.name, required.read() if required else None)


def read_runtime_class(wire: WireRuntimeClass) -> RuntimeClass:
    return RuntimeClass(wire.metadata.name, wire.handler)
