"""A workload: waiting pods that start together. It is a gang's members, or one pod."""

import zlib
from collections import Counter
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from functools import cached_property

from extender.model.pod import Pod
from extender.model.resources import Resources, resources
from extender.placement.queries.caches import WorkloadCache, on_nodes, on_profiles, on_records
from extender.placement.queries.gangs import GangStatus, gang_status, members_to_start, starts_singly
from extender.placement.queries.maintenance import maintenance_schedule
from extender.state.cluster import State


@dataclass(frozen=True, eq=False)
class Workload:
    members: tuple[Pod, ...]
    gang: str = ""
    """The gang's key, if they need a plan."""

    @property
    def key(self) -> str:
        return self.gang or self.first.uid

    @property
    def first(self) -> Pod:
        return self.members[0]

    @cached_property
    def priority(self) -> int:
        return min(pod.priority for pod in self.members)

    @cached_property
    def is_interruptible(self) -> bool:
        return all(pod.is_interruptible for pod in self.members)

    @cached_property
    def requests(self) -> Resources:
        """Of all its members together."""
        total: Counter[str] = Counter()
        for requests, count in Counter(pod.requests for pod in self.members).items():
            total.update({name: amount * count for name, amount in requests})
        return resources(total)

    def exceeds(self, totals: Mapping[str, float]) -> bool:
        return any(amount > totals.get(name, 0) for name, amount in self.requests)

    @cached_property
    def equivalence_key(self) -> Hashable:
        return self.gang or self.first.equivalence_key

    @property
    def unschedulable_since(self) -> int | None:
        return self.members[-1].created if self.gang else self.first.unschedulable_since

    @cached_property
    def seniority(self) -> tuple[int, int, str]:
        """Within its team: by priority, then age. A gang is as old as its youngest member."""
        return -self.priority, self.members[-1].created, self.first.path

    @cached_property
    def hold_key(self) -> str:
        digest = zlib.crc32(self.first.uid.encode())
        return f"{self.first.namespace}/berth-hold-{self.first.name[:200].rstrip('.-')}-{digest:08x}"

    def run_time(self, state: State) -> int:
        if not self.gang:
            return state.run_time(self.first)
        return _RUN_TIMES.get(
            state, self.gang, (self, state.tenants.version), lambda: max(map(state.run_time, self.members))
        )

    def is_waiting(self, state: State) -> bool:
        """Whether it still is, since events come between the steps of a pass."""
        if not self.gang:
            return self.first.uid in state.unschedulable
        return self.uids <= state.gangs.waiting.get(self.gang, set())

    @cached_property
    def uids(self) -> frozenset[str]:
        return frozenset(pod.uid for pod in self.members)


_WORKLOADS: WorkloadCache[Workload] = WorkloadCache()
_RUN_TIMES: WorkloadCache[int] = WorkloadCache()


def single(state: State, pod: Pod) -> Workload:
    return _WORKLOADS.get(state, pod.uid, (pod,), lambda: Workload((pod,)))


def whole_gang(state: State, gang: GangStatus) -> Workload | None:
    """None while it lacks members."""
    members = members_to_start(state, gang)
    return _WORKLOADS.get(state, gang.key, (members,), lambda: Workload(members, gang.key)) if members else None


def workload_of(state: State, pod: Pod) -> Workload | None:
    """What a waiting pod starts with. None while its gang lacks members."""
    gang = gang_status(state, pod.gang.key) if pod.gang else None
    return single(state, pod) if gang is None or pod.error or starts_singly(state, pod) else whole_gang(state, gang)


def search_inputs(state: State, workload: Workload, now: int) -> object:
    """While they stay equal, time alone gives the workload no room and no earlier start.

    Maintenance and back-offs depend on the time itself, so with either they equal nothing else.
    """
    attempts = [state.attempts[uid] for uid in state.attempts.keys() & workload.uids]
    if not maintenance_schedule(state, now).is_clear or any(each.node_backoffs for each in attempts):
        return object()
    state.profiles.at(now)
    versions = on_profiles(state), on_nodes(state), on_records(state)
    is_reported = any(each.reported for each in attempts)
    return (
        versions,
        workload,
        workload.run_time(state),
        state.reservations.awaited,
        is_reported,
        state.gangs.is_in_doubt(workload.gang),
        state.contest.limit_holds.get(state.tenants.of(workload.first.namespace).name),
    )
