"""A workload: waiting pods that start together. It is a gang's members, or one pod."""

import zlib
from collections import Counter
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from extender.model.pod import Pod
from extender.model.resources import Resources, resources
from extender.placement.queries.maintenance import maintenance_schedule
from extender.state.arrays import Rows
from extender.state.cluster import State
from extender.state.memo import Memo


@dataclass(slots=True)
class SearchCache:
    """The circumstances of a workload's last search of each kind, and what came of it."""

    hold: tuple[Hashable, Rows] | None = None
    """With the nodes that it could use."""
    crowded_out: Hashable = None
    """Set if it could hold no node, although it may fit some day."""
    plan: tuple[Hashable, str] = (None, "")
    """With what to tell its first pod. Only a search that failed is kept."""


@dataclass(frozen=True)
class Workload:
    members: tuple[Pod, ...]
    gang: str = ""
    """The gang's key, if they need a plan."""
    memo: Memo = field(default_factory=lambda: Memo(4), compare=False)
    last: SearchCache = field(default_factory=SearchCache, compare=False)

    @property
    def first(self) -> Pod:
        return self.members[0]

    @cached_property
    def priority(self) -> int:
        return min(pod.priority for pod in self.members)

    @cached_property
    def requests(self) -> Resources:
        """Of all its members together."""
        total: Counter[str] = Counter()
        for requests, count in Counter(pod.requests for pod in self.members).items():
            total.update({name: amount * count for name, amount in requests})
        return resources(total)

    def exceeds(self, totals: Mapping[str, float]) -> bool:
        return any(amount > totals.get(name, 0) for name, amount in self.requests)

    def seniority(self, state: State) -> tuple[int, int, bool, str]:
        """By priority, then age. A gang is as old as its youngest member. Within one second, a holder stays ahead."""
        return -self.priority, self.members[-1].created, self.hold_key not in state.reservations.live, self.first.path

    @cached_property
    def equivalence_key(self) -> Hashable:
        return self.gang or self.first.equivalence_key

    @property
    def unschedulable_since(self) -> int | None:
        return self.members[-1].created if self.gang else self.first.unschedulable_since

    @cached_property
    def hold_key(self) -> str:
        digest = zlib.crc32(self.first.uid.encode())
        return f"{self.first.namespace}/berth-hold-{self.first.name[:200].rstrip('.-')}-{digest:08x}"

    def run_time(self, state: State) -> int:
        return self.memo.get(("run", state.records_version), lambda: max(map(state.profiles.run_time, self.members)))

    def is_waiting(self, state: State) -> bool:
        """Whether it still is, since events come between the steps of a pass."""
        if not self.gang:
            return self.first.uid in state.unschedulable
        return self.uids <= state.gangs.waiting.get(self.gang, set())

    @cached_property
    def uids(self) -> frozenset[str]:
        return frozenset(pod.uid for pod in self.members)


def search_inputs(state: State, workload: Workload, now: int) -> Hashable:
    """While they stay equal, time alone gives the workload no room and no earlier start.

    Maintenance and dropped nodes depend on the time itself, so with either they equal nothing else.
    """
    troubled = state.attempts.keys() & workload.uids
    if not maintenance_schedule(state, now).is_clear or any(state.attempts[uid].node_backoffs for uid in troubled):
        return object()
    is_reported = any(state.attempts[uid].reported for uid in troubled)
    return (
        state.profiles.at(now).version,
        state.nodes.version,
        state.records_version,
        state.reservations.awaited,
        is_reported,
    )
