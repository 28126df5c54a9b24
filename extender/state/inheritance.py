"""What a pod takes from its owner and its PodGroup: a gang, a topology, or a start apart from the rest."""

from collections.abc import Collection, Iterator

from msgspec.structs import replace

from extender.model.annotations import lost_on_the_owner
from extender.model.events import Object
from extender.model.gang import Membership, gang_key
from extender.model.marks import NO_MARKS, NO_OWNER_MARKS, OwnerMarks
from extender.model.pod import Pod
from extender.model.records import (
    AlphaNativeGroup,
    Job,
    JobSet,
    LeaderWorkerSet,
    NativeGroup,
    PodGroup,
    ReplicaSet,
    StatefulSet,
)
from extender.state.records import Records
from extender.state.stages import in_its_stage

_NO_GANG = "The topology that is asked for has no effect, since the pod is in no gang; set berth.dev/gang-size."


class Inheritance:
    """Those objects may be seen after the pod, or change, so each of Berth's pods is kept as it was written."""

    def __init__(self, records: Records, schedulers: Collection[str]) -> None:
        self._records, self._schedulers = records, schedulers
        self._written: dict[str, Pod] = {}
        self._heirs: dict[str, set[str]] = {}
        """By a record's key: the UIDs of the pods that read it."""
        self.untold: set[str] = set()
        """The pods that have yet to hear which of their marks Berth does not honour."""

    def completed(self, pod: Pod) -> Pod:
        """The pod with all that it inherits. Completing it again changes nothing."""
        if pod.scheduler not in self._schedulers:
            return pod
        owner = self._owner_marks(pod)
        if pod.marks is NO_MARKS and owner == NO_OWNER_MARKS:
            return pod
        path = pod.marks.native_group
        native = self._records.all(NativeGroup).get(path) or self._records.all(AlphaNativeGroup).get(path)
        levels = (native.topology if native else ()) or owner.topology
        if levels and not pod.annotations.gang_topology:
            pod = replace(pod, annotations=replace(pod.annotations, gang_topology=levels))
        if not pod.gang and not pod.marks.comes_singly:
            pod = replace(pod, gang=_inherited_gang(pod, native, owner))
        return in_its_stage(pod, self._records)

    def unhonoured(self, pod: Pod) -> tuple[str, ...]:
        """A sentence on each mark of a completed pod, its owner or its PodGroup that Berth does not honour."""
        group = self._records.pod_group_of(pod)
        notes = pod.marks.unhonoured + self._owner_marks(pod).unhonoured + (group.unhonoured if group else ())
        notes += lost_on_the_owner(self._owner_marks(pod).strays, pod.annotations)
        is_idle = pod.annotations.gang_topology and not pod.gang and not pod.marks.is_leader
        return (*notes, _NO_GANG) if is_idle else notes

    def see(self, written: Pod) -> Pod:
        """Take in a version of a pod, and complete it."""
        if written.scheduler not in self._schedulers:
            return written
        self._drop(written.uid)
        self._written[written.uid] = written
        for key in _sources(written):
            self._heirs.setdefault(key, set()).add(written.uid)
        return self.completed(written)

    def note_news(self, pod: Pod, old: Pod | None) -> None:
        """After a restart, only the pods that still wait are told again."""
        is_news = old is None or old.marks != pod.marks
        if is_news and not pod.node and pod.uid in self._written and self.unhonoured(pod):
            self.untold.add(pod.uid)

    def remove(self, uid: str) -> None:
        self._drop(uid)
        self.untold.discard(uid)

    def affected(self, key: str, old: Object | None, new: Object | None) -> list[Pod]:
        """The pods to see again, as they were written, now that a record has changed."""
        if new is None or _bequest(old) == _bequest(new):
            return []  # what has gone leaves its pods as they are: they are about to follow it
        pods = [self._written[uid] for uid in self._heirs.get(key, ())]
        self.untold.update(pod.uid for pod in pods if not pod.node)
        return pods

    def _drop(self, uid: str) -> None:
        if written := self._written.pop(uid, None):
            for key in set(_sources(written)):
                self._heirs[key].discard(uid)
                if not self._heirs[key]:
                    del self._heirs[key]

    def _owner_marks(self, pod: Pod) -> OwnerMarks:
        if not pod.controller:
            return NO_OWNER_MARKS
        records, uid = self._records, pod.controller.uid
        owner = records.all(Job).get(uid) or records.all(ReplicaSet).get(uid) or records.all(StatefulSet).get(uid)
        return owner.marks if owner else NO_OWNER_MARKS


def _inherited_gang(pod: Pod, native: NativeGroup | None, owner: OwnerMarks) -> Membership | None:
    if path := pod.marks.native_group:
        if native and not native.gang_size:
            return None
        name = path.partition("/")[2]
        return Membership(gang_key(pod.namespace, name, path), name, native.gang_size if native else 0)
    if owner.gang_size and pod.controller:
        name = pod.controller.name
        key = gang_key(pod.namespace, name, pod.controller.uid)
        return Membership(key, name, owner.gang_size, has_one_controller=True)
    return None


def _sources(pod: Pod) -> Iterator[str]:
    marks = pod.marks
    yield from filter(None, (marks.native_group, marks.job_set, marks.leader_worker_set))
    if pod.controller:
        yield pod.controller.uid
    if pod.gang and (group := pod.gang.coscheduling_group or pod.gang.volcano_group):
        yield f"{pod.namespace}/{group}"


def _bequest(record: Object | None) -> object:
    """The part of a record that its pods inherit."""
    if isinstance(record, Job):
        return record.marks, record.parallelism
    if isinstance(record, ReplicaSet | StatefulSet):
        return record.marks
    if isinstance(record, PodGroup):
        return record.unhonoured
    return record if isinstance(record, NativeGroup | JobSet | LeaderWorkerSet) else None
