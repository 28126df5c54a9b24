"""The policies, and the other objects that a pod's placement depends on."""

from collections import defaultdict
from typing import TypeVar, cast

from extender.model.cron import CronReservation
from extender.model.events import Object
from extender.model.pod import Pod
from extender.model.records import (
    CoschedulingGroup,
    DaemonSet,
    Job,
    JobSet,
    LeaderWorkerSet,
    PodGroup,
    Quota,
    ReplicaSet,
    StatefulSet,
    VolcanoGroup,
)

T = TypeVar("T", bound=Object)

CONTROLLERS = (DaemonSet, Job, ReplicaSet, StatefulSet, JobSet, LeaderWorkerSet)
_BY_NAME = {kind.__name__: kind for kind in CONTROLLERS}


class Records:
    def __init__(self) -> None:
        self._by_kind: defaultdict[type, dict[str, Object]] = defaultdict(dict)
        self.version = 0
        """Changes with any record but a controller's or a quota's. Those change often, and concern few pods."""
        self.cron_version = 0
        """Changes with any CronReservation. No placement depends on those."""
        self.quotas_in: dict[str, dict[str, Quota]] = {}
        """By namespace, and then by key."""

    def all(self, kind: type[T]) -> dict[str, T]:
        return cast("dict[str, T]", self._by_kind[kind])

    def controller_of(self, pod: Pod) -> Object | None:
        kind = _BY_NAME.get(pod.controller_kind)
        return self._by_kind[kind].get(pod.controller.uid) if kind and pod.controller else None

    def pod_group_of(self, pod: Pod) -> PodGroup | None:
        if pod.gang is None:
            return None
        coscheduling = self.all(CoschedulingGroup).get(f"{pod.namespace}/{pod.gang.coscheduling_group}")
        return coscheduling or self.all(VolcanoGroup).get(f"{pod.namespace}/{pod.gang.volcano_group}")

    def set(self, kind: type, key: str, value: Object | None) -> Object | None:
        """None removes it. Gives what was there before."""
        old = self._by_kind[kind].pop(key, None)
        if value:
            self._by_kind[kind][key] = value
        if kind is Quota:
            self._index_quota(old, value)
        elif kind is CronReservation:
            self.cron_version += 1
        elif old != value and kind not in CONTROLLERS:
            self.version += 1
        return old

    def _index_quota(self, old: Object | None, new: Object | None) -> None:
        if isinstance(new, Quota):
            self.quotas_in.setdefault(new.namespace, {})[new.key] = new
        elif isinstance(old, Quota):
            del self.quotas_in[old.namespace][old.key]
            if not self.quotas_in[old.namespace]:
                del self.quotas_in[old.namespace]
