"""The mapping problem: put every chunk on a node with room for it. It knows nothing of the cluster but arrays."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice

import numpy as np

from extender.model.actions import Pause
from extender.placement.steps import Sliced, map_in_slices
from extender.state.arrays import Ints, Rows

EFFORT = 1_500_000
"""The bound on a search, in nodes looked at. It keeps one to about a tenth of a second."""
SETS_AT_ONCE = 4
"""A first descent over no more sets of chunks than this has no pause, so no verb takes its room meanwhile."""
_STEP_COST = 500
_MANY = 1 << 30


@dataclass(frozen=True, slots=True)
class Chunks:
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

    def capacity(self, room: Ints) -> Ints:
        """How many fit on each of `nodes`."""
        fitting = copies(room.take(self.nodes, axis=1), self._demand_on(self.nodes))
        return np.minimum(fitting, self.count if self.limit is None else self.limit[self.nodes].clip(0, self.count))

    def take(self, room: Ints, counts: Ints) -> None:
        used = np.flatnonzero(counts)
        room[:, self.nodes[used]] -= self._demand_on(self.nodes[used]) * counts[used]

    def on(self, nodes: Rows) -> "Chunks":
        return Chunks(self.count, self.demand, nodes, self.limit, self.wanted)

    def _demand_on(self, nodes: Rows) -> Ints:
        return self.demand if self.demand.shape[1] == 1 else self.demand[:, nodes]


@dataclass(slots=True)
class Effort:
    left: int = EFFORT

    def spend(self, nodes: int) -> bool:
        self.left -= nodes + _STEP_COST
        return self.left > 0


@dataclass(frozen=True, slots=True)
class Topology:
    """All chunks share one domain. Domain 0 is that of nodes without the label."""

    domains: Ints
    hard: bool = True


@dataclass(frozen=True, slots=True)
class Mapping:
    nodes: list[Rows] = field(default_factory=list)
    """For each set of identical chunks, a node for each chunk. Empty if there is no complete mapping."""
    gave_up: bool = False
    """Whether the search ended at its bound, so that a mapping may exist after all."""


def copies(room: Ints, demand: Ints) -> Ints:
    """How many times the demand fits in each column of room."""
    if demand.shape[1] == 1:
        asked = demand[:, 0].nonzero()[0]
        return np.maximum((room[asked] // demand[asked]).min(axis=0, initial=_MANY), 0)
    return np.where(demand > 0, np.maximum(room, 0) // np.maximum(demand, 1), _MANY).min(axis=0, initial=_MANY)


def is_valid(room: Ints, problem: Sequence[Chunks], nodes: Sequence[Rows], *, complete: bool = True) -> bool:
    """Whether the chunks mapped so far are on applicable nodes that hold them and, if asked, are all of them."""
    left = room.copy()
    for chunks, chosen in zip(problem, nodes, strict=False):
        counts = np.bincount(chosen, minlength=room.shape[1])[chunks.nodes]
        if counts.sum() != len(chosen) or len(chosen) > chunks.count or (counts > chunks.capacity(left)).any():
            return False
        chunks.take(left, counts)
    return not complete or [len(chosen) for chosen in nodes] == [chunks.count for chunks in problem]


def find_mapping(
    room: Ints, problem: Sequence[Chunks], topology: Topology | None = None, effort: Effort | None = None
) -> Sliced[Mapping]:
    effort = effort or Effort()
    if topology:
        for domain in _promising_domains(room, problem, topology.domains):
            inside = topology.domains == domain
            narrowed = [chunks.on(chunks.nodes[inside[chunks.nodes]]) for chunks in problem]
            if nodes := (yield from _search(room, narrowed, effort)):
                return Mapping(nodes)
            if effort.left <= 0:
                break
            yield Pause()
        if topology.hard:
            return Mapping(gave_up=effort.left <= 0)
        problem = [_by_domain(room, chunks, topology.domains) for chunks in problem]
        effort.left = max(effort.left, EFFORT // 4)
    nodes = yield from _search(room, problem, effort)
    return Mapping(nodes, gave_up=not nodes and effort.left <= 0)


def _promising_domains(room: Ints, problem: Sequence[Chunks], domains: Ints) -> list[int]:
    """Those that hold each set of chunks by itself, in the order of their best nodes."""
    enough = np.arange(domains.max(initial=0) + 1) > 0
    for chunks in problem:
        enough &= np.bincount(domains[chunks.nodes], chunks.capacity(room), len(enough)) >= chunks.count
    in_order = domains[problem[0].nodes[problem[0].capacity(room) > 0]]
    return list(dict.fromkeys(in_order[enough[in_order]].tolist()))


def _by_domain(room: Ints, chunks: Chunks, domains: Ints) -> Chunks:
    """Fill the roomiest domains first, so as to span few."""
    codes = domains[chunks.nodes]
    roominess = np.bincount(codes, chunks.capacity(room))[codes] * (codes > 0)
    return chunks.on(chunks.nodes[np.lexsort([codes, -roominess])])


def _search(room: Ints, problem: Sequence[Chunks], effort: Effort) -> Sliced[list[Rows]]:
    """Depth first, from the chunks with the least choice. The first descent is greedy, and is all that most need."""
    if len(problem) == 1:
        # Identical chunks never need a step back.
        effort.spend(len(problem[0].nodes))
        return [np.repeat(problem[0].nodes, counts) for counts in islice(_spreads(problem[0], room), 1)]
    slack = yield from map_in_slices(lambda chunks: chunks.capacity(room).sum() / chunks.count, problem, SETS_AT_ONCE)
    if min(slack) < 1:
        effort.spend(len(problem[0].nodes))
        return []
    order = sorted(range(len(problem)), key=slack.__getitem__)
    left = room.copy()
    options = [_spreads(problem[order[0]], left)]
    taken: list[Ints] = []
    stepped_back = False
    while options:
        chunks = problem[order[len(options) - 1]]
        if len(taken) == len(options):
            chunks.take(left, -taken.pop())
        if stepped_back and not effort.spend(len(chunks.nodes)):
            return []
        if stepped_back or len(taken) >= SETS_AT_ONCE:
            yield Pause()
        counts = next(options[-1], None)
        if counts is None:
            options.pop()
            stepped_back = True
            continue
        chunks.take(left, counts)
        taken.append(counts)
        if len(taken) == len(problem):
            found = dict(zip(order, taken, strict=True))
            return [np.repeat(chunks.nodes, found[index]) for index, chunks in enumerate(problem)]
        options.append(_spreads(problem[order[len(taken)]], left))
    return []


def _spreads(chunks: Chunks, room: Ints) -> Iterator[Ints]:
    """Every way to spread identical chunks over their nodes, best first."""
    capacity = chunks.capacity(room)
    if capacity.sum() < chunks.count:
        return
    if chunks.wanted is not None:
        returning = _fill(np.minimum(chunks.wanted[chunks.nodes], capacity), chunks.count)
        yield returning + _fill(capacity - returning, chunks.count - int(returning.sum()))
    counts = _fill(capacity, chunks.count)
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
