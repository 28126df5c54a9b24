"""The names by which users know a pod's work: its Job, its Deployment, its gang."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from extender.model.pod import Pod

_SHORT_KINDS = {
    "po": "pod",
    "cj": "cronjob",
    "deploy": "deployment",
    "rs": "replicaset",
    "sts": "statefulset",
    "lws": "leaderworkerset",
    "podgroup": "gang",
    "vcjob": "job",
}
_CRON_RUN = re.compile(r"(.+)-[0-9]{8}")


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


def find_pods(pods: Iterable[Pod], target: str) -> tuple[Owner | None, list[Pod]]:
    """Among one namespace's. `target` is `KIND/NAME` as kubectl takes it, or a name, which is first a pod's."""
    kind, name = split_target(target)
    found: defaultdict[Owner, list[Pod]] = defaultdict(list)
    for pod in pods:
        for owner in (*owners_of(pod), *_cron_job_of(pod)):
            if owner.name == name and (kind in ("", owner.kind.lower(), f"{owner.kind.lower()}s", pod.namespace)):
                found[owner].append(pod)
    best = min(found, key=lambda owner: owner.kind != "Pod", default=None)
    return best, found[best] if best else []


def split_target(target: str) -> tuple[str, str]:
    """The kind, in lower case and without its group, and the name."""
    kind, _, name = target.strip().rpartition("/")
    kind = kind.lower().partition(".")[0]
    return _SHORT_KINDS.get(kind, kind), name


def _cron_job_of(pod: Pod) -> Iterator[Owner]:
    """A CronJob names each Job after its minute since 1970."""
    if pod.controller_kind == "Job" and (run := _CRON_RUN.fullmatch(pod.controller_name)):
        yield Owner(pod.namespace, "CronJob", run[1])
