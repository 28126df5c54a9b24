"""Fitting a claim on the timeline: at a given start, or at the earliest one."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from extender.model.actions import Action, Pause
from extender.model.claim import Share
from extender.model.resources import Resources
from extender.model.times import FOREVER, after
from extender.placement.mapping import Chunks, Effort, Mapping, copies
from extender.placement.timeline import Timeline
from extender.state.arrays import Ints, Mask, Rows
from extender.state.cluster import State
from extender.state.nodes import Nodes


@dataclass(frozen=True, slots=True)
class Fit:
    start: int
    mapping: Mapping


def demand_of(nodes: Nodes, requests: Resources) -> Ints:
    """Requests as one column over every resource."""
    places, amounts = nodes.vector(requests)
    demand = np.zeros((len(nodes.resources), 1), dtype=np.int64)
    demand[places] = amounts
    return demand


def room_on(nodes: Nodes, timeline: Timeline, start: int, end: int) -> Ints:
    """The timeline's room as resources by all nodes, with none on those that it does not cover."""
    room = np.zeros_like(nodes.used)
    room[:, timeline.rows] = timeline.room(start, end)
    return room


def rows_of(nodes: Nodes, problem: Sequence[Chunks]) -> Rows:
    return np.flatnonzero(nodes.mask(np.concatenate([chunks.nodes for chunks in problem])))


def places_of(problem: Sequence[Chunks]) -> Ints:
    """The resources that any of the chunks needs."""
    return np.flatnonzero(np.concatenate([chunks.demand for chunks in problem], axis=1).any(axis=1))


class Openings:
    """When each node has room for each set of chunks, for a run of a given length."""

    def __init__(self, nodes: Nodes, timeline: Timeline, problem: Sequence[Chunks], earliest: int, duration: int):
        self._nodes, self._timeline, self._problem, self._duration = nodes, timeline, problem, duration
        rows, starts, room = timeline.segments(earliest, duration)
        fitting = np.array([self._copies_of(chunks, rows, room) for chunks in problem])
        # Most pods that end change nothing for these chunks.
        matters = np.ones(len(rows), dtype=np.bool_)
        matters[1:] = (rows[1:] != rows[:-1]) | (fitting[:, 1:] != fitting[:, :-1]).any(axis=0)
        self._rows, self._times, self._copies = rows[matters], starts[matters], fitting[:, matters]

    def first(self, index: int) -> Ints:
        """For each node, when it first has room for one of these chunks."""
        first = np.full(len(self._nodes), FOREVER)
        has_room = self._copies[index] > 0
        np.minimum.at(first, self._rows[has_room], self._times[has_room])
        return first

    def earliest_fit(self, attempt: Callable[[Ints, Effort], Mapping]) -> Fit | None:
        """Try the mapper on the room at each start that may work, in order."""
        effort = Effort()
        for start in self._starts().tolist():
            mapping = attempt(room_on(self._nodes, self._timeline, start, after(start, self._duration)), effort)
            if mapping.nodes:
                return Fit(start, mapping)
            if not effort.spend(4 * len(self._rows)):
                return Fit(start, Mapping(gave_up=True))
        return None

    def _starts(self) -> Ints:
        """Within a segment a later start never has more room, so these sums rule out all the other times."""
        order = self._times.argsort(kind="stable")
        times, changes = self._times[order], self._copies.copy()
        changes[:, 1:] -= self._copies[:, :-1] * (self._rows[1:] == self._rows[:-1])
        enough = changes[:, order].cumsum(axis=1) >= [[chunks.count] for chunks in self._problem]
        possible: Mask = np.logical_and.reduce(enough)
        possible[:-1] &= times[1:] != times[:-1]
        starts: Ints = times[possible]
        return starts

    def _copies_of(self, chunks: Chunks, rows: Rows, room: Ints) -> Ints:
        demand = chunks.demand[self._timeline.places]
        most = self._nodes.mask(chunks.nodes) * (
            chunks.count if chunks.limit is None else chunks.limit.clip(0, chunks.count)
        )
        return np.minimum(copies(room, demand if demand.shape[1] == 1 else demand[:, rows]), most[rows])


def shares_of(nodes: Nodes, slots: Sequence[int], mapping: Mapping) -> list[Share]:
    return [
        Share(slot, name, count)
        for slot, rows in zip(slots, mapping.nodes, strict=True)
        for name, count in Counter(nodes.named(rows)).items()
    ]


def warm_up(state: State, now: int, names: Iterable[str] | None = None) -> Iterator[Action]:
    """Work out the loads that are not cached a node at a time, so that no later step of the pass takes long."""
    if len(state.loads.at(now)) >= len(state.nodes.rows):
        return
    rows = state.nodes.rows.values() if names is None else state.nodes.find(names).tolist()
    for row in set(rows) - state.loads.keys():
        state.loads.at(now)[row]
        yield Pause()
