"""Gangs whose operator makes some members only once others have started. They start in stages, each a gang."""

from msgspec.structs import replace

from extender.model.gang import Membership, gang_key
from extender.model.pod import Pod
from extender.model.records import Job, JobSet, LeaderWorkerSet, Stage
from extender.state.records import Records

_LEADER = (
    "It starts apart from its gang, since its operator makes the other members only after it. "
    "They then start together, and no room is kept for them until they exist."
)
_STAGE = (
    "Its gang cannot start whole, since its JobSet makes some Jobs only after others. "
    "The Jobs that are made together start together."
)


def in_its_stage(pod: Pod, records: Records) -> Pod:
    gang, marks = pod.gang, pod.marks
    if gang is None or gang.error or gang.is_stage:
        return pod
    leader_worker_set = records.all(LeaderWorkerSet).get(marks.leader_worker_set)
    if marks.is_exclusive or (leader_worker_set and leader_worker_set.waits_for_leader):
        if marks.is_leader:
            return _told(replace(pod, gang=None), _LEADER)
        return replace(pod, gang=_cut(pod, gang, _followers(pod, records)))
    job_set = records.all(JobSet).get(marks.job_set)
    if job_set and (stage := job_set.stages.get(marks.part)) and not gang.has_one_controller:
        cut = _cut(pod, gang, stage)
        return _told(replace(pod, gang=cut), _STAGE) if cut.is_stage else pod
    return pod


def _followers(pod: Pod, records: Records) -> Stage:
    if pod.marks.leader_worker_set:
        return Stage(pod.marks.part, pod.marks.workers)
    uid = pod.controller.uid if pod.controller else ""
    job = records.all(Job).get(uid)
    return Stage(uid, job.parallelism - 1 if job else 0)


def _cut(pod: Pod, gang: Membership, stage: Stage) -> Membership:
    """A gang that its stage can fill by itself stays as it is."""
    if 0 < gang.size <= stage.pods or stage.pods < 1:
        return gang
    key = gang_key(pod.namespace, gang.name, f"{gang.key}/{stage.name}")
    return Membership(key, gang.name, stage.pods, is_stage=True)


def _told(pod: Pod, note: str) -> Pod:
    notes = pod.marks.unhonoured
    return pod if note in notes else replace(pod, marks=replace(pod.marks, unhonoured=(*notes, note)))
