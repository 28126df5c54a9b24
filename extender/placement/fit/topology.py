"""Fitting a gang's chunks level by level: first a domain, then the levels inside it, and last the nodes."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from extender.model.actions import Pause
from extender.placement.fit.domain_limits import ration
from extender.placement.fit.solver import SEARCH_BUDGET, PodSet, SearchBudget, Solution
from extender.placement.queries.topology import Slice
from extender.placement.steps import Steps
from extender.state.arrays import Floats, Ints, Mask, Rows, Scores

Search = Callable[[Ints, Sequence[PodSet], SearchBudget, Sequence[Rows]], Steps[list[Rows]]]
"""From the room, the pod sets, a budget and each pod set's nodes so far, to their further nodes."""

_STEPS_AT_ONCE = 5
_ONE_BY_ONE = 4
"""A soft level widens by one domain this many times, and then ever faster."""


class Tier(NamedTuple):
    """One level, as arrays."""

    domains: Ints
    hard: bool
    slices: list[list[Slice]]
    """Of each chunk of each pod set."""
    is_sized: bool


class _Chunk(NamedTuple):
    pod_set: int
    number: int


class TieredFit:
    """With `costs`, which each pod set has for each node, the cheapest domain is best. Without, the fullest is."""

    def __init__(
        self,
        free: Ints,
        pod_sets: Sequence[PodSet],
        tiers: Sequence[Tier],
        search: Search,
        costs: list[Scores] | None,
        budget: SearchBudget,
    ) -> None:
        self._free, self._pod_sets, self._tiers, self._search, self._costs = free.copy(), pod_sets, tiers, search, costs
        self._rows = [np.full(pod_set.count, -1) for pod_set in pod_sets]
        self._steps, self._budget = 0, budget

    def solve(self) -> Steps[Solution]:
        chunks = [_Chunk(index, number) for index, each in enumerate(self._pod_sets) for number in range(each.count)]
        if (yield from self._fit(chunks, 0, [each.nodes for each in self._pod_sets])):
            return Solution(self._rows)
        return Solution(gave_up=self._budget.left <= 0, is_partial=any(map(self._may_miss, self._tiers)))

    def _may_miss(self, tier: Tier) -> bool:
        """A slice that has its domain is never moved. That loses nothing if all are alike, but for one short one."""
        sizes = sorted(Counter(part for slices in tier.slices for part in slices).values())
        return tier.hard and len(sizes) > 1 and (len(self._pod_sets) > 1 or sizes[1] < sizes[-1])

    def _fit(self, chunks: list[_Chunk], depth: int, nodes: list[Rows]) -> Steps[bool]:
        """Place all of the chunks on these nodes, or none."""
        if depth == len(self._tiers):
            return (yield from self._on_nodes(chunks, nodes))
        slices: defaultdict[Slice, list[_Chunk]] = defaultdict(list)
        for chunk in chunks:
            slices[self._tiers[depth].slices[chunk.pod_set][chunk.number]].append(chunk)
        for _, members in sorted(slices.items(), key=lambda each: (-len(each[1]), each[0])):
            if not (yield from self._together(members, depth, nodes)):
                self._undo(chunks)
                return False
        return True

    def _together(self, chunks: list[_Chunk], depth: int, nodes: list[Rows]) -> Steps[bool]:
        tier = self._tiers[depth]
        for domains in self._choices(self._rest(chunks, nodes), depth):
            if (steps := self._steps + 1) % _STEPS_AT_ONCE == 0:
                yield Pause()
            self._steps, left = steps, self._budget.left
            if (yield from self._fit(chunks, depth + 1, [rows[domains[tier.domains[rows]]] for rows in nodes])):
                self._budget.left = left  # only failures count, or many slices would use the budget up
                return True
            if not self._budget.spend(0):
                break
        if tier.hard:
            return False
        if not depth:
            self._budget.left = max(self._budget.left, SEARCH_BUDGET // 4)
        return (yield from self._fit(chunks, depth + 1, nodes))

    def _choices(self, pod_sets: list[PodSet], depth: int) -> Iterator[Mask]:
        """Each domain that may hold the chunks alone, best first. For a soft level, then ever more together."""
        tier = self._tiers[depth]
        size = int(tier.domains.max(initial=0)) + 1
        needed = [index for index, each in enumerate(pod_sets) if each.count]
        capacity = {index: pod_sets[index].capacity(self._free) for index in needed}
        rooms = np.array([np.bincount(tier.domains[pod_sets[i].nodes], capacity[i], size) for i in needed], np.int64)
        rooms[:, 0] = 0
        counts = np.array([[pod_sets[index].count] for index in needed])
        scarcest = int((rooms.sum(axis=1) / counts[:, 0]).argmin())
        keys = self._keys(pod_sets[needed[scarcest]], needed[scarcest], capacity[needed[scarcest]], depth)
        order = np.lexsort(keys)
        for domain in order[np.logical_and.reduce(rooms[:, order] >= counts)]:
            yield np.arange(size) == domain
        if not tier.hard:
            yield from _few_domains(rooms, counts, scarcest)

    def _keys(self, pod_set: PodSet, index: int, capacity: Ints, depth: int) -> list[Scores]:
        """For each domain, the weightiest last."""
        tier = self._tiers[depth]
        size, codes = int(tier.domains.max(initial=0)) + 1, tier.domains[pod_set.nodes]
        best_node = np.full(size, len(codes))
        np.minimum.at(best_node, codes[capacity > 0], np.flatnonzero(capacity))
        if self._costs:
            taken = ration(capacity, codes, np.full(size, pod_set.count))
            return [best_node, np.bincount(codes, taken * np.where(taken, self._costs[index][pod_set.nodes], 0), size)]
        # How many a node takes is cut off at the count, and would make all large domains look alike.
        room = np.bincount(codes, self._pod_sets[index].on(pod_set.nodes).capacity(self._free), size)
        keys: list[Scores] = [best_node, room]
        for inner in reversed(self._tiers[depth + 1 :]):
            if not inner.hard and not inner.is_sized:
                keys.append(_spans(codes, inner.domains[pod_set.nodes], capacity, pod_set.count, size))
        if pod_set.wanted is not None:
            keys.append(-np.bincount(codes, np.minimum(pod_set.wanted[pod_set.nodes], capacity), size))
        return keys

    def _rest(self, chunks: list[_Chunk], nodes: list[Rows]) -> list[PodSet]:
        """These chunks as pod sets, beside those that are placed."""
        counts = np.bincount([chunk.pod_set for chunk in chunks], minlength=len(nodes)).tolist()
        found = []
        for pod_set, count, rows, placed in zip(self._pod_sets, counts, nodes, self._placed(), strict=True):
            limit = pod_set.limit
            if limit is not None:
                limit = limit - np.bincount(placed, minlength=len(limit))
            found.append(replace(pod_set, count=count, nodes=rows, limit=limit))
        return found

    def _placed(self) -> list[Rows]:
        return [rows[rows >= 0] for rows in self._rows]

    def _on_nodes(self, chunks: list[_Chunk], nodes: list[Rows]) -> Steps[bool]:
        found = yield from self._search(self._free, self._rest(chunks, nodes), self._budget, self._placed())
        for index, rows in enumerate(found):
            self._rows[index][[chunk.number for chunk in chunks if chunk.pod_set == index]] = rows
            np.subtract.at(self._free.T, rows, self._pod_sets[index].demand[:, 0])
        return bool(found)

    def _undo(self, chunks: list[_Chunk]) -> None:
        for index, number in chunks:
            if (row := self._rows[index][number]) >= 0:
                self._free[:, row] += self._pod_sets[index].demand[:, 0]
                self._rows[index][number] = -1


def _few_domains(rooms: Ints, counts: Ints, scarcest: int) -> Iterator[Mask]:
    """The roomiest that hold the chunks together, but the last of them the fullest that will do. Then more."""
    order = np.argsort(-rooms[scarcest], kind="stable")
    order = order[rooms[:, order].any(axis=0)]
    enough = (rooms[:, order].cumsum(axis=1) >= counts).all(axis=0)
    if not enough.any():
        return
    codes, least = np.arange(rooms.shape[1]), max(int(enough.argmax()), 1)
    lacking = counts - rooms[:, order[:least]].sum(axis=1, keepdims=True)
    closing = order[least:][(rooms[:, order[least:]] >= lacking).all(axis=0)]
    yield np.isin(codes, np.append(order[:least], closing[-1:]))
    more = 1
    while least + more < len(order):
        yield np.isin(codes, order[: least + more])
        more += 1 if more < _ONE_BY_ONE else more


def _spans(outer: Ints, inner: Ints, capacity: Ints, count: int, size: int) -> Floats:
    """For each outer domain, how few of its inner ones hold so many."""
    rooms = np.bincount(inner, capacity, 1).astype(np.int64)
    parents = np.zeros(len(rooms), dtype=np.int64)
    parents[inner] = outer
    order = np.argsort(-rooms, kind="stable")
    return np.bincount(parents[order], ration(rooms[order], parents[order], np.full(size, count)) > 0, size).astype(
        float
    )
