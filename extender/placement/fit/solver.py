"""The fit problem: put every chunk on a node with room for it. It knows nothing of the cluster but arrays."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice

import numpy as np

from extender.model.actions import Pause
from extender.placement.steps import Steps, map_in_steps
from extender.state.arrays import Ints, Rows

SEARCH_BUDGET = 1_500_000
"""The bound on a search, in nodes looked at. It keeps one to about a tenth of a second."""
SETS_AT_ONCE = 4
"""A first descent over no more pod sets than this has no pause, so no verb takes its room meanwhile."""
_STEP_COST = 500
_MANY = 1 << 30


@dataclass(frozen=True, slots=True)
class PodSet:
    """Identical chunks."""

    count: int
    demand: Ints
    """What one takes, as resources by nodes. One column stands for all nodes."""
    nodes: Rows
    """The applicable nodes, best first."""
    limit: Ints | None = None
    """The most that each node may take, whatever its room."""
    wanted: Ints | None = None
    """How many would like to return to each node."""

    def capacity(self, free: Ints) -> Ints:
        """How many fit on each of `nodes`."""
        fitting = how_many_fit(free.take(self.nodes, axis=1), self._demand_on(self.nodes))
        return np.minimum(fitting, self.count if self.limit is None else self.limit[self.nodes].clip(0, self.count))

    def take(self, free: Ints, counts: Ints) -> None:
        used = np.flatnonzero(counts)
        free[:, self.nodes[used]] -= self._demand_on(self.nodes[used]) * counts[used]

    def on(self, nodes: Rows) -> "PodSet":
        return PodSet(self.count, self.demand, nodes, self.limit, self.wanted)

    def _demand_on(self, nodes: Rows) -> Ints:
        return self.demand if self.demand.shape[1] == 1 else self.demand[:, nodes]


@dataclass(slots=True)
class SearchBudget:
    left: int = SEARCH_BUDGET

    def spend(self, nodes: int) -> bool:
        self.left -= nodes + _STEP_COST
        return self.left > 0


@dataclass(frozen=True, slots=True)
class Solution:
    nodes: list[Rows] = field(default_factory=list)
    """For each set of identical chunks, a node for each chunk. Empty if there is no complete solution."""
    gave_up: bool = False
    """Whether the search ended at its bound, so that a solution may exist after all."""
    is_partial: bool = False
    """Whether the search does not try every way, so that its failure proves nothing."""
    breach: str = ""
    """Set if there are nodes, but a team's limit forbids them. It is what follows the work's name in a message."""


def how_many_fit(free: Ints, demand: Ints) -> Ints:
    """How many times the demand fits in each column of room."""
    if demand.shape[1] == 1:
        asked = demand[:, 0].nonzero()[0]
        return np.maximum((free[asked] // demand[asked]).min(axis=0, initial=_MANY), 0)
    return np.where(demand > 0, np.maximum(free, 0) // np.maximum(demand, 1), _MANY).min(axis=0, initial=_MANY)


def is_valid(free: Ints, pod_sets: Sequence[PodSet], nodes: Sequence[Rows]) -> bool:
    """Whether all chunks are mapped, to applicable nodes that hold them."""
    left = free.copy()
    for pod_set, chosen in zip(pod_sets, nodes, strict=False):
        counts = np.bincount(chosen, minlength=free.shape[1])[pod_set.nodes]
        if counts.sum() != len(chosen) or (counts > pod_set.capacity(left)).any():
            return False
        pod_set.take(left, counts)
    return [len(chosen) for chosen in nodes] == [pod_set.count for pod_set in pod_sets]


def find_solution(
    free: Ints, pod_sets: Sequence[PodSet], domains: Ints | None = None, budget: SearchBudget | None = None
) -> Steps[Solution]:
    """With `domains`, all chunks share one. Domain 0 is that of nodes without the label."""
    budget = budget or SearchBudget()
    if domains is None:
        nodes = yield from _search(free, pod_sets, budget)
        return Solution(nodes, gave_up=not nodes and budget.left <= 0)
    for domain in _promising_domains(free, pod_sets, domains):
        inside = domains == domain
        narrowed = [pod_set.on(pod_set.nodes[inside[pod_set.nodes]]) for pod_set in pod_sets]
        if nodes := (yield from _search(free, narrowed, budget)):
            return Solution(nodes)
        if budget.left <= 0:
            break
        yield Pause()
    return Solution(gave_up=budget.left <= 0)


def search_plainly(
    free: Ints, pod_sets: Sequence[PodSet], budget: SearchBudget, _: Sequence[Rows]
) -> Steps[list[Rows]]:
    """A node for each chunk, or nothing. A pod set may have no chunks."""
    found = iter((yield from _search(free, [each for each in pod_sets if each.count], budget)))
    nodes = [next(found, None) if each.count else each.nodes[:0] for each in pod_sets]
    return [] if any(each is None for each in nodes) else [each for each in nodes if each is not None]


def _promising_domains(free: Ints, pod_sets: Sequence[PodSet], domains: Ints) -> list[int]:
    """Those that hold each pod set by itself, in the order of their best nodes."""
    enough = np.arange(domains.max(initial=0) + 1) > 0
    for pod_set in pod_sets:
        enough &= np.bincount(domains[pod_set.nodes], pod_set.capacity(free), len(enough)) >= pod_set.count
    in_order = domains[pod_sets[0].nodes[pod_sets[0].capacity(free) > 0]]
    return list(dict.fromkeys(in_order[enough[in_order]].tolist()))


def _search(free: Ints, pod_sets: Sequence[PodSet], budget: SearchBudget) -> Steps[list[Rows]]:
    """Depth first, from the chunks with the least choice. The first descent is greedy, and is all that most need."""
    if len(pod_sets) == 1:
        # Identical chunks never need a step back.
        budget.spend(len(pod_sets[0].nodes))
        return [np.repeat(pod_sets[0].nodes, counts) for counts in islice(_spreads(pod_sets[0], free), 1)]
    slack = yield from map_in_steps(
        lambda pod_set: pod_set.capacity(free).sum() / pod_set.count, pod_sets, SETS_AT_ONCE
    )
    if min(slack) < 1:
        budget.spend(len(pod_sets[0].nodes))
        return []
    order = sorted(range(len(pod_sets)), key=slack.__getitem__)
    left = free.copy()
    options = [_spreads(pod_sets[order[0]], left)]
    taken: list[Ints] = []
    stepped_back = False
    while options:
        pod_set = pod_sets[order[len(options) - 1]]
        if len(taken) == len(options):
            pod_set.take(left, -taken.pop())
        if stepped_back and not budget.spend(len(pod_set.nodes)):
            return []
        if stepped_back or len(taken) >= SETS_AT_ONCE:
            yield Pause()
        counts = next(options[-1], None)
        if counts is None:
            options.pop()
            stepped_back = True
            continue
        pod_set.take(left, counts)
        taken.append(counts)
        if len(taken) == len(pod_sets):
            found = dict(zip(order, taken, strict=True))
            return [np.repeat(pod_set.nodes, found[index]) for index, pod_set in enumerate(pod_sets)]
        options.append(_spreads(pod_sets[order[len(taken)]], left))
    return []


def _spreads(pod_set: PodSet, free: Ints) -> Iterator[Ints]:
    """Every way to spread identical chunks over their nodes, best first."""
    capacity = pod_set.capacity(free)
    if capacity.sum() < pod_set.count:
        return
    if pod_set.wanted is not None:
        returning = _fill(np.minimum(pod_set.wanted[pod_set.nodes], capacity), pod_set.count)
        yield returning + _fill(capacity - returning, pod_set.count - int(returning.sum()))
    counts = _fill(capacity, pod_set.count)
    while True:
        yield counts
        # Move one chunk on from the last node that has spare capacity behind it, and pack the rest again.
        spare = capacity - counts
        movable = np.flatnonzero((counts > 0) & (spare.sum() > spare.cumsum()))
        if not len(movable):
            return
        counts, beyond = counts.copy(), movable[-1] + 1
        counts[beyond - 1] -= 1
        counts[beyond:] = _fill(capacity[beyond:], int(counts[beyond:].sum()) + 1)


def _fill(capacity: Ints, count: int) -> Ints:
    """Fill each node in turn until `count` are placed."""
    return np.minimum(capacity, np.maximum(count - (capacity.cumsum() - capacity), 0))
