"""Where a gang stands: who is there, who is missing, and what its members may do."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from extender.model.errors import quoted
from extender.model.gang import ALL, MAX_SIZE
from extender.model.pod import Pod
from extender.model.reasons import Cause, Reason, refused_because
from extender.model.records import Job, ReplicaSet, StatefulSet
from extender.model.reservation import Phase, Reservation
from extender.placement.queries.caches import WorkloadCache, on_records
from extender.placement.queries.quotas import Shortage, quota_shortages
from extender.state.cluster import State


@dataclass(frozen=True, slots=True, eq=False)
class GangStatus:
    key: str
    name: str
    waiting: tuple[Pod, ...]
    """Oldest first. Gated pods, and those with a bad annotation, are not yet there."""
    bound: tuple[Pod, ...]
    """Not terminating, nor rejected by a kubelet, but perhaps finished."""
    running: tuple[Pod, ...]
    size: int
    """How many must start together."""
    size_error: str
    """Why the size is not known."""
    roles: tuple[tuple[str, int], ...] = ()
    """How many of those must have each role, if its PodGroup says."""
    done: int = 0
    """How many have succeeded, and are already left out of `size`."""


_LISTED = 5
_STATUSES: WorkloadCache[GangStatus] = WorkloadCache()
_IS_BOUND: WorkloadCache[bool] = WorkloadCache()
_TO_START: WorkloadCache[tuple[Pod, ...]] = WorkloadCache()


def gang_status(state: State, key: str) -> GangStatus | None:
    if key not in state.gangs.members:
        return None
    return _STATUSES.get(state, key, on_records(state), lambda: _work_out_status(state, key))


def plan_of(state: State, pod: Pod) -> Reservation | None:
    return state.reservations.live.get(pod.gang.key) if pod.gang else None


def planned_node(state: State, pod: Pod) -> str:
    plan = plan_of(state, pod)
    return plan.status.node_of.get(pod.uid, "") if plan and plan.status.phase is not Phase.EXPIRED else ""


def yet_to_come(state: State, plan: Reservation, row: int) -> list[Pod]:
    """The members that are planned for a node, and do not yet count on it."""
    assignments = state.reservations.on.get(state.nodes.names[row], {}).get(plan.key, ())
    pods = (state.pods.get(uid) for assignment in assignments for uid in assignment.pods)
    return [pod for pod in pods if pod and state.node_pods.row_of(pod.uid) is None]


def starts_singly(state: State, pod: Pod) -> bool:
    """A plan lasts until all its members run. So a gang with running members and no plan has run whole, and takes more.

    It also does while every planned member is bound, since pulling an image may take long.
    """
    if not pod.gang:
        return True
    gang, plan = gang_status(state, pod.gang.key), plan_of(state, pod)
    if gang is None or not gang.running:
        return False
    return plan is None or _IS_BOUND.get(state, gang.key, (plan,), lambda: state.gangs.is_bound(plan))


def members_to_start(state: State, gang: GangStatus) -> tuple[Pod, ...]:
    """The members that must still start together. Empty while some of them are missing."""
    plan = state.reservations.live.get(gang.key)
    return _TO_START.get(state, gang.key, (gang, plan), lambda: _members_to_start(gang, plan))


def _members_to_start(gang: GangStatus, plan: Reservation | None) -> tuple[Pod, ...]:
    planned = plan.status.node_of if plan else {}
    size = gang.size - max(sum(pod.uid in planned for pod in gang.bound) - gang.done, 0)
    if gang.size_error or len(gang.waiting) < size:
        return ()
    candidates = sorted(gang.waiting, key=lambda pod: pod.uid not in planned)
    lacking = Counter(dict(gang.roles)) - _roles(pod for pod in gang.bound if pod.uid in planned)
    if not lacking:
        return tuple(candidates[: max(size, 0)])
    needed, others = [], []
    for pod in candidates:
        if lacking[pod.marks.role] > 0:
            lacking[pod.marks.role] -= 1
            needed.append(pod)
        else:
            others.append(pod)
    if lacking.total():
        return ()
    chosen = {pod.uid for pod in needed + others[: max(size - len(needed), 0)]}
    return tuple(pod for pod in candidates if pod.uid in chosen)


def _roles(pods: Iterable[Pod]) -> Counter[str]:
    return Counter(pod.marks.role for pod in pods)


def _work_out_status(state: State, key: str) -> GangStatus:
    members = sorted(state.gangs.members[key].values(), key=lambda pod: (pod.created, pod.name))
    waiting = tuple(pod for pod in members if not (pod.node or pod.gated or pod.error))
    bound = tuple(pod for pod in members if pod.node and not pod.terminating and not pod.rejected)
    running = tuple(pod for pod in bound if not pod.finished)
    sizes = sorted({_stated_size(state, pod) for pod in waiting or running})
    name = members[0].gang.name if members[0].gang else ""
    size, size_error = max(sizes, default=1), ""
    if 0 in sizes:
        size_error = f"gang {quoted(name)} has no size: its PodGroup or Job does not exist"
    elif len(sizes) > 1:
        size_error = f"the members of gang {quoted(name)} disagree about its size: {', '.join(map(str, sizes[:5]))}"
    elif size > MAX_SIZE:
        size_error = f"gang {quoted(name)} has more members than the limit of {MAX_SIZE}"
    elif waiting and not running:
        size = _still_needed(state, size, waiting, bound)
    group = state.records.pod_group_of(members[0])
    roles = Counter(dict(group.roles if group else ())) - _roles(pod for pod in bound if pod.succeeded and not running)
    return GangStatus(
        key, name, waiting, bound, running, size, size_error, tuple(roles.items()), max(sizes, default=1) - size
    )


def _stated_size(state: State, pod: Pod) -> int:
    gang, owner = pod.gang, pod.controller.uid if pod.controller else ""
    if gang is None:
        return 0
    job = state.all(Job).get(owner)
    if gang.size:
        return gang.size if gang.size != ALL else job.parallelism if job else 0
    sources = (
        state.records.pod_group_of(pod),
        job or state.all(ReplicaSet).get(owner) or state.all(StatefulSet).get(owner),
    )
    return next((source.gang_size for source in sources if source), 0)


def _still_needed(state: State, size: int, waiting: tuple[Pod, ...], finished: tuple[Pod, ...]) -> int:
    """Members that have succeeded are not replaced, so those that follow them may be fewer than the size."""
    lead = waiting[0]
    job = state.all(Job).get(lead.controller.uid) if lead.controller else None
    if job and job.succeeded and lead.gang and lead.gang.has_one_controller:
        return max(min(size, job.completions - job.succeeded), 1)
    succeeded = sum(pod.succeeded for pod in finished)
    replacing = {pod.controller for pod in finished if pod.controller}
    return size - succeeded if succeeded < size and all(pod.controller in replacing for pod in waiting) else size


def is_complete(state: State, gang: GangStatus) -> bool:
    return bool(members_to_start(state, gang))


def quota_in_the_way(state: State, gang: GangStatus) -> Shortage | None:
    """The first quota with no room for the missing members, if those are like the newest."""
    missing = gang.size - len(state.gangs.waiting.get(gang.key, ())) - len(gang.running)
    if gang.size_error or not gang.waiting or missing < 1:
        return None
    return next(iter(quota_shortages(state, gang.waiting[-1], missing)), None)


def what_is_missing(state: State, gang: GangStatus | None, pod: Pod) -> Reason:
    """No count of those that are there: it would change every member's message with each arrival."""
    name = quoted(pod.gang.name if pod.gang else "")
    if gang and gang.size_error:
        return refused_because(Cause.GANG, gang.size_error)
    if gang and is_complete(state, gang):
        return refused_because(Cause.GANG, f"gang {name} is waiting for room for all its members")
    needed = f": {gang.size} pods must exist at once" if gang else ""
    if gang and gang.roles:
        needed += ", with " + ", ".join(f"{count} of task {quoted(role)}" for role, count in gang.roles[:_LISTED])
    if gang and (shortage := quota_in_the_way(state, gang)):
        needed += f", and ResourceQuota {quoted(shortage.quota)} has no room for the rest"
    return refused_because(Cause.GANG, f"gang {name} is waiting for members{needed}")
