"""Fitting a reservation on the timeline: at a given start, or at the earliest one."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from extender.model.actions import Pause
from extender.model.times import FOREVER
from extender.placement.fit.solver import PodSet, SearchBudget, Solution, how_many_fit
from extender.placement.steps import Steps, map_in_steps
from extender.placement.timeline.reader import TimelineReader
from extender.placement.timeline.timeline import Timeline
from extender.state.arrays import Ints, Mask, Rows
from extender.state.nodes import Nodes


@dataclass(frozen=True, slots=True)
class Fit:
    start: int
    solution: Solution


def rows_of(nodes: Nodes, pod_sets: Sequence[PodSet]) -> Rows:
    return np.flatnonzero(nodes.mask(np.concatenate([pod_set.nodes for pod_set in pod_sets])))


def resource_rows_of(pod_sets: Sequence[PodSet]) -> Ints:
    """The resources that any of the chunks needs."""
    return np.flatnonzero(np.concatenate([pod_set.demand for pod_set in pod_sets], axis=1).any(axis=1))


class _CapacitySteps(NamedTuple):
    """From each of the times, that row holds that column of copies. A row's times lie together, in order."""

    rows: Rows
    times: Ints
    how_many_fit: Ints
    """Pod sets by times."""

    def only(self, kept: Mask) -> "_CapacitySteps":
        return _CapacitySteps(self.rows[kept], self.times[kept], self.how_many_fit[:, kept])


def _joined(parts: Sequence[_CapacitySteps]) -> _CapacitySteps:
    return (
        parts[0]
        if len(parts) == 1
        else _CapacitySteps(*(np.concatenate(each, axis=-1) for each in zip(*parts, strict=True)))
    )


class Openings:
    """When each node has room for each pod set, for a run of a given length."""

    def __init__(
        self, nodes: Nodes, reader: TimelineReader, pod_sets: Sequence[PodSet], earliest: int, duration: int
    ) -> None:
        self._nodes, self._reader, self._pod_sets = nodes, reader, pod_sets
        self._earliest, self._duration = earliest, duration
        self._most = [
            nodes.mask(pod_set.nodes)
            * (pod_set.count if pod_set.limit is None else pod_set.limit.clip(0, pod_set.count))
            for pod_set in pod_sets
        ]
        self._capacity: _CapacitySteps

    def earliest_fit(
        self, attempt: Callable[[int, SearchBudget], Steps[Solution]], also: Sequence[int] = ()
    ) -> Steps[Fit | None]:
        """Try the solver at each start that may work, in order. `also` are times at which more than room changes."""
        yield from self._reader.read()
        self._capacity = _joined((yield from map_in_steps(self._capacity_in, self._reader.parts, 1)))
        yield Pause()
        budget, starts = SearchBudget(), self._starts()
        if len(starts) and also:
            starts = np.union1d(starts, np.maximum(also, starts[0]))
        while len(starts):
            yield Pause()
            start, starts = int(starts[0]), starts[1:]
            solution = yield from attempt(start, budget)
            if solution.nodes:
                return Fit(start, solution)
            if not budget.spend(4 * len(self._capacity.rows)):
                return Fit(start, Solution(gave_up=True))
            # A pod may have taken the room during a pause. Its end is then a start to try.
            if changed := self._reader.changed_since_read():
                unchanged = self._capacity.only(~self._nodes.mask(changed.rows)[self._capacity.rows])
                self._capacity = _joined([unchanged, self._capacity_in(changed)])
                starts = np.union1d(starts, self._starts())
                starts = starts[starts > start]
        return None

    def first(self, index: int) -> Ints:
        """For an attempt: when each node first has room for one of these chunks."""
        first, (rows, times, fitting) = np.full(len(self._nodes), FOREVER), self._capacity
        has_room = fitting[index] > 0
        np.minimum.at(first, rows[has_room], times[has_room])
        return first

    def _capacity_in(self, timeline: Timeline) -> _CapacitySteps:
        rows, starts, free = timeline.segments(self._earliest, self._duration)
        fitting = np.empty((len(self._pod_sets), len(rows)), dtype=np.int64)
        for index, pod_set in enumerate(self._pod_sets):
            demand = pod_set.demand[timeline.resource_rows]
            held = how_many_fit(free, demand if demand.shape[1] == 1 else demand[:, rows])
            fitting[index] = np.minimum(held, self._most[index][rows])
        # Most pods that end change nothing for these chunks.
        matters = np.ones(len(rows), dtype=np.bool_)
        matters[1:] = (rows[1:] != rows[:-1]) | (fitting[:, 1:] != fitting[:, :-1]).any(axis=0)
        return _CapacitySteps(rows, starts, fitting).only(matters)

    def _starts(self) -> Ints:
        """Within a segment a later start never has more room, so these sums rule out all the other times."""
        capacity = self._capacity
        order = capacity.times.argsort(kind="stable")
        times, is_same_node = capacity.times[order], capacity.rows[1:] == capacity.rows[:-1]
        possible = np.ones(len(times), dtype=np.bool_)
        for pod_set, fitting in zip(self._pod_sets, capacity.how_many_fit, strict=True):
            changes = fitting.copy()
            changes[1:] -= fitting[:-1] * is_same_node
            possible &= changes[order].cumsum() >= pod_set.count
        possible[:-1] &= times[1:] != times[:-1]
        starts: Ints = times[possible]
        return starts
