"""The other objects that placement reads, from the wire."""

from msgspec import field

from extender.kube.integrations.gang_sizes import WireOwner, read_owner_marks, volcano_size
from extender.kube.integrations.run_time import longest_run
from extender.kube.wire import LabelSelector, Metadata, NodeSelector, Wire, read_labels
from extender.model.records import (
    DaemonSet,
    DisruptionBudget,
    Job,
    Namespace,
    RuntimeClass,
    StorageClass,
    Volume,
    VolumeClaim,
)
from extender.model.times import FOREVER


class _VolumeAffinity(Wire):
    required: NodeSelector | None = None


class _StorageSpec(Wire):
    volume_name: str = ""
    storage_class_name: str | None = None
    node_affinity: _VolumeAffinity | None = None


class WireStorage(Wire):
    metadata: Metadata
    spec: _StorageSpec = field(default_factory=_StorageSpec)


class WireRuntimeClass(Wire):
    metadata: Metadata
    handler: str = ""


def read_volume_claim(wire: WireStorage) -> VolumeClaim:
    meta, spec = wire.metadata, wire.spec
    return VolumeClaim(meta.path, spec.volume_name, spec.storage_class_name or "", meta.deletion_timestamp is not None)


class WireStorageClass(Wire):
    metadata: Metadata
    volume_binding_mode: str = ""


def read_storage_class(wire: WireStorageClass) -> StorageClass:
    return StorageClass(wire.metadata.name, wire.volume_binding_mode == "WaitForFirstConsumer")


def read_namespace(wire: WireOwner) -> Namespace:
    return Namespace(wire.metadata.name, read_labels(wire.metadata.labels))


def read_volume(wire: WireStorage) -> Volume:
    required = wire.spec.node_affinity.required if wire.spec.node_affinity else None
    return Volume(wire.metadata.name, required.read() if required else None)


def read_runtime_class(wire: WireRuntimeClass) -> RuntimeClass:
    return RuntimeClass(wire.metadata.name, wire.handler)


class _JobSpec(Wire):
    active_deadline_seconds: int | None = None
    parallelism: int = 1
    completions: int | None = None


class _JobStatus(Wire):
    succeeded: int = 0


class WireJob(Wire):
    metadata: Metadata
    spec: _JobSpec
    status: _JobStatus = field(default_factory=_JobStatus)


def read_job(wire: WireJob) -> Job:
    spec = wire.spec
    completions = spec.parallelism if spec.completions is None else spec.completions
    return Job(
        key=wire.metadata.uid,
        deadline=min(spec.active_deadline_seconds or FOREVER, longest_run(read_labels(wire.metadata.labels))),
        parallelism=min(spec.parallelism, completions),
        completions=completions,
        succeeded=wire.status.succeeded,
        gang_size=volcano_size(wire.metadata),
        marks=read_owner_marks(wire.metadata, min(spec.parallelism, completions)),
    )


def read_daemon_set(wire: WireOwner) -> DaemonSet:
    return DaemonSet(wire.metadata.uid, wire.metadata.namespace)


class _BudgetSpec(Wire):
    selector: LabelSelector | None = None


class _BudgetStatus(Wire):
    disruptions_allowed: int = 0


class WireBudget(Wire):
    metadata: Metadata
    spec: _BudgetSpec
    status: _BudgetStatus = field(default_factory=_BudgetStatus)


def read_budget(wire: WireBudget) -> DisruptionBudget:
    selector = wire.spec.selector.read() if wire.spec.selector else None
    return DisruptionBudget(wire.metadata.path, wire.metadata.namespace, selector, wire.status.disruptions_allowed)
