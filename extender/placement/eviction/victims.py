"""Choosing whom to evict from one node."""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from functools import cached_property, lru_cache
from itertools import combinations, filterfalse

import numpy as np

from extender.model.pod import EXIT_MARGIN, LONGEST_GRACE, Pod
from extender.model.records import DisruptionBudget
from extender.model.resources import Resources
from extender.model.times import FOREVER, after
from extender.placement.eviction.budgets import budgets_allow, within_budgets
from extender.placement.queries.pod_rules import is_anchor
from extender.placement.queries.visibility import Rights
from extender.state.arrays import Ints
from extender.state.cluster import State
from extender.state.pod_ends import STAYS, Step, owners_end

_MOST_COMBINATIONS = 2000
_FOR_A_SLOW_EXIT = 256


def requests_of(pods: Iterable[Pod]) -> Counter[str]:
    total: Counter[str] = Counter()
    for pod in pods:
        total.update(dict(pod.requests))
    return total


class Site:
    """One node as it is now, seen by pods with these rights. It must not be kept across a pause."""

    def __init__(self, state: State, row: int, rights: Rights, now: int, going: Collection[str] = ()) -> None:
        """`going` are the UIDs of victims that have been chosen already."""
        self._state, self._name, self._rights, self._now = state, state.nodes.names[row], rights, now
        self._profile, self._pods = state.profiles.at(now)[row], state.node_pods.on(row)
        self.leaving = [pod for pod in self._pods if self._is_waited_for(pod) or pod.uid in going]
        self._pods = [pod for pod in self._pods if pod.uid not in going and not self._is_needed(pod)]
        self.free = state.nodes.free_on(row)
        """Once those that are leaving have gone. It may be negative."""
        self.free.update(requests_of(self.leaving))

    def victims(
        self, asked: Mapping[str, int], spent: Counter[DisruptionBudget] | None = None, *, despite_budgets: bool = False
    ) -> list[Pod] | None:
        """The fewest that make this much room. None if nobody who may go would do.

        `spent` is what victims on other nodes take of the disruption budgets.
        """
        lacking = tuple((name, amount - self.free[name]) for name, amount in asked.items() if amount > self.free[name])
        if not lacking:
            return []
        for candidates in self._resorts:
            chosen = _fewest(candidates, lacking)
            if chosen and not despite_budgets and not budgets_allow(self._state, chosen, spent):
                chosen = _fewest(self._rationed(candidates, lacking[0][0], spent), lacking)
            if chosen:
                return chosen
        return None

    def harm(self, victims: list[Pod]) -> int:
        """Their number, but one that may take very long to exit counts as many."""
        return len(victims) + _FOR_A_SLOW_EXIT * any(map(self._is_slow, victims))

    def _is_slow(self, pod: Pod) -> bool:
        return pod.grace > LONGEST_GRACE and not self._rights.is_booked

    def step_of(self, pod: Pod) -> Step:
        return self._profile.pod_ends.get(pod.uid, STAYS).step

    @cached_property
    def _resorts(self) -> list[list[Pod]]:
        """Ever wider sets of candidates. Preemption is the last resort, and breaking another gang the very last."""
        evictable = self.evictable()
        quick, lower = list(filterfalse(self._is_slow, evictable)), self.preemptible()
        resorts = [quick, evictable, evictable + [pod for pod in lower if not pod.gang], evictable + lower]
        return list({len(candidates): candidates for candidates in resorts}.values())

    def going(self) -> list[Pod]:
        """Those that are leaving, and any that an eviction has given a long grace period."""
        slow = (pod for pod in self._pods if pod.evicted and self._now < pod.outstays_at)
        return list({pod.uid: pod for pod in (*self.leaving, *slow)}.values())

    def ending(self) -> list[Pod]:
        """Those that go by themselves at a known time."""
        ends = self._profile.pod_ends
        timed = (pod for pod in self._pods if pod.uid in ends and ends[pod.uid].step < Step.OVERDUE)
        return [pod for pod in timed if ends[pod.uid].time < FOREVER]

    def evictable(self) -> list[Pod]:
        """The overdue and interruptible pods that may go, the least harmful first."""
        found = filter(self._is_evictable, self._pods)
        return sorted(found, key=lambda pod: (self.step_of(pod), pod.priority, -pod.started, pod.uid))

    def preemptible(self) -> list[Pod]:
        """The pods that may go only for their lower priority, the least harmful first."""
        found = [
            pod
            for pod in self._pods
            if pod.node and pod.priority < self._rights.preempts_below and self.step_of(pod) is Step.ENDS
            if not (
                pod.ignores_reservations
                or pod.uid in self._profile.charged_to
                or pod.uid in self._state.evictions.refused
            )
            if self._rights.spares.isdisjoint(pod.kin)
        ]
        return sorted(found, key=lambda pod: (pod.gang is not None, pod.priority, -pod.started, pod.uid))

    def _is_needed(self, pod: Pod) -> bool:
        return any(is_anchor(self._state, terms, pod) for terms in self._rights.needs)

    def _is_waited_for(self, pod: Pod) -> bool:
        if self._rights.is_booked:
            return self.step_of(pod) in (Step.LEAVES, Step.CLEARING) and not self._dawdles(pod)
        return self.step_of(pod) is Step.CLEARING

    def _is_evictable(self, pod: Pod) -> bool:
        if pod.terminating:
            return self._rights.is_booked and self._dawdles(pod)
        is_within_reach = pod.priority <= self._rights.may_evict and self._rights.spares.isdisjoint(pod.kin)
        return bool(pod.node) and self.step_of(pod) >= Step.OVERDUE and is_within_reach

    def _dawdles(self, pod: Pod) -> bool:
        """Whether a pod with no right to booked room takes too long to terminate. An eviction shortens that."""
        state, now = self._state, self._now
        if (pod.deleted_by or 0) <= now + LONGEST_GRACE + EXIT_MARGIN or pod.ignores_reservations:
            return False
        if pod.uid in state.evictions.refused or pod.uid in state.evictions.asked:
            return False
        reservations = state.reservations.on_node(self._name)
        own = [
            reservation
            for reservation in reservations
            if reservation.selects(pod) and reservation.has_begun(now) and pod.started < reservation.status.end
        ]
        own_end = after(pod.started, state.run_time(pod))
        end = max((owners_end(pod, own_end, reservation) for reservation in own), default=own_end)
        return end <= now or (pod.is_interruptible and not own)

    def _rationed(self, candidates: list[Pod], resource: str, spent: Counter[DisruptionBudget] | None) -> list[Pod]:
        """As many as the budgets allow. Each budget is spent on those that free the most."""
        largest_first = sorted(candidates, key=lambda pod: -dict(pod.requests).get(resource, 0))
        allowed = {pod.uid for pod in within_budgets(self._state, largest_first, Counter(spent))}
        return [pod for pod in candidates if pod.uid in allowed]


