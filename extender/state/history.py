"""What Berth has learnt from the pods that it has seen. These are hints: a restart may lose them."""

from collections import Counter

from cachetools import FIFOCache

from extender.model.pod import NodeRequirements, Pod
from extender.model.resources import Resources, has_accelerator

Shape = tuple[Resources, NodeRequirements]

_COMMONEST = 64
_MAX_SHAPES = 2048
_MOST_REQUIREMENTS = 16
"""Every placement may test the common shapes on every node, so a costly one is not learnt."""
_MAX_WEIGHT = 100_000
_MAX_LAST_NODES = 50_000
_MAX_FAMILIES = 10_000
_RUNS_KEPT = 2
_REJECTION_COUNTS_FOR = 3600


class History:
    def __init__(self) -> None:
        self._shapes: Counter[Shape] = Counter()
        self._weight = 0
        self._ranked_at = 0
        self._last_nodes: FIFOCache[str, str] = FIFOCache(_MAX_LAST_NODES)
        self._runs: FIFOCache[str, dict[str, int]] = FIFOCache(_MAX_FAMILIES)
        """By job family: how long each of its last runs took, by controller."""
        self._rejections: FIFOCache[str, dict[str, int]] = FIFOCache(_MAX_FAMILIES)
        """By controller or gang, then by node: when its kubelet last rejected one of their pods."""
        self.commonest: tuple[tuple[Shape, int], ...] = ()
        """The commonest shapes of pods that ask for accelerators, each with its count."""

    def learn(self, pod: Pod) -> None:
        if (
            pod.is_daemon
            or pod.error
            or pod.node_requirements.size > _MOST_REQUIREMENTS
            or not has_accelerator(pod.requests)
        ):
            return
        self._shapes[pod.requests, pod.node_requirements] += 1
        self._weight += 1
        if self._weight > _MAX_WEIGHT or len(self._shapes) > _MAX_SHAPES:
            # Halving lets the past fade, and bounds the memory.
            self._shapes = Counter({shape: (n + 1) // 2 for shape, n in self._shapes.most_common(_MAX_SHAPES // 2)})
            self._weight, self._ranked_at = self._shapes.total(), 0
        if self._weight > self._ranked_at * 1.02:
            self.commonest = tuple(self._shapes.most_common(_COMMONEST))
            self._ranked_at = self._weight

    def left(self, pod: Pod) -> None:
        """Note where a pod ran, for the one that replaces it."""
        if pod.rejected:
            self._note_rejection(pod)
            return
        self._last_nodes[pod.lineage] = pod.node

    def _note_rejection(self, pod: Pod) -> None:
        self._last_nodes.pop(pod.lineage, None)
        for key in pod.kin:
            self._rejections[key] = self._rejections.pop(key, {}) | {pod.node: pod.started}

    def rejecting_nodes(self, pod: Pod, now: int) -> list[str]:
        """The nodes whose kubelets have lately rejected a pod of its workload."""
        if not self._rejections:
            return []
        rejections = (each for key in pod.kin for each in self._rejections.get(key, {}).items())
        return [node for node, time in rejections if now < time + _REJECTION_COUNTS_FOR]

    def last_node(self, pod: Pod) -> str | None:
        return self._last_nodes.get(pod.lineage)

    def ran(self, pod: Pod) -> None:
        """Note how long a pod took to succeed."""
        if pod.controller is None or not pod.succeeded or pod.stopped is None:
            return
        runs = self._runs.pop(pod.job_family, {}) | {pod.controller.uid: max(pod.stopped - pod.started, 0)}
        self._runs[pod.job_family] = dict(list(runs.items())[-_RUNS_KEPT:])

    def estimate(self, pod: Pod, stated: int) -> float:
        """How long it will probably run. This may order work, but only what is stated is a promise."""
        runs = self._runs.get(pod.job_family)
        return min(sum(runs.values()) / len(runs), stated) if runs else stated
