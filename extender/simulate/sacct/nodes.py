"""The nodes that a partition and a GPU type stand for."""

import re
from collections.abc import Sequence

from extender.model.errors import InputError, quoted
from extender.model.node import Node
from extender.model.pod import NodeRequirements
from extender.model.resources import GPU, is_accelerator
from extender.model.selectors import Requirement, Toleration

PRODUCT = "nvidia.com/gpu.product"
_GIGABYTES = re.compile(r"(?<=\d)gb?$")


class Cluster:
    """The user's nodes, in Slurm's terms."""

    def __init__(self, nodes: Sequence[Node], partition_label: str) -> None:
        self._label = partition_label
        self._labels = {label for node in nodes for label in node.labels.items()}
        accelerators = {name for node in nodes for name, _ in node.allocatable if is_accelerator(name)}
        self.has_gpus = bool(accelerators)
        self.gpu = accelerators.pop() if len(accelerators) == 1 else GPU
        self._known: dict[tuple[str, tuple[str, ...]], tuple[NodeRequirements, str]] = {}

    def check_partitions(self, partitions: set[str]) -> None:
        if self._label and partitions and not any(map(self._in_partition, partitions)):
            raise InputError(
                f"no node has the label {quoted(self._label)} with any of the partitions"
                f" {quoted(', '.join(sorted(partitions)))}. Label the nodes, name another label with"
                " --partition-label, or ignore partitions with --partition-label ''"
            )

    def requirements(self, partition: str, gpu_types: tuple[str, ...]) -> tuple[NodeRequirements, str]:
        """With the reason, if no node could meet them."""
        if (partition, gpu_types) not in self._known:
            self._known[partition, gpu_types] = self._requirements(partition if self._label else "", gpu_types)
        return self._known[partition, gpu_types]

    def _requirements(self, partition: str, gpu_types: tuple[str, ...]) -> tuple[NodeRequirements, str]:
        members = self._in_partition(partition) if partition else []
        products = tuple(sorted({product for each in gpu_types for product in self.products(each)}))
        fault = ""
        if partition and not members:
            fault = f"no node has the label {self._label}={partition}, for that partition"
        elif gpu_types and not products:
            fault = f"no node's {PRODUCT} names the GPU type {' or '.join(gpu_types)}"
        requirements = NodeRequirements(
            selector=(Requirement(PRODUCT, "In", products),) if products else (),
            affinity=tuple((each,) for each in members) or None,
            tolerations=tuple(Toleration(key, "Exists") for key in (self.gpu, self._label) if key),
        )
        return requirements, fault

    def _in_partition(self, partition: str) -> list[Requirement]:
        """A node meets one of these. Partitions overlap, so `pool.short` adds a node to `short` whatever its `pool`."""
        names = {name.strip() for name in partition.split(",")}
        values = sorted(value for key, value in self._labels if key == self._label and value.lower() in names)
        further = {f"{self._label}.{name}".lower() for name in names}
        keys = sorted({key for key, _ in self._labels if key.lower() in further})
        by_value = [Requirement(self._label, "In", tuple(values))] if values else []
        return [*by_value, *(Requirement(key, "Exists") for key in keys)]

    def products(self, gpu_type: str) -> list[str]:
        return sorted(value for key, value in self._labels if key == PRODUCT and names_type(value, gpu_type))


def names_type(product: str, gpu_type: str) -> bool:
    """By whole words, so `a100_80g` is in NVIDIA-A100-SXM4-80GB and `rtx3090` in RTX-3090, but `a10` in no A100."""
    words = _words(product)
    runs = {"".join(words[first:last]) for last in range(len(words) + 1) for first in range(last)}
    return runs.issuperset(_words(gpu_type))


def _words(name: str) -> list[str]:
    return [_GIGABYTES.sub("", word) for word in re.findall(r"[a-z0-9]+", name.lower()[:63])]