def _fewest(candidates: list[Pod], lacking: Resources) -> list[Pod]:
    return [candidates[index] for index in fewest(tuple(pod.requests for pod in candidates), lacking)]


@lru_cache(maxsize=1024)
def fewest(candidates: tuple[Resources, ...], lacking: Resources) -> tuple[int, ...]:
    """Indexes of the fewest candidates that free what is lacking, preferring earlier ones. Empty if all would not."""
    needed = np.array([amount for _, amount in lacking])
    frees = np.array([[each.get(name, 0) for name, _ in lacking] for each in map(dict, candidates)], dtype=np.int64)
    frees = frees.reshape(-1, len(needed))
    if (frees.sum(axis=0) < needed).any():
        return ()
    chosen = _greedy(frees, needed)
    for size in range(1, len(chosen) + 1):
        if math.comb(len(candidates), size) > _MOST_COMBINATIONS:
            break
        sets = np.array(list(combinations(range(len(candidates)), size)))
        if (enough := (frees[sets].sum(axis=1) >= needed).all(axis=1)).any():
            return tuple(sets[enough.argmax()].tolist())
    return tuple(chosen)


def _greedy(frees: Ints, needed: Ints) -> list[int]:
    chosen: list[int] = []
    while (left := needed - frees[chosen].sum(axis=0)).max() > 0:
        gains = (np.minimum(frees, left.clip(0)) / needed).sum(axis=1)
        gains[chosen] = -1
        chosen.append(int(gains.argmax()))
    for index in list(chosen):
        others = [other for other in chosen if other != index]
        if (frees[others].sum(axis=0) >= needed).all():
            chosen = others
    return chosen
