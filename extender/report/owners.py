"""The names by which users know a pod's work: its Job, its Deployment, its gang."""

from collections.abc import Iterator
from typing import NamedTuple

from extender.model.pod import Pod


class Owner(NamedTuple):
    namespace: str
    kind: str
    name: str

    def __str__(self) -> str:
        """As `berth explain` takes it."""
        return f"{self.kind.lower()}/{self.name}"


def owner_of(pod: Pod) -> Owner:
    """The one under which reports list it."""
    return next(owners_of(pod))


def owners_of(pod: Pod) -> Iterator[Owner]:
    """The widest comes first, and the pod itself last."""
    for kind, path in (("JobSet", pod.marks.job_set), ("LeaderWorkerSet", pod.marks.leader_worker_set)):
        if path:
            yield Owner(pod.namespace, kind, path.partition("/")[2])
    if pod.gang and not pod.gang.has_one_controller:
        yield Owner(pod.namespace, "Gang", pod.gang.name)
    if pod.controller:
        deployment, _, suffix = pod.controller.name.rpartition("-")
        if pod.controller.kind == "ReplicaSet" and suffix == pod.labels.get("pod-template-hash"):
            yield Owner(pod.namespace, "Deployment", deployment)
        yield Owner(pod.namespace, pod.controller.kind, pod.controller.name)
    if pod.gang and pod.gang.has_one_controller:
        yield Owner(pod.namespace, "Gang", pod.gang.name)
    yield Owner(pod.namespace, "Pod", pod.name)
